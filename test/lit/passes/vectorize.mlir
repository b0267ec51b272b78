// RUN: %opt %s --ops-vectorize | FileCheck %s --implicit-check-not=ops.access

// CHECK-LABEL: func @neighbours_move_as_one_vector
// CHECK:      %[[ROW:.+]] = vector.load {{.*}} vector<8xf32>
// CHECK-NEXT: vector.store %[[ROW]]
// CHECK-NEXT: return
func.func @neighbours_move_as_one_vector(%a: memref<?xf32>, %b: memref<?xf32>, %at: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [8] ins(%in) outs(%out)
      schedule<width = 8, registers = {i = 8}>
  return
}

// CHECK-LABEL: func @transpose_takes_n_log_n_shuffles
// CHECK-COUNT-8: vector.shuffle
// CHECK-NOT:     vector.shuffle
// CHECK:         return
func.func @transpose_takes_n_log_n_shuffles(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i, j) -> (j, i)>
      offsets [0, 0] sizes [4, 4] strides [19, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i, j) -> (i, j)>
      offsets [0, 0] sizes [4, 4] strides [23, 1] checks [0, 0] : memref<?xf32>
  ops.move ["i", "j"] = [4, 4] ins(%in) outs(%out)
      schedule<width = 4, registers = {i = 4, j = 4}>
  return
}

// CHECK-LABEL: func @check_along_the_lanes_becomes_a_mask
// CHECK: arith.cmpi {{.*}} vector<8x
// CHECK: vector.maskedload
// CHECK: vector.maskedstore
func.func @check_along_the_lanes_becomes_a_mask(%a: memref<?xf32>, %b: memref<?xf32>, %at: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [%at] sizes [19] strides [1] checks [2] : memref<?xf32>
  ops.move ["i"] = [8] ins(%in) outs(%out)
      schedule<width = 8, registers = {i = 8}>
  return
}

