// RUN: %opt %s --ops-make-entry-points --verify-diagnostics | FileCheck %s

// CHECK-LABEL: module @memory_is_described_to_the_caller
// CHECK-SAME:    buffers = 3, results = 1, temporaries = 1, scratch_bytes = 192,
// CHECK-SAME:    packs = [#ops.pack<source = 2, bytes = 76, tasks = 5, nanoseconds = 30>],
// CHECK-SAME:    step_nanoseconds = [70, 90]
// CHECK-NOT:   @kernel
module @memory_is_described_to_the_caller {
  func.func @kernel(%n: index) -> index {
    %c5 = arith.constant 5 : index
    %filter = ops.buffer 2 : memref<?xf32>
    %pack = ops.packed 19 from 2 : memref<?xf32>
    ops.tasks %c5 nanoseconds 30 fills %pack : memref<?xf32> {
    ^bb0(%task: index):
    }
    %partial = ops.temporary %n : memref<?xf64>
    // Each scratch buffer starts on a cache line, and steps share the room.
    ops.tasks %n nanoseconds 70 {
    ^bb0(%task: index):
      %0 = ops.scratch 19 : memref<?xf32>
      %1 = ops.scratch 3 : memref<?xi8>
    }
    ops.tasks %c5 nanoseconds 90 {
    ^bb0(%task: index):
      %0 = ops.scratch 19 : memref<?xf32>
    }
    return %n : index
  }
}

// -----

// CHECK-LABEL: module @step_after_a_pack_fills_it
// CHECK:     func @pack(
// CHECK:       scf.for
// CHECK:         memref.store {{.*}} memref<?xi8>
// CHECK:     func @run(
// CHECK-NOT:   memref.store
// CHECK:       scf.for
// CHECK:         memref.load {{.*}} memref<?xi8>
module @step_after_a_pack_fills_it {
  func.func @kernel() {
    %c5 = arith.constant 5 : index
    %one = arith.constant 1 : i8
    %pack = ops.packed 5 from 0 : memref<?xi8>
    ops.tasks %c5 nanoseconds 0 fills %pack : memref<?xi8> {
    ^bb0(%task: index):
      memref.store %one, %pack[%task] : memref<?xi8>
    }
    ops.tasks %c5 nanoseconds 0 {
    ^bb0(%task: index):
      %0 = memref.load %pack[%task] : memref<?xi8>
    }
    return
  }
}

// -----

// CHECK-LABEL: module @broken_rule_is_the_status_of_shapes
// CHECK: func @shapes(
// CHECK:   %[[NUMBER:.+]] = arith.constant 4 : index
// CHECK:   %[[IS_BROKEN:.+]] = arith.cmpi slt
// CHECK:   arith.select %[[IS_BROKEN]], %[[NUMBER]]
// CHECK:   scf.if %[[IS_BROKEN]] {
// CHECK:     memref.store
module @broken_rule_is_the_status_of_shapes {
  func.func @kernel(%n: index) {
    ops.require %n rule 3 (%n)
    return
  }
}

// -----

// CHECK-LABEL: module @only_a_step_that_streams_ends_in_a_fence
// CHECK:     func @run(
// CHECK:       vector.store {{.*}}nontemporal
// CHECK:       ops.fence
// CHECK:       vector.store
// CHECK-NOT:   ops.fence
module @only_a_step_that_streams_ends_in_a_fence {
  func.func @kernel(%n: index) {
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    %out = ops.buffer 0 : memref<?xf32>
    ops.tasks %n nanoseconds 0 {
    ^bb0(%task: index):
      vector.store %zeros, %out[%task] {nontemporal = true} : memref<?xf32>, vector<4xf32>
    }
    ops.tasks %n nanoseconds 0 {
    ^bb0(%task: index):
      vector.store %zeros, %out[%task] : memref<?xf32>, vector<4xf32>
    }
    return
  }
}

// -----

// expected-error @below {{needs a function named kernel}}
module @kernel_is_required {}
