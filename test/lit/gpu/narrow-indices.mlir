// RUN: %opt %s --ops-gpu-narrow-indices | FileCheck %s

// CHECK-LABEL: func @casts_and_the_shift_for_the_sign_follow
// CHECK-NOT: index
// CHECK:     %[[SHORT:.+]] = arith.trunci %{{.+}} : i64 to i32
// CHECK:     %[[DISTANCE:.+]] = arith.constant 31 : i32
// CHECK:     %[[SIGN:.+]] = arith.shrsi %[[SHORT]], %[[DISTANCE]]
// CHECK:     arith.extsi %[[SIGN]] : i32 to i64
func.func @casts_and_the_shift_for_the_sign_follow(%word: i64) -> i64 attributes {ops.narrow} {
  %c63 = arith.constant 63 : index
  %0 = arith.index_cast %word : i64 to index
  %1 = arith.shrsi %0, %c63 : index
  %2 = arith.index_cast %1 : index to i64
  return %2 : i64
}

// CHECK-LABEL: func @unmarked_function_stays_wide
// CHECK: arith.index_cast
func.func @unmarked_function_stays_wide(%word: i64) -> index {
  %0 = arith.index_cast %word : i64 to index
  return %0 : index
}
