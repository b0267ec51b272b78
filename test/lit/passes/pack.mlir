// RUN: %opt %s --ops-pack | FileCheck %s

// CHECK-LABEL: func @sum_reads_a_copy_with_the_lanes_innermost
// CHECK:      %[[PACK:.+]] = ops.packed {{[0-9]+}} from 1
// CHECK:      %[[WRITTEN:.+]] = ops.access f32 in %[[PACK]]
// CHECK-NEXT: ops.move {{.*}} outs(%[[WRITTEN]])
// CHECK:      %[[READ:.+]] = ops.access f32 in %[[PACK]]{{.*}} -> (d2, d1)> {{.*}} strides [8, 1]
// CHECK:      ops.reduce {{.*}} ins(%{{.+}}, %[[READ]])
// CHECK-NOT:  packed = true
func.func @sum_reads_a_copy_with_the_lanes_innermost(%a: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %b = ops.buffer 1 {weights} : memref<?xf32>
  %lhs = ops.access f32 in %a[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [5, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %rhs = ops.access f32 in %b[%c0] affine_map<(m, n, k) -> (n, k)>
      offsets [0, 0] sizes [8, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [5, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [5, 8, 7] ins(%lhs, %rhs) outs(%out)
      schedule<width = 8, registers = {n = 8}, lanes = ["n"], packed = true>
  return
}

// CHECK-LABEL: func @weights_stay_in_place_unless_asked
// CHECK-NOT: ops.packed
// CHECK-NOT: ops.move
func.func @weights_stay_in_place_unless_asked(%a: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %b = ops.buffer 1 {weights} : memref<?xf32>
  %lhs = ops.access f32 in %a[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [5, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %rhs = ops.access f32 in %b[%c0] affine_map<(m, n, k) -> (n, k)>
      offsets [0, 0] sizes [8, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [5, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [5, 8, 7] ins(%lhs, %rhs) outs(%out)
      schedule<width = 8, registers = {n = 8}, lanes = ["n"]>
  return
}
