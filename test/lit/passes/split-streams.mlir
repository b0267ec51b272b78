// RUN: %opt %s --ops-split-streams | FileCheck %s

#avx2 = #ops.target<vector_bytes = 32, registers = 16, l1_bytes = 32768, l2_bytes = 1048576,
    l3_bytes = 33554432, cores = 2, fma = true>

// CHECK-LABEL: func @open_move_streams_only_past_the_cache
// CHECK:     arith.constant -33554432 : index
// CHECK:     ops.move {{.*}} task = {i = 64 : i64}>
// CHECK:     ops.move {{.*}} task = {i = 64 : i64}, stream = true>
func.func @open_move_streams_only_past_the_cache(%a: memref<?xf32>, %n: index)
    attributes {ops.target = #avx2} {
  %c0 = arith.constant 0 : index
  %out = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [%n] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [%n] ins() outs(%out) schedule<width = 8, task = {i = 64}, stream = true>
  return
}

// CHECK-LABEL: func @move_of_a_known_size_does_as_it_is_told
// CHECK-NOT: ops.move
// CHECK:     ops.move {{.*}} stream = true>
// CHECK-NOT: ops.move
func.func @move_of_a_known_size_does_as_it_is_told(%a: memref<?xf32>)
    attributes {ops.target = #avx2} {
  %c0 = arith.constant 0 : index
  %out = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [100] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [100] ins() outs(%out) schedule<width = 8, task = {i = 64}, stream = true>
  return
}
