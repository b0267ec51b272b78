// RUN: %opt %s --ops-expand-indexed | FileCheck %s --implicit-check-not='indexed<'

// CHECK-LABEL: func @scatter_compares_first_and_copies_only_what_is_left_over
// CHECK: ops.reduce pick tally
// CHECK: scf.if
// CHECK:   ops.move {{.*}} = [14] ins() outs
// CHECK:   scf.for
// CHECK:     memref.store
func.func @scatter_compares_first_and_copies_only_what_is_left_over(%a: memref<?xi32>, %b: memref<?xi32>, %c: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access i32 in %a[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 7] strides [21, 7, 1] checks [0, 0, 0] : memref<?xi32>
  %at = ops.access i32 in %b[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 7] strides [21, 7, 1] checks [0, 0, 0] : memref<?xi32>
  %out = ops.access i32 in %c[%c0] affine_map<(n, c, w) -> (n, c, 0)>
      offsets [0, 0, 0] sizes [1, 3, 14] strides [42, 14, 1] checks [0, 0, 0] : memref<?xi32>
  ops.move indexed<scatters = true, window = [2], strides = [2], pads = [0]>
      ["n", "c", "w"] = [1, 3, 7] ins(%in, %at) outs(%out) schedule<width = 4, matching = compare>
  return
}

// CHECK-LABEL: func @index_out_of_range_fails_and_touches_nothing
// CHECK:      %[[INDEX:.+]] = memref.load
// CHECK-NEXT: %[[WIDE:.+]] = arith.index_cast %[[INDEX]]
// CHECK-NEXT: %[[IS_INSIDE:.+]] = arith.cmpi ult, %[[WIDE]]
// CHECK-NEXT: scf.if %[[IS_INSIDE]] {
// CHECK:        memref.store
// CHECK-NEXT: } else {
// CHECK-NEXT:   ops.fail
// CHECK-NEXT: }
func.func @index_out_of_range_fails_and_touches_nothing(%a: memref<?xi32>, %b: memref<?xi32>, %c: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access i32 in %a[%c0] affine_map<(n, c, w) -> (n, c, 0)>
      offsets [0, 0, 0] sizes [1, 3, 14] strides [42, 14, 1] checks [0, 0, 0] : memref<?xi32>
  %at = ops.access i32 in %b[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 7] strides [21, 7, 1] checks [0, 0, 0] : memref<?xi32>
  %out = ops.access i32 in %c[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 7] strides [21, 7, 1] checks [0, 0, 0] : memref<?xi32>
  ops.move indexed<scatters = false, window = [2], strides = [2], pads = [0]>
      ["n", "c", "w"] = [1, 3, 7] ins(%in, %at) outs(%out) schedule<width = 4, matching = compare>
  return
}

// CHECK-LABEL: func @schedule_may_rule_comparing_out
// CHECK-NOT: ops.reduce
// CHECK:     memref.store
func.func @schedule_may_rule_comparing_out(%a: memref<?xi32>, %b: memref<?xi32>, %c: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access i32 in %a[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 7] strides [21, 7, 1] checks [0, 0, 0] : memref<?xi32>
  %at = ops.access i32 in %b[%c0] affine_map<(n, c, w) -> (n, c, w)>
      offsets [0, 0, 0] sizes [1, 3, 7] strides [21, 7, 1] checks [0, 0, 0] : memref<?xi32>
  %out = ops.access i32 in %c[%c0] affine_map<(n, c, w) -> (n, c, 0)>
      offsets [0, 0, 0] sizes [1, 3, 7007] strides [21021, 7007, 1] checks [0, 0, 0] : memref<?xi32>
  ops.move indexed<scatters = true, window = [1001], strides = [1001], pads = [0]>
      ["n", "c", "w"] = [1, 3, 7] ins(%in, %at) outs(%out) schedule<width = 4, matching = copy>
  return
}

// CHECK-LABEL: func @plain_move_is_left_alone
// CHECK-NOT: scf.for
// CHECK:     ops.move ["i"] = [19]
func.func @plain_move_is_left_alone(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [19] ins(%in) outs(%out)
      schedule<width = 4>
  return
}
