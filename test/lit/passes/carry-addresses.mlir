// RUN: %opt %s --ops-carry-addresses | FileCheck %s

#avx2 = #ops.target<vector_bytes = 32, registers = 16, l1_bytes = 32768, l2_bytes = 1048576,
    l3_bytes = 33554432, cores = 2>

// CHECK-LABEL: func @loads_a_constant_apart_share_one_address
// CHECK-SAME:    %[[START:[a-z0-9]+]]: index
// CHECK:         %[[FIRST:.+]] = arith.addi %[[START]], %c128
// CHECK:         scf.for {{.*}} iter_args(%[[AT:.+]] = %[[FIRST]]) -> (index)
// CHECK-NEXT:      %[[BESIDE:.+]] = arith.addi %[[AT]], %c16
// CHECK-NEXT:      memref.load %{{.+}}[%[[AT]]]
// CHECK-NEXT:      memref.store %{{.+}}[%[[BESIDE]]]
// CHECK-NEXT:      %[[NEXT:.+]] = arith.addi %[[AT]], %c192
// CHECK-NEXT:      scf.yield %[[NEXT]]
func.func @loads_a_constant_apart_share_one_address(%start: index, %a: memref<?xf32>)
    attributes {ops.target = #avx2} {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  scf.for %k = %c2 to %c16 step %c3 {
    %row = arith.muli %k, %c64 : index
    %at = arith.addi %row, %start : index
    %beside = arith.addi %at, %c16 : index
    %value = memref.load %a[%at] : memref<?xf32>
    memref.store %value, %a[%beside] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @address_with_uneven_steps_is_left
// CHECK-NOT: iter_args
func.func @address_with_uneven_steps_is_left(%a: memref<?xf32>, %value: f32)
    attributes {ops.target = #avx2} {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %k = %c1 to %c9 step %c1 {
    %square = arith.muli %k, %k : index
    memref.store %value, %a[%square] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @loop_that_fills_the_registers_is_left
// CHECK:     scf.for
// CHECK-NEXT:  arith.muli
func.func @loop_that_fills_the_registers_is_left(%a: memref<?xf32>, %zero: f32)
    attributes {ops.target = #ops.target<vector_bytes = 32, registers = 5, l1_bytes = 32768,
                                         l2_bytes = 1048576, l3_bytes = 33554432, cores = 2>} {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %total = scf.for %k = %c1 to %c9 step %c1 iter_args(%sum = %zero) -> f32 {
    %at = arith.muli %k, %c9 : index
    %term = memref.load %a[%at] : memref<?xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  return
}
