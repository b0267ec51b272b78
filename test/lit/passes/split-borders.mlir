// RUN: %opt %s --ops-split-borders | FileCheck %s

// CHECK-LABEL: func @inner_tiles_lose_their_checks
// CHECK:         scf.if
// CHECK-COUNT-2:   checks [0]
// CHECK-NEXT:      ops.move
// CHECK-NEXT:    } else {
// CHECK-COUNT-2:   checks [2]
// CHECK-NEXT:      ops.move
func.func @inner_tiles_lose_their_checks(%a: memref<?xf32>, %b: memref<?xf32>, %at: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
  ops.move ["i"] = [8] ins(%in) outs(%out)
      schedule<width = 8, registers = {i = 8}, split_borders = true>
  return
}

// CHECK-LABEL: func @tiles_past_the_source_only_fill
// CHECK: scf.if
// CHECK:   ops.move fill({{.*}}) {{.*}} ins() outs
func.func @tiles_past_the_source_only_fill(%a: memref<?xf32>, %b: memref<?xf32>, %at: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [5] strides [1] checks [2] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
  ops.move fill(1.0 : f32) ["i"] = [8] ins(%in) outs(%out)
      schedule<width = 8, registers = {i = 8}, split_borders = true>
  return
}

// CHECK-LABEL: func @tile_at_a_known_place_has_one_body
// CHECK-NOT: scf.if
func.func @tile_at_a_known_place_has_one_body(%a: memref<?xf32>, %b: memref<?xf32>, %at: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [16] sizes [19] strides [1] checks [2] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [16] sizes [19] strides [1] checks [2] : memref<?xf32>
  ops.move ["i"] = [8] ins(%in) outs(%out)
      schedule<width = 8, registers = {i = 8}, split_borders = true>
  return
}

// CHECK-LABEL: func @one_body_unless_asked
// CHECK-NOT: scf.if
func.func @one_body_unless_asked(%a: memref<?xf32>, %b: memref<?xf32>, %at: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
  ops.move ["i"] = [8] ins(%in) outs(%out)
      schedule<width = 8, registers = {i = 8}>
  return
}

// CHECK-LABEL: func @last_step_of_a_known_loop_has_constant_checks
// CHECK: scf.if
// CHECK:   offsets [%{{.+}}] sizes [19] strides [1] checks [0]
// CHECK: } else {
// CHECK:   offsets [16] sizes [19] strides [1] checks [2]
func.func @last_step_of_a_known_loop_has_constant_checks(%b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  scf.for %tile = %c0 to %c3 step %c1 {
    %at = arith.muli %tile, %c8 : index
    %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
        offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
    ops.move ["i"] = [8] ins() outs(%out)
        schedule<width = 8, registers = {i = 8}, split_borders = true>
  }
  return
}

// CHECK-LABEL: func @check_that_fails_in_an_earlier_step_keeps_its_masks
// CHECK: } else {
// CHECK:   offsets [%{{.+}}] sizes [11] strides [1] checks [2]
func.func @check_that_fails_in_an_earlier_step_keeps_its_masks(%b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  scf.for %tile = %c0 to %c3 step %c1 {
    %at = arith.muli %tile, %c8 : index
    %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
        offsets [%at] sizes [11] strides [1] checks [2] : memref<?xf32>
    ops.move ["i"] = [8] ins() outs(%out)
        schedule<width = 8, registers = {i = 8}, split_borders = true>
  }
  return
}