// CHECK-LABEL: func @sums_stay_in_registers_and_share_a_load
// CHECK:         %[[SUMS:.+]]:3 = scf.for
// CHECK-DAG:       %[[ROW:.+]] = vector.load
// CHECK-DAG:       vector.broadcast
// CHECK-COUNT-3:   math.fma %{{.+}}, %[[ROW]], %{{.+}} : vector<8xf32>
// CHECK-NEXT:      scf.yield
// CHECK-COUNT-3: vector.store %[[SUMS]]
func.func @sums_stay_in_registers_and_share_a_load(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %lhs = ops.access f32 in %a[%c0] affine_map<(m, n, k) -> (m, k)>
      offsets [0, 0] sizes [3, 7] strides [7, 1] checks [0, 0] : memref<?xf32>
  %rhs = ops.access f32 in %b[%c0] affine_map<(m, n, k) -> (k, n)>
      offsets [0, 0] sizes [7, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %c[%c0] affine_map<(m, n, k) -> (m, n)>
      offsets [0, 0] sizes [3, 8] strides [8, 1] checks [0, 0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["m", "n", "k"] = [3, 8, 7] ins(%lhs, %rhs) outs(%out)
      schedule<width = 8, registers = {m = 3, n = 8}, lanes = ["n"]>
  return
}

// CHECK-LABEL: func @check_along_a_summed_axis_shortens_its_loop
// CHECK:     %[[FIRST:.+]] = arith.maxsi
// CHECK:     %[[END:.+]] = arith.minsi
// CHECK:     scf.for %{{.+}} = %[[FIRST]] to %[[END]]
// CHECK-NOT: masked
func.func @check_along_a_summed_axis_shortens_its_loop(%a: memref<?xf32>, %b: memref<?xf32>, %at: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(c, k) -> (k, c)>
      offsets [%at, 0] sizes [19, 4] strides [4, 1] checks [3, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(c, k) -> (c)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["c", "k"] = [4, 3] ins(%in) outs(%out)
      schedule<width = 4, registers = {c = 4}, lanes = ["c"]>
  return
}

// CHECK-LABEL: func @table_entries_of_0_and_1_need_no_multiply
// CHECK-NOT: {{math.fma|arith.mulf}}
// CHECK:     arith.subf
// CHECK-NOT: {{math.fma|arith.mulf}}
func.func @table_entries_of_0_and_1_need_no_multiply(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %t = ops.table [1.0, 0.0, -1.0] : memref<?xf32>
  %in = ops.access f32 in %a[%c0] affine_map<(c, k) -> (k, c)>
      offsets [0, 0] sizes [3, 4] strides [4, 1] checks [0, 0] : memref<?xf32>
  %row = ops.access f32 in %t[%c0] affine_map<(c, k) -> (k)>
      offsets [0] sizes [3] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(c, k) -> (c)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xf32>
  ops.reduce fma over ["k"] of ["c", "k"] = [4, 3] ins(%in, %row) outs(%out)
      schedule<width = 4, registers = {c = 4, k = 3}, lanes = ["c"]>
  return
}

// CHECK-LABEL: func @halves_are_summed_in_float32
// CHECK: arith.extf {{.*}} to vector<4xf32>
// CHECK: arith.addf {{.*}} vector<4xf32>
// CHECK: arith.truncf {{.*}} to vector<4xbf16>
func.func @halves_are_summed_in_float32(%a: memref<?xi16>, %b: memref<?xi16>) {
  %c0 = arith.constant 0 : index
  %in = ops.access bf16 in %a[%c0] affine_map<(c, k) -> (k, c)>
      offsets [0, 0] sizes [7, 4] strides [4, 1] checks [0, 0] : memref<?xi16>
  %out = ops.access bf16 in %b[%c0] affine_map<(c, k) -> (c)>
      offsets [0] sizes [4] strides [1] checks [0] : memref<?xi16>
  ops.reduce add over ["k"] of ["c", "k"] = [4, 7] ins(%in) outs(%out)
      schedule<width = 4, registers = {c = 4}, lanes = ["c"]>
  return
}

// Two rows of results and three of taps touch four rows: 4 * 2 + 2 * 2, not 2 * 8.
// CHECK-LABEL:    func @overlapping_windows_share_the_maximum_of_a_row
// CHECK-COUNT-12: arith.maximumf
// CHECK-NOT:      arith.maximumf
func.func @overlapping_windows_share_the_maximum_of_a_row(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(h, w, kh, kw) -> (h + kh, w + kw)>
      offsets [0, 0] sizes [4, 6] strides [8, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(h, w, kh, kw) -> (h, w)>
      offsets [0, 0] sizes [2, 4] strides [4, 1] checks [0, 0] : memref<?xf32>
  ops.reduce max over ["kh", "kw"] of ["h", "w", "kh", "kw"] = [2, 4, 3, 3] ins(%in) outs(%out)
      schedule<width = 4, registers = {h = 2, w = 4, kh = 3, kw = 3}, lanes = ["w"]>
  return
}

// Two rows of four lanes merge into one vector, and that with itself.
// CHECK-LABEL: func @term_gives_each_output_its_own_sum_across_the_lanes
// CHECK-COUNT-2: math.absf {{.*}} : vector<4xf32>
// CHECK:         vector.shuffle {{.*}} [0, 5, 2, 7]
// CHECK:         vector.shuffle {{.*}} [1, 4, 3, 6]
// CHECK:         vector.maskedstore %arg1
// CHECK:         vector.maskedstore %arg2
func.func @term_gives_each_output_its_own_sum_across_the_lanes(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i, k) -> (i, k)>
      offsets [0, 0] sizes [2, 4] strides [4, 1] checks [0, 0] : memref<?xf32>
  %l1 = ops.access f32 in %b[%c0] affine_map<(i, k) -> (i)>
      offsets [0] sizes [2] strides [1] checks [0] : memref<?xf32>
  %l2 = ops.access f32 in %c[%c0] affine_map<(i, k) -> (i)>
      offsets [0] sizes [2] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["i", "k"] = [2, 4] ins(%in) outs(%l1, %l2)
      schedule<width = 4, registers = {i = 2, k = 4}, lanes = ["k"]> term {
  ^bb0(%x: f32):
    %magnitude = math.absf %x : f32
    %square = arith.mulf %x, %x : f32
    ops.yield %magnitude, %square : f32, f32
  }
  return
}
