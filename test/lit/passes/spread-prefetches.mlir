// RUN: %opt %s --ops-spread-prefetches | FileCheck %s

// CHECK-LABEL: func @long_sum_is_cut_into_periods_that_each_fetch_a_part
// CHECK-NOT:  memref.prefetch
// CHECK:      %[[TOTAL:.+]] = scf.for %{{.+}} to %c4 {{.*}} iter_args(%[[SUM:.+]] =
// CHECK:        scf.for
// CHECK-NEXT:     memref.prefetch
// CHECK:        scf.for {{.*}} iter_args(%{{.+}} = %[[SUM]])
// CHECK-NOT:      memref.prefetch
// CHECK:      return %[[TOTAL]]
func.func @long_sum_is_cut_into_periods_that_each_fetch_a_part(%a: memref<?xf32>, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %lines = arith.constant 48 : index
  %steps = arith.constant 100 : index
  scf.for %line = %c0 to %lines step %c1 {
    memref.prefetch %a[%line], read, locality<2>, data : memref<?xf32>
  }
  %total = scf.for %k = %c0 to %steps step %c1 iter_args(%sum = %zero) -> f32 {
    %term = memref.load %a[%k] : memref<?xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  return %total : f32
}

// CHECK-LABEL: func @short_sum_fetches_in_every_step
// CHECK-NOT:  memref.prefetch
// CHECK:      scf.for %{{.+}} to %c3 {{.*}} iter_args
// CHECK:        scf.for
// CHECK-NEXT:     memref.prefetch
// CHECK-NOT:    iter_args
// CHECK:        arith.addf
func.func @short_sum_fetches_in_every_step(%a: memref<?xf32>, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %lines = arith.constant 48 : index
  %steps = arith.constant 3 : index
  scf.for %line = %c0 to %lines step %c1 {
    memref.prefetch %a[%line], read, locality<2>, data : memref<?xf32>
  }
  %total = scf.for %k = %c0 to %steps step %c1 iter_args(%sum = %zero) -> f32 {
    %term = memref.load %a[%k] : memref<?xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  return %total : f32
}

// CHECK-LABEL: func @few_lines_stay_before_the_sum
// CHECK-NOT: iter_args
// CHECK:     memref.prefetch
// CHECK:     scf.for %{{.+}} to %c100 {{.*}} iter_args
func.func @few_lines_stay_before_the_sum(%a: memref<?xf32>, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %lines = arith.constant 8 : index
  %steps = arith.constant 100 : index
  scf.for %line = %c0 to %lines step %c1 {
    memref.prefetch %a[%line], read, locality<2>, data : memref<?xf32>
  }
  %total = scf.for %k = %c0 to %steps step %c1 iter_args(%sum = %zero) -> f32 {
    %term = memref.load %a[%k] : memref<?xf32>
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  return %total : f32
}
