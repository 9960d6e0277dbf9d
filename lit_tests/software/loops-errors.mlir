// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule

func.func @missed_target(%x: i32) -> i32 {
  // expected-warning @below {{II}}
  %r = affine.for %i = 0 to 8 iter_args(%a = %x) -> i32 {
    %0 = arith.muli %a, %a : i32
    affine.yield %0 : i32
  } {gaus.target_ii = 1}
  return %r : i32
}

// -----

func.func @target_on_an_outer_loop() {
  // expected-warning @below {{'pipeline_ii' is not met: this loop is not pipelined, as it holds another loop}}
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {}
  } {pipeline_ii = 1 : i32}
  return
}

// -----

func.func @target_of_zero() {
  // expected-error @below {{'gaus.target_ii' must be at least 1}}
  affine.for %i = 0 to 8 {} {gaus.target_ii = 0}
  return
}

// -----

func.func @opt_out_as_text() {
  // expected-error @below {{'gaus.pipeline' must be true or false, not "no"}}
  affine.for %i = 0 to 8 {} {gaus.pipeline = "no"}
  return
}

// -----

func.func @latency_below_the_truth() {
  // expected-error @below {{'gaus.latency' is 2, but 'affine.for' takes 8}}
  affine.for %i = 0 to 8 {} {gaus.latency = 2}
  return
}

// -----

func.func @backwards(%n: index) {
  %step = arith.constant -1 : index
  // expected-error @below {{step}}
  scf.for %i = %n to %n step %step {}
  return
}
