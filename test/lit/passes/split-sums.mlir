// RUN: %opt %s --ops-split-sums | FileCheck %s

// CHECK-LABEL: func @tasks_write_partial_sums_that_a_second_form_adds
// CHECK:      %[[PARTS:.+]] = ops.temporary
// CHECK:      %[[WRITTEN:.+]] = ops.access f32 in %[[PARTS]]
// CHECK-NEXT: ops.reduce add over ["k.{{.}}"] of {{.*}} = [5, 3, 8] {{.*}} outs(%[[WRITTEN]]) {{.*}}task = {k = 1 : i64}
// CHECK-NEXT: %[[READ:.+]] = ops.access f32 in %[[PARTS]]
// CHECK:      ops.reduce add over ["k"] of ["r", "k"] = [5, 3] ins(%[[READ]])
func.func @tasks_write_partial_sums_that_a_second_form_adds(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [5, 19] strides [19, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [5, 19] ins(%in) outs(%out)
      schedule<width = 4, task = {k = 8}>
  return
}

// CHECK-LABEL: func @lanes_write_partial_sums_too
// CHECK: ops.temporary
// CHECK: ops.reduce add over ["k"] of {{.*}} = [5, 5, 4]
// CHECK: ops.reduce add over ["k.{{.}}"] of {{.*}} = [5, 4]
func.func @lanes_write_partial_sums_too(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [5, 19] strides [19, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [5, 19] ins(%in) outs(%out)
      schedule<width = 4, registers = {k = 4}, lanes = ["k"]>
  return
}

// CHECK-LABEL: func @only_the_total_is_activated
// CHECK:     ops.reduce
// CHECK-NOT: ops.activate
// CHECK:     ops.reduce
// CHECK:       ops.activate relu
func.func @only_the_total_is_activated(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [5, 19] strides [19, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [5, 19] ins(%in) outs(%out)
      schedule<width = 4, task = {k = 8}> epilogue {
  ^bb0(%sum: f32):
    %0 = ops.activate relu %sum : f32
    ops.yield %0 : f32
  }
  return
}

// CHECK-LABEL: func @sum_within_one_task_stays_whole
// CHECK-NOT: ops.temporary
// CHECK:     ops.reduce {{.*}} = [5, 19]
// CHECK-NOT: ops.reduce
func.func @sum_within_one_task_stays_whole(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [5, 19] strides [19, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [5, 19] ins(%in) outs(%out)
      schedule<width = 4, task = {r = 2, k = 32}>
  return
}

// CHECK-LABEL: func @vectors_along_a_sum_share_their_partial_sums
// CHECK: ops.reduce add over ["k.{{.}}"] of {{.*}} = [5, 4, 4]
// CHECK: ops.reduce add over ["k.{{.}}"] of {{.*}} = [5, 4]
func.func @vectors_along_a_sum_share_their_partial_sums(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [5, 16] strides [16, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [5, 16] ins(%in) outs(%out)
      schedule<width = 4, registers = {k = 16}, lanes = ["k"]>
  return
}
