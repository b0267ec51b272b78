// RUN: %opt %s --ops-gpu-pack | FileCheck %s

// CHECK-LABEL: func @tiles_are_whole_with_the_terms_innermost
// CHECK: %[[COPY:.+]] = ops.packed 384 from 1
// CHECK: ops.move
// CHECK: ops.access f32 in %[[COPY]]{{.*}} sizes [8, 8, 3, 2, 20, 11] strides [1, 8, 64, 192, 0, 0]
// CHECK: ops.reduce
// CHECK-NOT: packed = true
func.func @tiles_are_whole_with_the_terms_innermost() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [64, 20] strides [20, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 {constant, weights} : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [20, 11] strides [11, 1] checks [0, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [64, 11] strides [11, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [64, 11, 20] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, task = {m = 32, n = 8}, block = {k = 8}, registers = {m = 16, n = 8},
               tensor_cores = true, packed = true>
  return
}

// CHECK-LABEL: func @unpacked_filter_stays
// CHECK-NOT: ops.packed
func.func @unpacked_filter_stays() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [64, 20] strides [20, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 {weights} : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [20, 11] strides [11, 1] checks [0, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [64, 11] strides [11, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [64, 11, 20] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, task = {m = 32, n = 8}, block = {k = 8}, registers = {m = 16, n = 8},
               tensor_cores = true>
  return
}
