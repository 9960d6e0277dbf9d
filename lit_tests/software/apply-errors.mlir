// RUN: gaus-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect --gaus-schedule --gaus-apply

func.func private @log()
func.func @call_of_unknown_duration() {
  affine.for %i = 0 to 8 {
    // expected-error @below {{a pipeline cannot wait for it; give it a gaus.latency}}
    func.call @log() : () -> ()
  }
  return
}

// -----

func.func @op_with_a_region() {
  affine.for %i = 0 to 8 {
    // expected-error @below {{cannot move 'my.task' into a stage, as it has regions}}
    "my.task"() ({ "my.end"(%i) : (index) -> () }) {gaus.latency = 1} : () -> ()
  }
  return
}

// -----

func.func @other_affine_op(%A: memref<8xi32>) {
  affine.for %i = 0 to 4 {
    // expected-error @below {{cannot move 'affine.vector_load' into a stage; lower it first}}
    %0 = affine.vector_load %A[%i] : memref<8xi32>, vector<4xi32>
  }
  return
}

// -----

func.func @guarded_result_without_a_zero(%c: i1) {
  affine.for %i = 0 to 8 {
    scf.if %c {
      // expected-error @below {{cannot predicate 'my.open': its result, of type memref<4xi32>}}
      %0 = "my.open"() {gaus.latency = 1} : () -> memref<4xi32>
    }
  }
  return
}

// -----

func.func @too_many_registers(%A: memref<8xi32>, %x: i32) {
  // expected-error @below {{stage registers, but at most 1,000,000 can be built}}
  affine.for %i = 0 to 8 {
    %0 = arith.muli %x, %x {gaus.latency = 1000000} : i32
    affine.store %0, %A[%i] : memref<8xi32>
  }
  return
}
