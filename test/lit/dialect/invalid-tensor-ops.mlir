// RUN: %opt %s --verify-diagnostics

func.func @open_extent_without_a_size() {
  // expected-error @below {{needs 1 sizes, but has 0}}
  %0 = ops.input 0 strides [1] : tensor<?xf32>
  return
}

// -----

func.func @input_with_too_few_strides() {
  // expected-error @below {{needs 2 strides, but has 1}}
  %0 = ops.input 0 strides [1] : tensor<2x3xf32>
  return
}

// -----

func.func @output_with_too_many_strides(%x: tensor<3xf32>) {
  // expected-error @below {{needs 1 strides, but has 2}}
  ops.output 0 = %x strides [3, 1] : tensor<3xf32>
  return
}

// -----

func.func @ranks_that_differ(%x: tensor<1x4x7xf32>, %w: tensor<6x4x3x3xf32>) {
  // expected-error @below {{needs tensors of one rank, at least 3}}
  %0 = ops.conv %x, %w pads [0] strides [1] dilations [1] groups 1
      : (tensor<1x4x7xf32>, tensor<6x4x3x3xf32>) -> tensor<1x6x5xf32>
  return
}

// -----

func.func @a_pad_too_many(%x: tensor<1x4x7xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{needs 1 pads, but has 2}}
  %0 = ops.conv %x, %w pads [0, 0] strides [1] dilations [1] groups 1
      : (tensor<1x4x7xf32>, tensor<6x4x3xf32>) -> tensor<1x6x5xf32>
  return
}

// -----

func.func @a_dilation_too_many(%x: tensor<1x4x7xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{needs 1 dilations, but has 2}}
  %0 = ops.conv %x, %w pads [0] strides [1] dilations [1, 1] groups 1
      : (tensor<1x4x7xf32>, tensor<6x4x3xf32>) -> tensor<1x6x5xf32>
  return
}

// -----

func.func @stride_of_zero(%x: tensor<1x4x7xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{needs strides and dilations of at least 1}}
  %0 = ops.conv %x, %w pads [0] strides [0] dilations [1] groups 1
      : (tensor<1x4x7xf32>, tensor<6x4x3xf32>) -> tensor<1x6x5xf32>
  return
}

// -----

func.func @open_filter(%x: tensor<1x4x7xf32>, %w: tensor<6x4x?xf32>) {
  // expected-error @below {{needs a filter of known shape}}
  %0 = ops.conv %x, %w pads [0] strides [1] dilations [1] groups 1
      : (tensor<1x4x7xf32>, tensor<6x4x?xf32>) -> tensor<1x6x5xf32>
  return
}

// -----

func.func @groups_that_do_not_divide(%x: tensor<1x4x7xf32>, %w: tensor<6x1x3xf32>) {
  // expected-error @below {{has channels that do not fit the filter}}
  %0 = ops.conv %x, %w pads [0] strides [1] dilations [1] groups 4
      : (tensor<1x4x7xf32>, tensor<6x1x3xf32>) -> tensor<1x6x5xf32>
  return
}

// -----

func.func @transposed_with_a_plain_filter(%x: tensor<1x4x7xf32>, %w: tensor<6x4x3xf32>) {
  // expected-error @below {{has channels that do not fit the filter}}
  %0 = ops.conv_transpose %x, %w pads [0] strides [1] dilations [1] groups 1
      : (tensor<1x4x7xf32>, tensor<6x4x3xf32>) -> tensor<1x6x9xf32>
  return
}

// -----

func.func @filter_gradient_with_swapped_operands(%x: tensor<1x4x7xf32>, %w: tensor<1x6x5xf32>) {
  // expected-error @below {{has channels that do not fit the filter}}
  %0 = ops.conv_filter_grad %x, %w pads [0] strides [1] dilations [1] groups 1
      : (tensor<1x4x7xf32>, tensor<1x6x5xf32>) -> tensor<6x4x3xf32>
  return
}

