// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule='library=%S/Inputs/operators.toml cycle-time=0.5'

hw.module @combinational_loop(in %a: i1, out y: i1) {
  // expected-error @+1 {{'comb.and' depends on its own result, and a datapath must be feed-forward}}
  %0 = comb.and %a, %1 : i1
  // expected-note @+1 {{the loop passes through here}}
  %1 = comb.or %a, %0 : i1
  hw.output %1 : i1
}

// -----

hw.module @own_operand(in %a: i1, out y: i1) {
  // expected-error @+1 {{'comb.xor' depends on its own result}}
  %0 = comb.xor %a, %0 : i1
  hw.output %0 : i1
}

// -----

hw.module @slower_than_the_clock(in %a: i8, out y: i8) {
  // expected-error @+1 {{cycle-time=0.5}}
  %0 = comb.add %a, %a : i8
  hw.output %0 : i8
}

// -----

hw.module @negative_width(in %a: i1, out y: i1) {
  // expected-error @+1 {{bits must be an integer from 0}}
  %0 = comb.xor %a, %a {gaus.bits = -1} : i1
  hw.output %0 : i1
}
