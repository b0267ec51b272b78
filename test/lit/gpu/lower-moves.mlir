// RUN: %opt %s --ops-gpu-tile --ops-gpu-lower-moves | FileCheck %s

// CHECK-LABEL: func @end_between_vectors_keeps_them
// CHECK: llvm.load {{.*}} -> vector<4xi32>
// CHECK: llvm.store {{.*}} : vector<4xi32>
func.func @end_between_vectors_keeps_them() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [1000] strides [1] checks [0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %out = ops.access i32 in %b1[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [1000] strides [1] checks [0] : memref<?xi32>
  ops.move ["i"] = [1000] ins(%in) outs(%out)
      gpu_schedule<width = 4, task = {i = 128}, registers = {i = 4}>
  return
}

// CHECK-LABEL: func @end_inside_a_vector_shortens_them
// CHECK-NOT: vector<4xi32>
// CHECK:     llvm.load {{.*}} -> vector<2xi32>
func.func @end_inside_a_vector_shortens_them() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [1002] strides [1] checks [0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %out = ops.access i32 in %b1[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [1002] strides [1] checks [0] : memref<?xi32>
  ops.move ["i"] = [1002] ins(%in) outs(%out)
      gpu_schedule<width = 4, task = {i = 128}, registers = {i = 4}>
  return
}

// CHECK-LABEL: func @move_turns_vectors_in_shared_memory
// CHECK:         ops.scratch 16384
// CHECK-COUNT-4: llvm.load {{.*}} !llvm.ptr<1> -> vector<4xi32>
// CHECK-COUNT-4: llvm.store {{.*}} vector<4xi32>, !llvm.ptr<3>
// CHECK:         nvvm.barrier0
// CHECK:         llvm.load {{.*}} !llvm.ptr<3> -> vector<4xi32>
// CHECK:         llvm.store {{.*}} vector<4xi32>, !llvm.ptr<1>
func.func @move_turns_vectors_in_shared_memory() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(i, j) -> (i, j)>
      offsets [0, 0] sizes [64, 64] strides [64, 1] checks [0, 0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %out = ops.access i32 in %b1[%c0] affine_map<(i, j) -> (j, i)>
      offsets [0, 0] sizes [64, 64] strides [64, 1] checks [0, 0] : memref<?xi32>
  ops.move ["i", "j"] = [64, 64] ins(%in) outs(%out)
      gpu_schedule<width = 4, registers = {i = 4, j = 4}, through_shared = true>
  return
}
