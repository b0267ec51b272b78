// RUN: %opt %s --ops-gpu-tile --ops-gpu-lower-sums | FileCheck %s

// CHECK-LABEL: func @one_thread_needs_no_shared_memory
// CHECK-NOT: ops.scratch
// CHECK:     scf.for
// CHECK:       llvm.load {{.*}} -> vector<4xf32>
// CHECK-NOT: nvvm.barrier0
func.func @one_thread_needs_no_shared_memory() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %in = ops.access f32 in %b0[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [4, 256] strides [256, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %out = ops.access f32 in %b1[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xf32>
  ops.reduce max over ["k"] of ["r", "k"] = [4, 256] ins(%in) outs(%out)
      gpu_schedule<width = 4, block = {k = 4}, registers = {k = 4}>
  return
}

// CHECK-LABEL: func @threads_along_the_sum_add_in_a_tree
// CHECK: ops.scratch 512
// CHECK: scf.for
// CHECK: scf.for {{.*}} to %c5
// CHECK:   llvm.store {{.*}} !llvm.ptr<3>
// CHECK:   nvvm.barrier0
// CHECK:   llvm.load {{.*}} !llvm.ptr<3>
func.func @threads_along_the_sum_add_in_a_tree() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %in = ops.access f32 in %b0[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [4, 256] strides [256, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %out = ops.access f32 in %b1[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [4, 256] ins(%in) outs(%out)
      gpu_schedule<width = 4, block = {k = 32}>
  return
}

// CHECK-LABEL: func @missing_tap_keeps_the_sum
// CHECK:      %[[NEXT:.+]] = math.fma %{{.+}}, %{{.+}}, %[[SUM:.+]] : f32
// CHECK-NEXT: arith.select %{{.+}}, %[[NEXT]], %[[SUM]]
func.func @missing_tap_keeps_the_sum() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [4, 64] strides [64, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [63, 8] strides [8, 1] checks [2, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [4, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [4, 8, 64] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, block = {k = 2}, registers = {k = 2}>
  return
}
