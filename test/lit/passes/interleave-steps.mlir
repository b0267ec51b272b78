// RUN: %opt %s --ops-interleave-steps | FileCheck %s

#all = affine_map<(i) -> (i)>

// Two rounds, each of a long task and three short ones. The last step reads what
// the long tasks wrote.
// CHECK-LABEL: func @steps_that_share_no_temporary_become_one
// CHECK:         ops.tasks %c8{{.*}} nanoseconds 257
// CHECK:           scf.for
// CHECK:             ops.move ["long"]
// CHECK-NOT:     ops.tasks
// CHECK:           scf.for
// CHECK:             ops.move ["short"]
// CHECK:         ops.tasks %c2{{.*}} nanoseconds 5
// CHECK:           ops.move ["after"]
func.func @steps_that_share_no_temporary_become_one(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %between = ops.temporary %c2 : memref<?xf32>
  ops.tasks %c6 nanoseconds 10 {
  ^bb0(%task: index):
    %out = ops.access f32 in %a[%task] #all
        offsets [0] sizes [1] strides [1] checks [0] : memref<?xf32>
    ops.move ["short"] = [1] ins() outs(%out)
  }
  ops.tasks %c2 nanoseconds 1000 {
  ^bb0(%task: index):
    %out = ops.access f32 in %between[%task] #all
        offsets [0] sizes [1] strides [1] checks [0] : memref<?xf32>
    ops.move ["long"] = [1] ins() outs(%out)
  }
  ops.tasks %c2 nanoseconds 5 {
  ^bb0(%task: index):
    %in = ops.access f32 in %between[%task] #all
        offsets [0] sizes [1] strides [1] checks [0] : memref<?xf32>
    %out = ops.access f32 in %b[%task] #all
        offsets [0] sizes [1] strides [1] checks [0] : memref<?xf32>
    ops.move ["after"] = [1] ins(%in) outs(%out)
  }
  return
}

// CHECK-LABEL: func @step_that_fills_a_pack_stays_apart
// CHECK:      ops.packed
// CHECK-NEXT: ops.tasks %{{.+}} nanoseconds 7
// CHECK:      ops.tasks %{{.+}} nanoseconds 10
func.func @step_that_fills_a_pack_stays_apart() {
  %c2 = arith.constant 2 : index
  %weights = ops.packed 16 from 1 : memref<?xf32>
  ops.tasks %c2 nanoseconds 7 fills %weights : memref<?xf32> {
  ^bb0(%task: index):
  }
  ops.tasks %c2 nanoseconds 10 {
  ^bb0(%task: index):
  }
  return
}
