// RUN: %opt %s --ops-split-registers | FileCheck %s

// CHECK-LABEL: func @check_cuts_off_the_partial_tile
// CHECK: ops.access {{.*}} -> (d0 * 8 + d1)> offsets [0] sizes [19] strides [1] checks [2]
// CHECK: ops.access {{.*}} -> (d0 * 8 + d1)> offsets [0] sizes [19] strides [1] checks [2]
// CHECK: ops.move ["i", "[[TILE:.+]]"] = [3, 8] {{.*}} registers = {[[TILE]] = 8 : i64}
func.func @check_cuts_off_the_partial_tile(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [19] ins(%in) outs(%out)
      schedule<width = 4, registers = {i = 8}>
  return
}

// CHECK-LABEL: func @whole_tiles_need_no_check
// CHECK-COUNT-2: checks [0]
// CHECK:         ops.move {{.*}} = [3, 8]
func.func @whole_tiles_need_no_check(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [24] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [24] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [24] ins(%in) outs(%out)
      schedule<width = 4, registers = {i = 8}>
  return
}

// CHECK-LABEL: func @tasks_count_tiles_afterwards
// CHECK: ops.move {{.*}} = [5, 8] {{.*}} task = {i = 2 : i64}
func.func @tasks_count_tiles_afterwards(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [37] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [37] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [37] ins(%in) outs(%out)
      schedule<width = 4, task = {i = 16}, registers = {i = 8}>
  return
}

// CHECK-LABEL: func @axis_that_fills_one_tile_is_not_split
// CHECK: ops.move ["i"] = [7]
func.func @axis_that_fills_one_tile_is_not_split(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [7] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [7] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [7] ins(%in) outs(%out)
      schedule<width = 4, registers = {i = 7}>
  return
}
