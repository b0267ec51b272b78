// What is printed parses again, from both the custom and the generic syntax.
// RUN: %opt %s | %opt | FileCheck %s
// RUN: %opt %s --mlir-print-op-generic | %opt | FileCheck %s

// CHECK-LABEL: func @open_extents_and_pads
// CHECK-SAME:    (%[[WIDTH:.+]]: index, %[[PAD:.+]]: index)
// CHECK: ops.require %[[WIDTH]] rule 3(%[[WIDTH]], %[[PAD]])
// CHECK: ops.input 0 sizes(%[[WIDTH]]) strides [0, %[[WIDTH]], 1] : tensor<1x4x?xf32>
// CHECK: ops.input 1 constant strides [9, 3, 1]
// CHECK: ops.conv_transpose {{.*}} pads [%[[PAD]]] strides [2] dilations [3] groups 2 sizes(%[[WIDTH]])
// CHECK: ops.output 2 = %{{.+}} strides [0, %[[WIDTH]], -1]
func.func @open_extents_and_pads(%width: index, %pad: index) {
  ops.require %width rule 3 (%width, %pad)
  %x = ops.input 0 sizes(%width) strides [0, %width, 1] : tensor<1x4x?xf32>
  %w = ops.input 1 constant strides [9, 3, 1] : tensor<4x3x3xf32>
  %y = ops.conv_transpose %x, %w pads [%pad] strides [2] dilations [3] groups 2 sizes(%width)
      : (tensor<1x4x?xf32>, tensor<4x3x3xf32>, index, index) -> tensor<1x6x?xf32>
  ops.output 2 = %y strides [0, %width, -1] : tensor<1x6x?xf32>
  return
}

// CHECK-LABEL: func @arithmetic
// CHECK: ops.conv {{.*}} pads [1] strides [1] dilations [1] groups 1
// CHECK: ops.conv_filter_grad {{.*}} -> tensor<5x3x3xbf16>
// CHECK: ops.bias {{.*}} : tensor<1x5x7xbf16>, tensor<5xbf16>
// CHECK: ops.activate clip %{{.+}} {alpha = -5.000000e-01 : f64, beta = 2.000000e+00 : f64}
// CHECK: ops.pool average_inside %{{.+}} window 3
// CHECK: ops.sum {{.*}} -> tensor<5xbf16>
func.func @arithmetic(%x: tensor<1x3x7xbf16>, %w: tensor<5x3x3xbf16>, %b: tensor<5xbf16>) {
  %y = ops.conv %x, %w pads [1] strides [1] dilations [1] groups 1
      : (tensor<1x3x7xbf16>, tensor<5x3x3xbf16>) -> tensor<1x5x7xbf16>
  %dw = ops.conv_filter_grad %y, %x pads [1] strides [1] dilations [1] groups 1
      : (tensor<1x5x7xbf16>, tensor<1x3x7xbf16>) -> tensor<5x3x3xbf16>
  %biased = ops.bias %y, %b : tensor<1x5x7xbf16>, tensor<5xbf16>
  %clipped = ops.activate clip %biased {alpha = -0.5, beta = 2.0} : tensor<1x5x7xbf16>
  %pooled = ops.pool average_inside %clipped window 3 : tensor<1x5x7xbf16>
  %db = ops.sum %y : (tensor<1x5x7xbf16>) -> tensor<5xbf16>
  return
}

// CHECK-LABEL: func @data_movement
// CHECK: ops.permute %{{.+}} [2, 0, 1]
// CHECK: ops.pad %{{.+}} fill(-7 : i16)
// CHECK: ops.slice %{{.+}} [0, 1, 2]
// CHECK: ops.concat {{.*}} -> tensor<1x6x5xi16>
// CHECK: ops.scatter %{{.+}}[%{{.+}}] window [3] strides [2] pads [1]
// CHECK: ops.gather %{{.+}}[%{{.+}}] window [3] strides [2] pads [1]
func.func @data_movement(%x: tensor<1x3x5xi16>, %at: tensor<1x3x5xi64>) {
  %0 = ops.permute %x [2, 0, 1] : (tensor<1x3x5xi16>) -> tensor<5x1x3xi16>
  %1 = ops.pad %x fill(-7 : i16) : (tensor<1x3x5xi16>) -> tensor<2x3x9xi16>
  %2 = ops.slice %x [0, 1, 2] : (tensor<1x3x5xi16>) -> tensor<1x2x3xi16>
  %3 = ops.concat %x, %x : (tensor<1x3x5xi16>, tensor<1x3x5xi16>) -> tensor<1x6x5xi16>
  %4 = ops.scatter %x[%at] window [3] strides [2] pads [1]
      : (tensor<1x3x5xi16>, tensor<1x3x5xi64>) -> tensor<1x3x9xi16>
  %5 = ops.gather %4[%at] window [3] strides [2] pads [1]
      : (tensor<1x3x9xi16>, tensor<1x3x5xi64>) -> tensor<1x3x5xi16>
  return
}

