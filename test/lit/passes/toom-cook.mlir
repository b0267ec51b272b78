// RUN: %opt %s --ops-toom-cook | FileCheck %s

// The filter is transformed in a pack, and the input and the result in each task.
// CHECK-LABEL: func @two_positions_and_three_taps_take_four_products
// CHECK:     ops.packed {{[0-9]+}} from 1
// CHECK:     ops.tasks
// CHECK:       ops.table
// CHECK:     ops.tasks
// CHECK:       ops.table
// CHECK:       ops.reduce fma over ["place{{.*}}"] of {{.*}}"place-w.1" = 4 : i64, "point-w.1" = 4
// CHECK:       ops.reduce fma {{.*}}over ["ci"] of
// CHECK:       ops.table
// CHECK-NOT: toom_cook
func.func @two_positions_and_three_taps_take_four_products(%a: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %b = ops.buffer 1 {weights} : memref<?xf32>
  %in = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [19, 5] strides [5, 1] checks [3, 0] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [7, 5, 3] strides [15, 3, 1] checks [0, 0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [19, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["ci", "k"] of ["w", "co", "ci", "k"] = [19, 7, 5, 3]
      ins(%in, %filter) outs(%out)
      schedule<width = 4, task = {w = 12}, registers = {w = 3, co = 8}, lanes = ["co"],
               toom_cook = {w = 2, k = 3}>
  return
}

// The staged weights spare the direct sum a pack, and both ways activate.
// CHECK-LABEL: func @guard_chooses_a_direct_sum_before_any_product
// CHECK:     ops.reduce add over ["ci"] {{.*}} term {
// CHECK:     %[[FAILS:.+]] = arith.cmpf une
// CHECK:     scf.if %[[FAILS]] {
// CHECK-NOT:   ops.table
// CHECK:       ops.reduce fma over ["k{{.*}}", "ci"] {{.*}}staged = ["rhs", "out"]{{.*}} epilogue {
// CHECK:         ops.activate relu
// CHECK:     } else {
// CHECK:       ops.table
// CHECK:       ops.move {{.*}} epilogue {
// CHECK:         ops.activate relu
func.func @guard_chooses_a_direct_sum_before_any_product(%a: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %b = ops.buffer 1 {weights} : memref<?xf32>
  %in = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [19, 5] strides [5, 1] checks [3, 0] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [7, 5, 3] strides [15, 3, 1] checks [0, 0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [19, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["ci", "k"] of ["w", "co", "ci", "k"] = [19, 7, 5, 3]
      ins(%in, %filter) outs(%out)
      schedule<width = 4, task = {w = 12}, registers = {w = 3, co = 8}, lanes = ["co"],
               toom_cook = {w = 4, k = 3}> epilogue {
  ^bb0(%sum: f32):
    %0 = ops.activate relu %sum : f32
    ops.yield %0 : f32
  }
  return
}

// CHECK-LABEL: func @constant_filter_is_profiled_in_a_pack
// CHECK-NOT: ops.temporary
// CHECK:     ops.packed {{[0-9]+}} from 1
// CHECK:     ops.tasks %c1
// CHECK:       ops.reduce max {{.*}} term {
// CHECK:     ops.packed {{[0-9]+}} from 1
func.func @constant_filter_is_profiled_in_a_pack(%a: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %b = ops.buffer 1 {weights, constant} : memref<?xf32>
  %in = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [19, 5] strides [5, 1] checks [3, 0] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [7, 5, 3] strides [15, 3, 1] checks [0, 0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [19, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["ci", "k"] of ["w", "co", "ci", "k"] = [19, 7, 5, 3]
      ins(%in, %filter) outs(%out)
      schedule<width = 4, registers = {co = 8}, lanes = ["co"], toom_cook = {w = 2, k = 3}>
  return
}

// CHECK-LABEL: func @filter_gradient_packs_nothing_and_transforms_three_operands
// CHECK-NOT:     ops.packed
// CHECK-COUNT-3: ops.table
// CHECK-NOT:     ops.table
func.func @filter_gradient_packs_nothing_and_transforms_three_operands(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [19, 5] strides [5, 1] checks [3, 0] : memref<?xf32>
  %gradient = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [19, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [7, 5, 3] strides [15, 3, 1] checks [0, 0, 0] : memref<?xf32>
  ops.reduce fma finds_filter over ["w"] of ["w", "co", "ci", "k"] = [19, 7, 5, 3]
      ins(%in, %gradient) outs(%out)
      schedule<width = 4, block = {w = 8}, registers = {ci = 5, co = 8}, lanes = ["co"],
               toom_cook = {w = 2, k = 3}>
  return
}

// CHECK-LABEL: func @sum_stays_direct_unless_asked
// CHECK-NOT: ops.table
// CHECK:     ops.reduce {{.*}} = [19, 7, 5, 3]
func.func @sum_stays_direct_unless_asked(%a: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %b = ops.buffer 1 {weights} : memref<?xf32>
  %in = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [19, 5] strides [5, 1] checks [3, 0] : memref<?xf32>
  %filter = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [7, 5, 3] strides [15, 3, 1] checks [0, 0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [19, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["ci", "k"] of ["w", "co", "ci", "k"] = [19, 7, 5, 3]
      ins(%in, %filter) outs(%out)
      schedule<width = 4, task = {w = 12}, registers = {w = 3, co = 8}, lanes = ["co"]>
  return
}

// CHECK-LABEL: func @packed_filter_gradient_transforms_its_second_input_in_a_step_before
// CHECK:     %[[WHOLE:.+]] = ops.temporary
// CHECK:     ops.tasks
// CHECK:       ops.access f32 in %[[WHOLE]]
// CHECK:     ops.tasks
// CHECK:       %[[POINTS:.+]] = ops.access f32 in %[[WHOLE]]
// CHECK:       ops.reduce fma over ["w"] of {{.*}} ins(%{{.+}}, %[[POINTS]])
func.func @packed_filter_gradient_transforms_its_second_input_in_a_step_before(
    %a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %wide = ops.access f32 in %a[%c0] affine_map<(w, co, ci, k) -> (w + k, ci)>
      offsets [-1, 0] sizes [20, 6] strides [6, 1] checks [3, 0] : memref<?xf32>
  %narrow = ops.access f32 in %b[%c0] affine_map<(w, co, ci, k) -> (w, co)>
      offsets [0, 0] sizes [20, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  %filter = ops.access f32 in %c[%c0] affine_map<(w, co, ci, k) -> (co, ci, k)>
      offsets [0, 0, 0] sizes [8, 6, 3] strides [18, 3, 1] checks [0, 0, 0] : memref<?xf32>
  ops.reduce fma finds_filter over ["w"] of ["w", "co", "ci", "k"] = [20, 8, 6, 3]
      ins(%wide, %narrow) outs(%filter)
      schedule<width = 4, task = {ci = 3}, registers = {ci = 3, co = 8}, lanes = ["co"],
               toom_cook = {w = 2, k = 3}, packed = true>
  return
}
