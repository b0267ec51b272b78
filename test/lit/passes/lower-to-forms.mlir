// RUN: %opt %s --ops-lower-to-forms --verify-diagnostics | FileCheck %s

// 3 taps at stride 2 are 2 phases of 2 taps, and a check leaves out the fourth.
// CHECK-LABEL: func @transposed_convolution_inserts_no_zeros
// CHECK: %[[IN:.+]] = ops.access {{.*}} -> (d0 - d2)>
// CHECK: %[[FILTER:.+]] = ops.access {{.*}} -> (d1 + d2 * 2)> offsets [0] sizes [3] strides [1] checks [2]
// CHECK: %[[OUT:.+]] = ops.access {{.*}} -> (d0 * 2 + d1)> offsets [-1] sizes [13]
// CHECK: ops.reduce fma over ["kw"] of ["w", "pw", "kw"] = [7, 2, 2] ins(%[[IN]], %[[FILTER]]) outs(%[[OUT]])
func.func @transposed_convolution_inserts_no_zeros() {
  %x = ops.input 0 strides [7, 7, 1] : tensor<1x1x7xf32>
  %w = ops.input 1 strides [3, 3, 1] : tensor<1x1x3xf32>
  %y = ops.conv_transpose %x, %w pads [1] strides [2] dilations [1] groups 1
      : (tensor<1x1x7xf32>, tensor<1x1x3xf32>) -> tensor<1x1x13xf32>
  ops.output 2 = %y strides [13, 13, 1] : tensor<1x1x13xf32>
  return
}

// -----

// CHECK-LABEL: func @bias_and_activation_join_the_sum
// CHECK-NOT:  ops.temporary
// CHECK:      ops.reduce fma onto %{{.+}} over {{.*}} epilogue {
// CHECK:        ops.activate tanh
// CHECK-NOT:  ops.move
func.func @bias_and_activation_join_the_sum() {
  %x = ops.input 0 strides [21, 7, 1] : tensor<1x3x7xf32>
  %w = ops.input 1 strides [9, 3, 1] : tensor<5x3x3xf32>
  %b = ops.input 2 strides [1] : tensor<5xf32>
  %0 = ops.conv %x, %w pads [0] strides [1] dilations [1] groups 1
      : (tensor<1x3x7xf32>, tensor<5x3x3xf32>) -> tensor<1x5x5xf32>
  %1 = ops.bias %0, %b : tensor<1x5x5xf32>, tensor<5xf32>
  %2 = ops.activate tanh %1 : tensor<1x5x5xf32>
  ops.output 3 = %2 strides [25, 5, 1] : tensor<1x5x5xf32>
  return
}

// -----

// CHECK-LABEL: func @filter_gradient_sums_over_the_positions
// CHECK: ops.reduce fma finds_filter over ["n", "w"] of ["n", "co", "ci", "w", "kw"] = [2, 5, 3, 7, 3]
func.func @filter_gradient_sums_over_the_positions() {
  %dy = ops.input 0 strides [35, 7, 1] : tensor<2x5x7xf32>
  %x = ops.input 1 strides [21, 7, 1] : tensor<2x3x7xf32>
  %dw = ops.conv_filter_grad %dy, %x pads [1] strides [1] dilations [1] groups 1
      : (tensor<2x5x7xf32>, tensor<2x3x7xf32>) -> tensor<5x3x3xf32>
  ops.output 2 = %dw strides [9, 3, 1] : tensor<5x3x3xf32>
  return
}

// -----

// CHECK-LABEL: func @concat_is_written_in_place
// CHECK-DAG: %[[SECOND:.+]] = arith.constant 21 : index
// CHECK-NOT: ops.temporary
// CHECK:     ops.reduce max
// CHECK:     %[[OUT:.+]] = ops.access f32 in %{{.+}}[%[[SECOND]]]
// CHECK:     ops.reduce mean {{.*}} outs(%[[OUT]])
// CHECK-NOT: ops.move
func.func @concat_is_written_in_place() {
  %x = ops.input 0 strides [21, 7, 1] : tensor<1x3x7xf32>
  %0 = ops.pool max %x window 3 : tensor<1x3x7xf32>
  %1 = ops.pool average_inside %x window 3 : tensor<1x3x7xf32>
  %2 = ops.concat %0, %1 : (tensor<1x3x7xf32>, tensor<1x3x7xf32>) -> tensor<1x6x7xf32>
  ops.output 1 = %2 strides [42, 7, 1] : tensor<1x6x7xf32>
  return
}

// -----

// CHECK-LABEL: func @permute_merges_axes_that_stay_neighbours
// CHECK:     ops.move [{{.*}}] = [7, 15]
// CHECK-NOT: ops.move
func.func @permute_merges_axes_that_stay_neighbours() {
  %x = ops.input 0 strides [35, 35, 7, 1] : tensor<3x1x5x7xi32>
  %y = ops.permute %x [3, 1, 0, 2] : (tensor<3x1x5x7xi32>) -> tensor<7x1x3x5xi32>
  ops.output 1 = %y strides [15, 15, 5, 1] : tensor<7x1x3x5xi32>
  return
}

// -----

// CHECK-LABEL: func @pad_checks_its_source_up_to_an_open_extent
// CHECK-SAME:    (%[[N:.+]]: index)
// CHECK: ops.access {{.*}} sizes [%[[N]]] strides [1] checks [2]
// CHECK: ops.move fill(9 : i8) [{{.*}}] = [19]
func.func @pad_checks_its_source_up_to_an_open_extent(%n: index) {
  %x = ops.input 0 sizes(%n) strides [1] : tensor<?xi8>
  %y = ops.pad %x fill(9 : i8) : (tensor<?xi8>) -> tensor<19xi8>
  ops.output 1 = %y strides [1] : tensor<19xi8>
  return
}

// -----

// CHECK-LABEL: func @empty_result_needs_no_form
// CHECK-NOT: ops.move
func.func @empty_result_needs_no_form() {
  %x = ops.input 0 strides [3, 1] : tensor<0x3xi32>
  %y = ops.permute %x [1, 0] : (tensor<0x3xi32>) -> tensor<3x0xi32>
  ops.output 1 = %y strides [1, 1] : tensor<3x0xi32>
  return
}

// -----

func.func @activation_without_a_sum_is_an_error() {
  %x = ops.input 0 strides [1] : tensor<7xf32>
  // expected-error @below {{must be the only user of a sum}}
  %y = ops.activate relu %x : tensor<7xf32>
  ops.output 1 = %y strides [1] : tensor<7xf32>
  return
}

// -----

// CHECK-LABEL: func @open_rows_that_follow_each_other_are_one_axis
// CHECK: ops.move ["a1"] = [%{{.+}}] ins
func.func @open_rows_that_follow_each_other_are_one_axis(%rows: index, %length: index) {
  %x = ops.input 0 sizes(%rows, %length) strides [%length, 1] : tensor<?x?xf32>
  ops.output 1 = %x strides [%length, 1] : tensor<?x?xf32>
  return
}
