// RUN: %opt %s --ops-stage | FileCheck %s

// CHECK-LABEL: func @staged_input_is_read_from_scratch
// CHECK:      %[[COPY:.+]] = ops.scratch
// CHECK:      %[[WRITTEN:.+]] = ops.access f32 in %[[COPY]]
// CHECK-NEXT: ops.move {{.*}} outs(%[[WRITTEN]])
// CHECK:      %[[READ:.+]] = ops.access f32 in %[[COPY]]
// CHECK:      ops.reduce {{.*}} ins(%{{.+}}, %[[READ]])
// CHECK-NOT:  staged =
func.func @staged_input_is_read_from_scratch(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  ops.tasks %c0 nanoseconds 0 {
  ^bb0(%task: index):
    %lhs = ops.access f32 in %a[%c0] affine_map<(m, n, k) -> (m, k)>
        offsets [0, 0] sizes [5, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
    %rhs = ops.access f32 in %b[%c0] affine_map<(m, n, k) -> (n, k)>
        offsets [0, 0] sizes [8, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
    %out = ops.access f32 in %c[%c0] affine_map<(m, n, k) -> (m, n)>
        offsets [0, 0] sizes [5, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
    ops.reduce fma over ["k"] of ["m", "n", "k"] = [5, 8, 7] ins(%lhs, %rhs) outs(%out)
        schedule<width = 8, registers = {n = 8}, lanes = ["n"], staged = ["rhs"]>
  }
  return
}

// CHECK-LABEL: func @copy_holds_the_padding_so_the_lanes_need_no_mask
// CHECK:      %[[COPY:.+]] = ops.scratch
// CHECK:      ops.access {{.*}} sizes [8] strides [1] checks [3]
// CHECK:      ops.move {{.*}} = [10]
// CHECK-NEXT: ops.access f32 in %[[COPY]]{{.*}} checks [0]
func.func @copy_holds_the_padding_so_the_lanes_need_no_mask(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  ops.tasks %c0 nanoseconds 0 {
  ^bb0(%task: index):
    %in = ops.access f32 in %a[%c0] affine_map<(w, k) -> (w + k)>
        offsets [-1] sizes [8] strides [1] checks [3] : memref<?xf32>
    %out = ops.access f32 in %b[%c0] affine_map<(w, k) -> (w)>
        offsets [0] sizes [8] strides [1] checks [0] : memref<?xf32>
    ops.reduce add over ["k"] of ["w", "k"] = [8, 3] ins(%in) outs(%out)
        schedule<width = 4, registers = {w = 8}, lanes = ["w"], staged = ["lhs"]>
  }
  return
}

// CHECK-LABEL: func @blocks_add_up_in_scratch_and_are_activated_once
// CHECK:     ops.scratch
// CHECK:     ops.move {{.*}} ins() outs
// CHECK:     scf.for
// CHECK:       ops.reduce add onto
// CHECK-NOT:   ops.activate
// CHECK:     ops.move {{.*}} epilogue {
// CHECK:       ops.activate relu
func.func @blocks_add_up_in_scratch_and_are_activated_once(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  ops.tasks %c0 nanoseconds 0 {
  ^bb0(%task: index):
    %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
        offsets [0, 0] sizes [5, 19] strides [19, 1] checks [0, 0] : memref<?xf32>
    %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
        offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
    ops.reduce add over ["k"] of ["r", "k"] = [5, 19] ins(%in) outs(%out)
        schedule<width = 4, block = {k = 8}> epilogue {
    ^bb0(%sum: f32):
      %0 = ops.activate relu %sum : f32
      ops.yield %0 : f32
    }
  }
  return
}

// CHECK-LABEL: func @nothing_is_copied_unless_asked
// CHECK-NOT: ops.scratch
func.func @nothing_is_copied_unless_asked(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  ops.tasks %c0 nanoseconds 0 {
  ^bb0(%task: index):
    %lhs = ops.access f32 in %a[%c0] affine_map<(m, n, k) -> (m, k)>
        offsets [0, 0] sizes [5, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
    %rhs = ops.access f32 in %b[%c0] affine_map<(m, n, k) -> (n, k)>
        offsets [0, 0] sizes [8, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
    %out = ops.access f32 in %c[%c0] affine_map<(m, n, k) -> (m, n)>
        offsets [0, 0] sizes [5, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
    ops.reduce fma over ["k"] of ["m", "n", "k"] = [5, 8, 7] ins(%lhs, %rhs) outs(%out)
        schedule<width = 8, registers = {n = 8}, lanes = ["n"]>
  }
  return
}
