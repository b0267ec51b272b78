// RUN: %opt %s --ops-gpu-tile --ops-gpu-lower-moves --ops-gpu-make-functions | FileCheck %s

// CHECK:       ops.kernel = #ops.kernel<buffers = 2
// CHECK:       llvm.mlir.global external @shared()
// CHECK:       func @shapes
// CHECK-LABEL: func @step0
// CHECK-SAME:    (%[[FIRST:.+]]: i64, %{{.+}}: i64, %[[IN:.+]]: i64, %[[OUT:.+]]: i64)
// CHECK-SAME:    ops.shared_bytes = 16384 : i64, ops.threads = 256
// CHECK:         llvm.inttoptr %[[IN]]
// CHECK:         llvm.mlir.addressof @shared
// CHECK:         llvm.inttoptr %[[OUT]]
// CHECK-NOT:   func @kernel
func.func @kernel() {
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
