// RUN: %opt %s --ops-legalize --verify-diagnostics | FileCheck %s

#sse = #ops.target<vector_bytes = 16, registers = 16, l1_bytes = 32768, l2_bytes = 1048576,
    l3_bytes = 33554432, cores = 2>
#avx512 = #ops.target<vector_bytes = 64, registers = 32, l1_bytes = 32768, l2_bytes = 1048576,
    l3_bytes = 33554432, cores = 2, fma = true, masks = true, half = true>

// CHECK-LABEL: func @missing_fma_is_a_multiply_and_an_add
// CHECK:      %[[PRODUCT:.+]] = arith.mulf
// CHECK-NEXT: arith.addf %[[PRODUCT]]
func.func @missing_fma_is_a_multiply_and_an_add(%x: vector<8xf32>) -> vector<8xf32>
    attributes {ops.target = #sse} {
  %0 = math.fma %x, %x, %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: func @fma_stays_where_the_target_has_it
// CHECK: math.fma
func.func @fma_stays_where_the_target_has_it(%x: vector<8xf32>) -> vector<8xf32>
    attributes {ops.target = #avx512} {
  %0 = math.fma %x, %x, %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// Not even the multiply-adds of the expansion are left.
// CHECK-LABEL: func @activation_becomes_plain_arithmetic
// CHECK-NOT: {{ops.activate|math.exp|math.tanh|math.erf|math.fma}}
// CHECK:     return
func.func @activation_becomes_plain_arithmetic(%x: vector<8xf32>) -> vector<8xf32>
    attributes {ops.target = #sse} {
  %1 = ops.activate gelu_erf %x : vector<8xf32>
  %0 = ops.activate mish %1 : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: func @maximum_keeps_nan
// CHECK:     arith.cmpf uno
// CHECK-NOT: arith.maximumf
func.func @maximum_keeps_nan(%x: vector<8xf32>, %y: vector<8xf32>) -> vector<8xf32>
    attributes {ops.target = #avx512} {
  %0 = arith.maximumf %x, %y : vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: func @float16_widens_by_its_bits
// CHECK-NOT: xf16>
// CHECK:     return
func.func @float16_widens_by_its_bits(%bits: vector<8xi16>) -> vector<8xf32>
    attributes {ops.target = #sse} {
  %halves = arith.bitcast %bits : vector<8xi16> to vector<8xf16>
  %0 = arith.extf %halves : vector<8xf16> to vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: func @float16_widens_in_hardware_where_it_can
// CHECK: arith.extf
func.func @float16_widens_in_hardware_where_it_can(%bits: vector<8xi16>) -> vector<8xf32>
    attributes {ops.target = #avx512} {
  %halves = arith.bitcast %bits : vector<8xi16> to vector<8xf16>
  %0 = arith.extf %halves : vector<8xf16> to vector<8xf32>
  return %0 : vector<8xf32>
}

// CHECK-LABEL: func @constant_mask_is_two_stores_that_overlap
// CHECK-COUNT-2: vector.store {{.*}} vector<4xi8>
// CHECK-NEXT:    return
func.func @constant_mask_is_two_stores_that_overlap(%to: memref<?xi8>, %at: index, %x: vector<8xi8>)
    attributes {ops.target = #sse} {
  %mask = arith.constant dense<[true, true, true, true, true, true, true, false]> : vector<8xi1>
  vector.maskedstore %to[%at], %mask, %x : memref<?xi8>, vector<8xi1>, vector<8xi8>
  return
}

// CHECK-LABEL: func @unknown_mask_is_a_loop_over_the_lanes
// CHECK:     scf.for
// CHECK:       scf.if
// CHECK:         memref.store
// CHECK-NOT: vector.maskedstore
func.func @unknown_mask_is_a_loop_over_the_lanes(%to: memref<?xi8>, %at: index, %x: vector<8xi8>, %mask: vector<8xi1>)
    attributes {ops.target = #sse} {
  vector.maskedstore %to[%at], %mask, %x : memref<?xi8>, vector<8xi1>, vector<8xi8>
  return
}

// CHECK-LABEL: func @mask_stays_where_the_target_has_it
// CHECK: vector.maskedstore
func.func @mask_stays_where_the_target_has_it(%to: memref<?xi8>, %at: index, %x: vector<8xi8>, %mask: vector<8xi1>)
    attributes {ops.target = #avx512} {
  vector.maskedstore %to[%at], %mask, %x : memref<?xi8>, vector<8xi1>, vector<8xi8>
  return
}

// -----

// expected-error @below {{needs the attribute ops.target}}
func.func @target_is_required() {
  return
}
