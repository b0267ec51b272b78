// RUN: %opt %s --ops-guard-filter-gradients | FileCheck %s

// A step for each input finds its statistics, and a third opens one gate.
// CHECK-LABEL: func @twin_has_the_other_gate_and_no_schedule
// CHECK-COUNT-2: ops.tasks
// CHECK:         %[[SAFE:.+]] = ops.temporary
// CHECK:         %[[UNSAFE:.+]] = ops.temporary
// CHECK:         ops.tasks %c1
// CHECK:         ops.reduce fma finds_filter gate %[[SAFE]] {{.*}} toom_cook
// CHECK:         ops.reduce fma finds_filter gate %[[UNSAFE]] {{.*}} outs(%{{[0-9]+}}){{ *$}}
func.func @twin_has_the_other_gate_and_no_schedule(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [19, 5] strides [5, 1] checks [3, 0] : memref<?xf32>
  %gradient = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [19, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [7, 5, 3] strides [15, 3, 1] checks [0, 0, 0] : memref<?xf32>
  ops.reduce fma finds_filter over ["w"] of ["w", "co", "ci", "k"] = [19, 7, 5, 3]
      ins(%in, %gradient) outs(%out)
      schedule<width = 4, registers = {co = 8}, lanes = ["co"], toom_cook = {w = 2, k = 3}>
  return
}

// CHECK-LABEL: func @direct_sum_needs_no_guard
// CHECK-NOT: ops.tasks
// CHECK-NOT: gate
func.func @direct_sum_needs_no_guard(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [19, 5] strides [5, 1] checks [3, 0] : memref<?xf32>
  %gradient = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [19, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [7, 5, 3] strides [15, 3, 1] checks [0, 0, 0] : memref<?xf32>
  ops.reduce fma finds_filter over ["w"] of ["w", "co", "ci", "k"] = [19, 7, 5, 3]
      ins(%in, %gradient) outs(%out)
      schedule<width = 4, registers = {co = 8}, lanes = ["co"]>
  return
}