// -----

func.func @even_window(%x: tensor<2x3x5xf32>) {
  // expected-error @below {{needs an odd window}}
  %0 = ops.pool max %x window 2 : tensor<2x3x5xf32>
  return
}

// -----

func.func @open_channels(%x: tensor<2x?x5xf32>) {
  // expected-error @below {{needs a channel axis of known extent}}
  %0 = ops.pool max %x window 3 : tensor<2x?x5xf32>
  return
}

// -----

func.func @bias_along_another_axis(%x: tensor<2x3x5xf32>, %b: tensor<5xf32>) {
  // expected-error @below {{needs one value a channel}}
  %0 = ops.bias %x, %b : tensor<2x3x5xf32>, tensor<5xf32>
  return
}

// -----

func.func @sum_along_another_axis(%x: tensor<2x3x5xf32>) {
  // expected-error @below {{must have the result type 'tensor<3xf32>'}}
  %0 = ops.sum %x : (tensor<2x3x5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @repeated_axis(%x: tensor<2x3x5xi8>) {
  // expected-error @below {{needs a permutation of the input's axes}}
  %0 = ops.permute %x [0, 1, 1] : (tensor<2x3x5xi8>) -> tensor<2x3x3xi8>
  return
}

// -----

func.func @result_of_the_inverse_permutation(%x: tensor<2x3x5xi8>) {
  // expected-error @below {{must have the result type 'tensor<5x2x3xi8>'}}
  %0 = ops.permute %x [2, 0, 1] : (tensor<2x3x5xi8>) -> tensor<3x5x2xi8>
  return
}

// -----

func.func @fill_of_another_width(%x: tensor<2x3x5xi8>) {
  // expected-error @below {{needs a fill of the element type}}
  %0 = ops.pad %x fill(0 : i32) : (tensor<2x3x5xi8>) -> tensor<2x3x5xi8>
  return
}

// -----

func.func @pad_that_shrinks(%x: tensor<2x3x5xi8>) {
  // expected-error @below {{cannot fit}}
  %0 = ops.pad %x fill(0 : i8) : (tensor<2x3x5xi8>) -> tensor<2x3x4xi8>
  return
}

// -----

func.func @slice_that_drops_an_axis(%x: tensor<2x3x5xi8>) {
  // expected-error @below {{must keep the rank and the element type}}
  %0 = ops.slice %x [0, 0, 0] : (tensor<2x3x5xi8>) -> tensor<3x5xi8>
  return
}

// -----

func.func @slice_past_the_end(%x: tensor<2x3x5xi8>) {
  // expected-error @below {{cannot fit}}
  %0 = ops.slice %x [0, 2, 0] : (tensor<2x3x5xi8>) -> tensor<2x2x5xi8>
  return
}

// -----

func.func @concat_of_unequal_widths(%x: tensor<2x3x5xi8>, %y: tensor<2x3x4xi8>) {
  // expected-error @below {{needs inputs that differ only in their channels}}
  %0 = ops.concat %x, %y : (tensor<2x3x5xi8>, tensor<2x3x4xi8>) -> tensor<2x6x5xi8>
  return
}

// -----

func.func @too_few_indices(%x: tensor<2x3x5xi8>, %at: tensor<2x3x4xi32>) {
  // expected-error @below {{needs one index for each pooled element}}
  %0 = ops.scatter %x[%at] window [2] strides [2] pads [0]
      : (tensor<2x3x5xi8>, tensor<2x3x4xi32>) -> tensor<2x3x10xi8>
  return
}

// -----

func.func @window_of_another_rank(%x: tensor<2x3x5xi8>, %at: tensor<2x3x2xi32>) {
  // expected-error @below {{needs 1 window sizes, but has 2}}
  %0 = ops.gather %x[%at] window [2, 2] strides [2] pads [0]
      : (tensor<2x3x5xi8>, tensor<2x3x2xi32>) -> tensor<2x3x2xi8>
  return
}
