// RUN: %opt %s --ops-gpu-tile --ops-gpu-lower-products | FileCheck %s

// CHECK-LABEL: func @float32_takes_three_products_and_a_guard
// CHECK:         nvvm.cp.async.wait.group 0
// CHECK-NEXT:    nvvm.barrier0
// CHECK:         nvvm.cp.async.commit.group
// CHECK-COUNT-3: nvvm.mma.sync
// CHECK-NOT:     nvvm.mma.sync
// CHECK:         arith.addf
// CHECK:         arith.cmpf uno
// CHECK:         ops.threads = 64
func.func @float32_takes_three_products_and_a_guard() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [64, 64] strides [64, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [64, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [64, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [64, 8, 64] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, task = {m = 32, n = 8}, block = {k = 8}, registers = {m = 16, n = 8},
               tensor_cores = true>
  return
}

// CHECK-LABEL: func @tf32_takes_one_product_and_no_guard
// CHECK:     nvvm.cp.async.wait.group 1
// CHECK:     nvvm.convert.float.to.tf32
// CHECK:     nvvm.mma.sync
// CHECK-NOT: nvvm.mma.sync
// CHECK-NOT: arith.cmpf uno
func.func @tf32_takes_one_product_and_no_guard() attributes {ops.options = #ops.options<math = tf32>} {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [64, 64] strides [64, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [64, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [64, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [64, 8, 64] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, task = {m = 32, n = 8}, block = {k = 8}, registers = {m = 16, n = 8},
               tensor_cores = true, stages = 3>
  return
}

// CHECK-LABEL: func @zeros_for_missing_taps_need_the_guard
// CHECK: arith.cmpf uno
func.func @zeros_for_missing_taps_need_the_guard() attributes {ops.options = #ops.options<math = tf32>} {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [64, 64] strides [64, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [63, 8] strides [8, 1] checks [2, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [64, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [64, 8, 64] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, task = {m = 32, n = 8}, block = {k = 8}, registers = {m = 16, n = 8},
               tensor_cores = true>
  return
}

// CHECK-LABEL: func @unaligned_tensors_are_copied_element_by_element
// CHECK-NOT: cache = cg
// CHECK:     nvvm.cp.async.shared.global {{.*}}, 4, cache = ca
// CHECK-NOT: cache = cg
func.func @unaligned_tensors_are_copied_element_by_element() attributes {ops.options = #ops.options<unaligned = true>} {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [64, 64] strides [64, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [64, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [64, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [64, 8, 64] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, task = {m = 32, n = 8}, block = {k = 8}, registers = {m = 16, n = 8},
               tensor_cores = true>
  return
}
