// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-apply='cycle-time=1'

hw.module @not_scheduled(in %a: i8, out y: i8) {
  // expected-error @+1 {{has no 'gaus.start'; run gaus-schedule first}}
  %0 = comb.add %a, %a : i8
  hw.output %0 : i8
}

// -----

hw.module @misses_the_clock(in %a: i32, out y: i32) {
  %0 = comb.add %a, %a {gaus.start = 0} : i32
  // expected-error @+1 {{a combinational path through 'comb.sub' takes 1.6}}
  %1 = comb.sub %0, %a {gaus.start = 0} : i32
  hw.output {gaus.start = 1} %1 : i32
}

// -----

// expected-error @+1 {{because it holds a 'seq.compreg', and so is not purely combinational}}
hw.module @has_state(in %clk: !seq.clock, in %a: i8, out y: i8) {
  // expected-note @+1 {{it is here}}
  %sum = seq.compreg %next, %clk : i8
  %next = comb.add %sum, %a {gaus.start = 1} : i8
  hw.output {gaus.start = 1} %sum : i8
}

// -----

// expected-error @+1 {{because it is instantiated, and so must keep its ports}}
hw.module @inner(in %a: i8, out y: i8) {
  hw.output {gaus.start = 1} %a : i8
}
hw.module @outer(in %a: i8) {
  %0 = hw.instance "inner" @inner(a: %a: i8) -> (y: i8)
}

// -----

// expected-error @+1 {{it has a port of type !seq.clock, which cannot be registered}}
hw.module @has_a_clock(in %clk: !seq.clock) {
  hw.output {gaus.start = 1}
}
