// What the cost model chooses is not tested here, only that it obeys.
// RUN: %opt %s --ops-schedule --verify-diagnostics | FileCheck %s

#avx2 = #ops.target<vector_bytes = 32, registers = 16, l1_bytes = 32768, l2_bytes = 1048576,
    l3_bytes = 33554432, cores = 2, fma = true>

// CHECK-LABEL: func @every_form_gets_a_schedule
// CHECK: ops.reduce {{.*}} schedule<width =
// CHECK: ops.move {{.*}} schedule<width =
func.func @every_form_gets_a_schedule(%a: memref<?xf32>, %b: memref<?xf32>)
    attributes {ops.target = #avx2} {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [5, 19] strides [19, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [5, 19] ins(%in) outs(%out)
  ops.move ["r", "k"] = [5, 19] ins() outs(%in)
  return
}

// CHECK-LABEL: func @form_keeps_the_schedule_that_it_has
// CHECK: schedule<width = 2, task = {i = 7 : i64}>
func.func @form_keeps_the_schedule_that_it_has(%a: memref<?xf32>, %b: memref<?xf32>)
    attributes {ops.target = #avx2} {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [19] ins(%in) outs(%out)
      schedule<width = 2, task = {i = 7}>
  return
}

// CHECK-LABEL: func @supplied_schedule_is_taken_once
// CHECK-NOT: schedules
// CHECK:     ops.move {{.*}} schedule<width = 2, order = ["i"], task = {i = 7 : i64}>
func.func @supplied_schedule_is_taken_once(%a: memref<?xf32>, %b: memref<?xf32>)
    attributes {ops.target = #avx2, ops.options = #ops.options<schedules = [#ops.schedule<width = 2, task = {i = 7}>]>} {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [19] ins(%in) outs(%out)
  return
}

// CHECK-LABEL: func @direct_rules_out_transforms
// CHECK:     ops.reduce {{.*}} schedule<
// CHECK-NOT: toom_cook
func.func @direct_rules_out_transforms(%a: memref<?xf32>, %c: memref<?xf32>)
    attributes {ops.target = #avx2, ops.options = #ops.options<math = direct>} {
  %c0 = arith.constant 0 : index
  %b = ops.buffer 1 {constant, weights} : memref<?xf32>
  %in = ops.access f32 in %a[%c0] affine_map<(h, w, co, ci, kh, kw) -> (h + kh, w + kw, ci)>
      offsets [0, 0, 0] sizes [63, 63, 128] strides [8064, 128, 1] checks [0, 0, 0] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(h, w, co, ci, kh, kw) -> (co, ci, kh, kw)>
      offsets [0, 0, 0, 0] sizes [128, 128, 3, 3] strides [1152, 9, 3, 1] checks [0, 0, 0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(h, w, co, ci, kh, kw) -> (h, w, co)>
      offsets [0, 0, 0] sizes [61, 61, 128] strides [7808, 128, 1] checks [0, 0, 0] : memref<?xf32>
  ops.reduce fma over ["ci", "kh", "kw"]
      of ["h", "w", "co", "ci", "kh", "kw"] = [61, 61, 128, 128, 3, 3] ins(%in, %filter) outs(%out)
  return
}

// -----

// expected-error @below {{needs the attribute ops.target}}
func.func @target_is_required() {
  return
}

// -----

// No named target has the dot product, so this refusal is tested here.
// expected-error @below {{pairs is set, but the last axis in order is not summed, with 2 in registers}}
func.func @pairs_need_their_axis(%a: memref<?xi16>, %at: index) attributes {
    ops.target = #ops.target<vector_bytes = 64, registers = 32, l1_bytes = 32768, l2_bytes = 1048576,
                             l3_bytes = 33554432, cores = 2, bf16_dot = true>,
    ops.options = #ops.options<schedules = [#ops.schedule<width = 16, pairs = true>]>} {
  %in = ops.access bf16 in %a[%at] affine_map<(k) -> (k)>
      offsets [0] sizes [7] strides [1] checks [0] : memref<?xi16>
  %out = ops.access bf16 in %a[%at] affine_map<(k) -> (0)>
      offsets [7] sizes [8] strides [1] checks [0] : memref<?xi16>
  ops.reduce fma over ["k"] of ["k"] = [7] ins(%in, %in) outs(%out)
  return
}
