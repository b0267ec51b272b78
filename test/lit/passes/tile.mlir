// RUN: %opt %s --ops-tile | FileCheck %s

// CHECK-LABEL: func @last_task_is_shorter
// CHECK-DAG: %[[THREE:.+]] = arith.constant 3 : index
// CHECK-DAG: %[[EIGHT:.+]] = arith.constant 8 : index
// CHECK:     ops.tasks %[[THREE]] nanoseconds 70 {
// CHECK:       %[[SIZE:.+]] = arith.minsi %{{.+}}, %[[EIGHT]]
// CHECK:       ops.move ["i"] = [%[[SIZE]]]
func.func @last_task_is_shorter(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [19] ins(%in) outs(%out)
      schedule<width = 4, task = {i = 8}, nanoseconds = 70>
  return
}

// CHECK-LABEL: func @blocks_are_loops_inside_the_task
// CHECK-DAG: %[[FIVE:.+]] = arith.constant 5 : index
// CHECK:     ops.tasks
// CHECK:       scf.for {{.*}} step %[[FIVE]] {
// CHECK:         ops.move
func.func @blocks_are_loops_inside_the_task(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [19] ins(%in) outs(%out)
      schedule<width = 4, block = {i = 5}>
  return
}

// CHECK-LABEL: func @open_extent_decides_the_count_at_the_call
// CHECK: %[[COUNT:.+]] = arith.maxsi
// CHECK: ops.tasks %[[COUNT]]
func.func @open_extent_decides_the_count_at_the_call(%a: memref<?xf32>, %b: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [%n] strides [1] checks [0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
      offsets [0] sizes [%n] strides [1] checks [0] : memref<?xf32>
  ops.move ["i"] = [%n] ins(%in) outs(%out)
      schedule<width = 4, task = {i = 8}>
  return
}

// CHECK-LABEL: func @blocks_of_a_sum_are_left_for_staging
// CHECK:     ops.tasks
// CHECK-NOT:   scf.for
// CHECK:       ops.reduce {{.*}} block = {k = 8 : i64}
func.func @blocks_of_a_sum_are_left_for_staging(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %in = ops.access f32 in %a[%c0] affine_map<(r, k) -> (r, k)>
      offsets [0, 0] sizes [5, 19] strides [19, 1] checks [0, 0] : memref<?xf32>
  %out = ops.access f32 in %b[%c0] affine_map<(r, k) -> (r)>
      offsets [0] sizes [5] strides [1] checks [0] : memref<?xf32>
  ops.reduce add over ["k"] of ["r", "k"] = [5, 19] ins(%in) outs(%out)
      schedule<width = 4, block = {k = 8}>
  return
}

// CHECK-LABEL: func @form_inside_a_task_gets_no_tasks
// CHECK:     ops.tasks
// CHECK-NOT:   ops.tasks
// CHECK:       ops.move ["i"] = [19]
func.func @form_inside_a_task_gets_no_tasks(%a: memref<?xf32>, %b: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  ops.tasks %c0 nanoseconds 0 {
  ^bb0(%task: index):
    %in = ops.access f32 in %a[%c0] affine_map<(i) -> (i)>
        offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
    %out = ops.access f32 in %b[%c0] affine_map<(i) -> (i)>
        offsets [0] sizes [19] strides [1] checks [0] : memref<?xf32>
    ops.move ["i"] = [19] ins(%in) outs(%out)
        schedule<width = 4, task = {i = 8}>
  }
  return
}
