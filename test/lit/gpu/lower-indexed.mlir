// RUN: %opt %s --ops-gpu-lower-indexed | FileCheck %s

// CHECK-LABEL: func @gather_checks_indices_at_full_width
// CHECK:     ops.tasks %c12
// CHECK:       arith.cmpi uge, {{.*}} : i64
// CHECK:       ops.fail
// CHECK-NOT:   llvm.atomicrmw
func.func @gather_checks_indices_at_full_width() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(n, c, w) -> (n, c, 0)>
      offsets [0, 0, 0] sizes [1, 3, 1000] strides [3000, 1000, 1] checks [0, 0, 0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %at = ops.access i32 in %b1[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 500] strides [1500, 500, 1] checks [0, 0, 0] : memref<?xi32>
  %b2 = ops.buffer 2 : memref<?xi32>
  %out = ops.access i32 in %b2[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 500] strides [1500, 500, 1] checks [0, 0, 0] : memref<?xi32>
  ops.move indexed<scatters = false, window = [2], strides = [2], pads = [0]>
      ["n", "c", "w"] = [1, 3, 500] ins(%in, %at) outs(%out)
      gpu_schedule<width = 4, task = {w = 128}>
  return
}

// CHECK-LABEL: func @scatter_keeps_the_last_source
// CHECK-NOT: ops.temporary
// CHECK:     ops.tasks %c24
// CHECK:       ops.fail
// CHECK:       llvm.atomicrmw max {{.*}} !llvm.ptr<3>
// CHECK:       nvvm.barrier0
// CHECK:       llvm.store {{.*}} !llvm.ptr<1>
func.func @scatter_keeps_the_last_source() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 500] strides [1500, 500, 1] checks [0, 0, 0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %at = ops.access i32 in %b1[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 500] strides [1500, 500, 1] checks [0, 0, 0] : memref<?xi32>
  %b2 = ops.buffer 2 : memref<?xi32>
  %out = ops.access i32 in %b2[%c0] affine_map<(n, c, w) -> (n, c, 0)>
      offsets [0, 0, 0] sizes [1, 3, 1000] strides [3000, 1000, 1] checks [0, 0, 0] : memref<?xi32>
  ops.move indexed<scatters = true, window = [2], strides = [2], pads = [0]>
      ["n", "c", "w"] = [1, 3, 500] ins(%in, %at) outs(%out)
      gpu_schedule<width = 4, task = {w = 128}>
  return
}

// CHECK-LABEL: func @chunks_are_noted_in_a_step_before
// CHECK: ops.temporary %c12
// CHECK: ops.tasks %c6
// CHECK: ops.tasks %c24
func.func @chunks_are_noted_in_a_step_before() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 500] strides [1500, 500, 1] checks [0, 0, 0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %at = ops.access i32 in %b1[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 500] strides [1500, 500, 1] checks [0, 0, 0] : memref<?xi32>
  %b2 = ops.buffer 2 : memref<?xi32>
  %out = ops.access i32 in %b2[%c0] affine_map<(n, c, w) -> (n, c, 0)>
      offsets [0, 0, 0] sizes [1, 3, 1000] strides [3000, 1000, 1] checks [0, 0, 0] : memref<?xi32>
  ops.move indexed<scatters = true, window = [2], strides = [2], pads = [0]>
      ["n", "c", "w"] = [1, 3, 500] ins(%in, %at) outs(%out)
      gpu_schedule<width = 4, task = {w = 128}, block = {w = 256}>
  return
}
