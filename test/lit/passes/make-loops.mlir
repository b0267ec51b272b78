// RUN: %opt %s --ops-make-loops | FileCheck %s

// CHECK-LABEL: func @loops_follow_the_order_and_leave_the_sum
// CHECK-DAG:  %[[M:.+]] = arith.constant 5 : index
// CHECK-DAG:  %[[N:.+]] = arith.constant 3 : index
// CHECK:      scf.for %{{.+}} to %[[N]] step
// CHECK-NEXT:   scf.for %{{.+}} to %[[M]] step
// CHECK-NOT:      scf.for
// CHECK:          ops.reduce fma over ["k"] of ["k"] = [7]
func.func @loops_follow_the_order_and_leave_the_sum(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %lhs = ops.access f32 in %a[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [5, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %rhs = ops.access f32 in %b[%c0] affine_map<(m, n, k) -> (n, k)>
      offsets [0, 0] sizes [3, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [5, 3] strides [3, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [5, 3, 7] ins(%lhs, %rhs) outs(%out)
      schedule<width = 1, order = ["n", "m", "k"]>
  return
}

// CHECK-LABEL: func @register_tile_and_single_steps_get_no_loop
// CHECK-NOT: scf.for
// CHECK:     ops.reduce {{.*}} ["n", "k"] = [8, 7]
func.func @register_tile_and_single_steps_get_no_loop(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %lhs = ops.access f32 in %a[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [1, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %rhs = ops.access f32 in %b[%c0] affine_map<(m, n, k) -> (n, k)>
      offsets [0, 0] sizes [8, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [1, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [1, 8, 7] ins(%lhs, %rhs) outs(%out)
      schedule<width = 8, registers = {n = 8}, lanes = ["n"]>
  return
}