// CHECK-LABEL: func @forms
// CHECK-SAME:    %[[N:[^:]+]]: index)
// CHECK:      ops.access f16 in {{.*}} -> (d0 * 2 - d1)> offsets [-1] sizes [%[[N]]] strides [1] checks [3]
// CHECK:      ops.reduce fma onto %{{.+}} ahead(%{{.+}}) over ["k"] of ["w", "k"] = [%[[N]], 3]
// CHECK-SAME:   schedule<width = 8, order = ["k", "w"], task = {w = 64 : i64}, block = {k = 2 : i64},
// CHECK-SAME:   registers = {w = 16 : i64}, lanes = ["w"], aligned = ["w"], toom_cook = {k = 3 : i64, w = 2 : i64},
// CHECK-SAME:   staged = ["lhs", "out"], packed = true, pairs = true, split_borders = true,
// CHECK-SAME:   stream = true, prefetch = true, nanoseconds = 90> epilogue {
// CHECK:        ops.activate relu
// CHECK:      ops.move fill(7 : i16) ["w", "k"] = [5, 3] ins() outs(%{{.+}})
// CHECK:      ops.move indexed<scatters = true, window = [2], strides = [2], pads = [0]>
func.func @forms(%buffer: memref<?xi16>, %n: index) {
  %in = ops.access f16 in %buffer[%n] affine_map<(w, k) -> (2 * w - k)>
      offsets [-1] sizes [%n] strides [1] checks [3] : memref<?xi16>
  %out = ops.access f16 in %buffer[%n] affine_map<(w, k) -> (w)>
      offsets [0] sizes [%n] strides [1] checks [0] : memref<?xi16>
  ops.reduce fma onto %out ahead(%in) over ["k"] of ["w", "k"] = [%n, 3] ins(%in, %in) outs(%out)
      schedule<nanoseconds = 90, width = 8, order = ["k", "w"], task = {w = 64}, block = {k = 2},
               registers = {w = 16}, lanes = ["w"], aligned = ["w"], toom_cook = {w = 2, k = 3},
               staged = ["lhs", "out"], packed = true, pairs = true, split_borders = true,
               stream = true, prefetch = true> epilogue {
  ^bb0(%sum: f32):
    %0 = ops.activate relu %sum : f32
    ops.yield %0 : f32
  }
  ops.move fill(7 : i16) ["w", "k"] = [5, 3] ins() outs(%out)
  ops.move indexed<scatters = true, window = [2], strides = [2], pads = [0]>
      ["w", "k"] = [5, 3] ins(%in, %in) outs(%out)
  return
}

// CHECK-LABEL: func @memory_and_tasks
// CHECK:      ops.buffer 1 {constant, weights} : memref<?xf32>
// CHECK-NEXT: ops.packed 96 from 1
// CHECK-NEXT: ops.temporary %
// CHECK-NEXT: ops.table [1.000000e+00, -5.000000e-01]
// CHECK-NEXT: ops.iota : memref<?xi32>
// CHECK-NEXT: ops.pointer %
// CHECK-NEXT: ops.tasks %{{.+}} nanoseconds 40 {
// CHECK:        ops.scratch 19
// CHECK-NEXT:   ops.fail
// CHECK:      ops.fence
// CHECK-NEXT: ops.instance 5
// CHECK-NEXT: ops.pair_dot {{.*}} : vector<32xi16>, vector<16xf32>
func.func @memory_and_tasks(%n: index, %address: i64, %pairs: vector<32xi16>, %sum: vector<16xf32>) {
  %0 = ops.buffer 1 {constant, weights} : memref<?xf32>
  %1 = ops.packed 96 from 1 : memref<?xf32>
  %2 = ops.temporary %n : memref<?xf64>
  %3 = ops.table [1.0, -0.5] : memref<?xf32>
  %4 = ops.iota : memref<?xi32>
  %5 = ops.pointer %address : memref<?xi8>
  ops.tasks %n nanoseconds 40 {
  ^bb0(%task: index):
    %6 = ops.scratch 19 : memref<?xf32>
    ops.fail
  }
  ops.fence
  %image = ops.instance 5
  %7 = ops.pair_dot %pairs, %pairs, %sum : vector<32xi16>, vector<16xf32>
  return
}
