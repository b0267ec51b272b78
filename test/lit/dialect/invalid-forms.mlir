// RUN: %opt %s --verify-diagnostics

func.func @map_that_divides(%b: memref<?xf32>, %at: index) {
  // expected-error @below {{needs a map that only scales and adds axes}}
  %a = ops.access f32 in %b[%at] affine_map<(i) -> (i floordiv 2)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  return
}

// -----

func.func @map_that_holds_its_offset(%b: memref<?xf32>, %at: index) {
  // expected-error @below {{needs a map that only scales and adds axes}}
  %a = ops.access f32 in %b[%at] affine_map<(i) -> (i + 1)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  return
}

// -----

func.func @index_without_a_stride(%b: memref<?xf32>, %at: index) {
  // expected-error @below {{needs an offset, size, stride and check for each index}}
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i, k)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  return
}

// -----

func.func @element_of_another_width(%b: memref<?xf32>, %at: index) {
  // expected-error @below {{needs an element as wide as the buffer's}}
  %a = ops.access f64 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  return
}

// -----

func.func @axis_without_an_extent(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs one extent for each axis}}
  ops.move ["i", "k"] = [5] ins() outs(%a)
  return
}

// -----

func.func @no_output(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs an output}}
  ops.move ["i", "k"] = [5, 3] ins(%a) outs()
  return
}

// -----

func.func @access_of_another_rank(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs accesses of 1 axes}}
  ops.move ["i"] = [5] ins() outs(%a)
  return
}

// -----

func.func @move_of_two_inputs(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{takes two inputs if it is indexed, and else at most one}}
  ops.move ["i", "k"] = [5, 3] ins(%a, %a) outs(%a)
  return
}

// -----

func.func @product_of_one_input(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs 2 inputs}}
  ops.reduce fma over ["k"] of ["i", "k"] = [5, 3] ins(%a) outs(%a)
  return
}

// -----

func.func @pick_without_a_tally(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs a tally if, and only if, it picks}}
  ops.reduce pick over ["k"] of ["i", "k"] = [5, 3] ins(%a, %a, %a) outs(%a)
  return
}

// -----

func.func @sum_over_no_axis(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{sums over "j", which is no axis}}
  ops.reduce add over ["j"] of ["i", "k"] = [5, 3] ins(%a) outs(%a)
  return
}

// -----

func.func @output_along_a_summed_axis(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{has an output that varies along "i"}}
  ops.reduce add over ["i"] of ["i", "k"] = [5, 3] ins(%a) outs(%a)
  return
}

// -----

func.func @schedule_of_another_form(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{but its schedule names "j"}}
  ops.move ["i", "k"] = [5, 3] ins() outs(%a) schedule<width = 4, task = {j = 2}>
  return
}

// -----

func.func @epilogue_of_two_arguments(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs an epilogue of one argument}}
  ops.move ["i", "k"] = [5, 3] ins(%a) outs(%a) epilogue {
  ^bb0(%x: f32, %y: f32):
    ops.yield %x : f32
  }
  return
}

// -----

func.func @epilogue_that_computes(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i, k) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs an epilogue that is a chain of activations}}
  ops.move ["i", "k"] = [5, 3] ins(%a) outs(%a) epilogue {
  ^bb0(%x: f32):
    %0 = arith.mulf %x, %x : f32
    ops.yield %0 : f32
  }
  return
}

// -----

func.func @task_without_its_number(%n: index) {
  // expected-error @below {{needs a body that takes the task's number}}
  ops.tasks %n nanoseconds 0 {
    ops.fail
  }
  return
}

// -----

func.func @term_that_leaves_an_output_out(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{needs a term that yields a value for each output}}
  ops.reduce add over [] of ["i"] = [5] ins(%a) outs(%a, %a) term {
  ^bb0(%x: f32):
    ops.yield %x : f32
  }
  return
}

// -----

func.func @term_of_a_mean(%b: memref<?xf32>, %at: index) {
  %a = ops.access f32 in %b[%at] affine_map<(i) -> (i)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  // expected-error @below {{has a term, which only add and max allow}}
  ops.reduce mean over [] of ["i"] = [5] ins(%a) outs(%a) term {
  ^bb0(%x: f32):
    ops.yield %x : f32
  }
  return
}
