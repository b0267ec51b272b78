// RUN: %opt %s --ops-gpu-tile | FileCheck %s

// CHECK-LABEL: func @last_box_is_whole_and_cut_off_by_a_check
// CHECK: %[[FOUR:.+]] = arith.constant 4 : index
// CHECK: ops.tasks %[[FOUR]]
// CHECK:   sizes [100] strides [1] checks [2]
// CHECK:   ops.move ["i"] = [32]
// CHECK: } {ops.narrow}
func.func @last_box_is_whole_and_cut_off_by_a_check() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [100] strides [1] checks [0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %out = ops.access i32 in %b1[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [100] strides [1] checks [0] : memref<?xi32>
  ops.move ["i"] = [100] ins(%in) outs(%out)
      gpu_schedule<width = 4, task = {i = 32}>
  return
}

// CHECK-LABEL: func @sum_becomes_iterations_and_a_box
// CHECK: ops.reduce {{.*}} = [32, 8, 8, 8] {{.*}} block = {k.{{[0-9]+}} = 8 : i64}
func.func @sum_becomes_iterations_and_a_box() {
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

// CHECK-LABEL: func @loop_leaves_out_iterations_without_a_term
// CHECK: ops.reduce {{.*}} = [32, 8, 63]
func.func @loop_leaves_out_iterations_without_a_term() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xf32>
  %a = ops.access f32 in %b0[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [32, 64] strides [64, 1] checks [0, 0] : memref<?xf32>
  %b1 = ops.buffer 1 : memref<?xf32>
  %b = ops.access f32 in %b1[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [63, 8] strides [8, 1] checks [2, 0] : memref<?xf32>
  %b2 = ops.buffer 2 : memref<?xf32>
  %c = ops.access f32 in %b2[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [32, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [32, 8, 64] ins(%a, %b) outs(%c)
      gpu_schedule<width = 4, task = {m = 32}>
  return
}

// CHECK-LABEL: func @long_axis_keeps_wide_indices
// CHECK:     ops.tasks
// CHECK-NOT: ops.narrow
func.func @long_axis_keeps_wide_indices() {
  %c0 = arith.constant 0 : index
  %b0 = ops.buffer 0 : memref<?xi32>
  %in = ops.access i32 in %b0[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [3000000000] strides [1] checks [0] : memref<?xi32>
  %b1 = ops.buffer 1 : memref<?xi32>
  %out = ops.access i32 in %b1[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [3000000000] strides [1] checks [0] : memref<?xi32>
  ops.move ["i"] = [3000000000] ins(%in) outs(%out)
      gpu_schedule<width = 4, task = {i = 32}>
  return
}
