// RUN: %opt %s --verify-low-ir --verify-diagnostics

func.func @machine_vectors_in_loops_pass(%address: i64, %n: index) {
  %buffer = ops.pointer %address : memref<?xf32>
  scf.for %i = %n to %n step %n {
    %0 = vector.load %buffer[%i] : memref<?xf32>, vector<16xf32>
    %1 = math.fma %0, %0, %0 : vector<16xf32>
    vector.store %1, %buffer[%i] : memref<?xf32>, vector<16xf32>
  }
  return
}

// -----

func.func @library_call_fails(%x: vector<8xf32>) {
  // expected-error @below {{is not in the low IR}}
  %0 = math.exp %x : vector<8xf32>
  return
}

// -----

func.func @unplaced_memory_fails() {
  // expected-error @below {{is not in the low IR}}
  %0 = ops.scratch 19 : memref<?xf32>
  return
}

// -----

func.func @types_that_no_register_holds_fail(%x: f32) {
  // expected-error @below {{has the type 'vector<7xf32>'}}
  %0 = vector.broadcast %x : f32 to vector<7xf32>
  // expected-error @below {{has the type 'vector<128xf32>'}}
  %1 = vector.broadcast %x : f32 to vector<128xf32>
  // expected-error @below {{has the type 'vector<4x4xf32>'}}
  %2 = vector.broadcast %x : f32 to vector<4x4xf32>
  // expected-error @below {{has the type 'bf16'}}
  %3 = arith.truncf %x : f32 to bf16
  return
}
