// RUN: %opt %s --ops-align-phases | FileCheck %s

// One tap more buys one position less, and stores without checks.
// CHECK-LABEL: func @phases_start_at_the_outputs_edge
// CHECK: ops.access {{.*}} -> (d0 - d2)> offsets [1]
// CHECK: ops.access {{.*}} -> (d1 + d2 * 2)> offsets [-1] sizes [4] strides [1] checks [3]
// CHECK: ops.access {{.*}} -> (d0 * 2 + d1)> offsets [0] sizes [14] strides [1] checks [0]
// CHECK: ops.reduce {{.*}} ["q", "r", "j"] = [7, 2, 3]
// CHECK-NOT: aligned
func.func @phases_start_at_the_outputs_edge(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(q, r, j) -> (q - j)>
      offsets [0] sizes [7] strides [1] checks [3] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(q, r, j) -> (r + 2 * j)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(q, r, j) -> (2 * q + r)>
      offsets [-1] sizes [14] strides [1] checks [3] : memref<?xf32>
  ops.reduce fma over ["j"] of ["q", "r", "j"] = [8, 2, 2] ins(%in, %filter) outs(%out)
      schedule<width = 4, aligned = ["r"]>
  return
}

// CHECK-LABEL: func @phases_stay_unless_the_schedule_names_them
// CHECK: ops.reduce {{.*}} = [8, 2, 2]
func.func @phases_stay_unless_the_schedule_names_them(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(q, r, j) -> (q - j)>
      offsets [0] sizes [7] strides [1] checks [3] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(q, r, j) -> (r + 2 * j)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(q, r, j) -> (2 * q + r)>
      offsets [-1] sizes [14] strides [1] checks [3] : memref<?xf32>
  ops.reduce fma over ["j"] of ["q", "r", "j"] = [8, 2, 2] ins(%in, %filter) outs(%out)
      schedule<width = 4>
  return
}

// CHECK-LABEL: func @phases_stay_where_no_padding_shifts_them
// CHECK: ops.reduce {{.*}} = [8, 2, 2]
func.func @phases_stay_where_no_padding_shifts_them(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(q, r, j) -> (q - j)>
      offsets [0] sizes [7] strides [1] checks [3] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(q, r, j) -> (r + 2 * j)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(q, r, j) -> (2 * q + r)>
      offsets [0] sizes [14] strides [1] checks [3] : memref<?xf32>
  ops.reduce fma over ["j"] of ["q", "r", "j"] = [8, 2, 2] ins(%in, %filter) outs(%out)
      schedule<width = 4, aligned = ["r"]>
  return
}
