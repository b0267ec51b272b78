// RUN: opsmith-opt %s --ops-fuse-steps | FileCheck %s

// CHECK-LABEL: func @steps_become_loops_of_one_task_an_image
// CHECK:         ops.packed
// CHECK:         ops.tasks %{{.+}} nanoseconds 7
// CHECK:         ops.tasks %[[IMAGES:.+]] nanoseconds 230 {
// CHECK-NEXT:    ^bb0(%[[IMAGE:.+]]: index):
// CHECK-NEXT:      %[[START:.+]] = arith.muli %[[IMAGE]]
// CHECK-NEXT:      %[[BETWEEN:.+]] = ops.scratch
// CHECK-NEXT:      scf.for %[[TASK:.+]] =
// CHECK-NEXT:        memref.load %{{.+}}[%[[START]]]
// CHECK-NEXT:        memref.store %{{.+}}, %[[BETWEEN]][%[[TASK]]]
// CHECK:           scf.for
// CHECK-NEXT:        memref.load %[[BETWEEN]]
// CHECK-NOT:     ops.tasks
func.func @steps_become_loops_of_one_task_an_image() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %image = ops.instance 8
  %start = arith.muli %image, %c3 : index
  %tensor = ops.buffer 0 : memref<?xf32>
  %between = ops.temporary %c3 : memref<?xf32>
  %weights = ops.packed 16 from 1 : memref<?xf32>
  ops.tasks %c2 nanoseconds 7 fills %weights : memref<?xf32> {
  ^bb0(%task: index):
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %weights[%task] : memref<?xf32>
  }
  ops.tasks %c3 nanoseconds 10 {
  ^bb0(%task: index):
    %value = memref.load %tensor[%start] : memref<?xf32>
    memref.store %value, %between[%task] : memref<?xf32>
  }
  ops.tasks %c2 nanoseconds 100 {
  ^bb0(%task: index):
    %value = memref.load %between[%task] : memref<?xf32>
    memref.store %value, %tensor[%start] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @steps_stay_apart_without_an_instance
// CHECK:         ops.temporary
// CHECK-COUNT-2: ops.tasks
func.func @steps_stay_apart_without_an_instance() {
  %c3 = arith.constant 3 : index
  %between = ops.temporary %c3 : memref<?xf32>
  ops.tasks %c3 nanoseconds 10 {
  ^bb0(%task: index):
  }
  ops.tasks %c3 nanoseconds 10 {
  ^bb0(%task: index):
  }
  return
}
