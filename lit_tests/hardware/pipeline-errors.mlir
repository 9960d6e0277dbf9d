// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule='library=%S/Inputs/operators.toml' --gaus-apply='library=%S/Inputs/operators.toml'

hw.module @shared_unit(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    // expected-error @+1 {{cannot share units: 2 operations use 'divider', whose limit is 1; raise it to 2}}
    %1 = comb.divu %x, %x : i8
    // expected-note @+1 {{this operation is involved}}
    %2 = comb.divu %1, %x : i8
    pipeline.return %2 : i8
  }
}

// -----

hw.module @busy_unit(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    // expected-error @+1 {{'comb.modu' is busy for 2 cycles, but a pipeline takes an input every cycle}}
    %1 = comb.modu %x, %x : i8
    pipeline.return %1 : i8
  }
}

// -----

hw.module @registers_ignore_stall(in %a: i8, in %clk: !seq.clock, in %go: i1, in %stall: i1) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a) stall(%stall) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    // expected-error @+1 {{has registers of its own, which would run on during a stall}}
    %1 = pipeline.latency 1 -> (i8) {
      %r = seq.compreg %x, %clk : i8
      pipeline.latency.return %r : i8
    }
    pipeline.return %1 : i8
  }
}

// -----

hw.module @clock_as_data(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a, %c : !seq.clock = %clk) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    // expected-error @+1 {{takes a clock that would be registered from stage to stage}}
    %1 = seq.compreg %x, %c {gaus.latency = 1} : i8
    pipeline.return %1 : i8
  }
}

// -----

hw.module @two_latencies(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    // expected-error @+1 {{'gaus.latency' contradicts this op's own latency of 1}}
    %1 = pipeline.latency 1 -> (i8) {
      %r = seq.compreg %x, %clk : i8
      pipeline.latency.return %r : i8
    } {gaus.latency = 2}
    pipeline.return %1 : i8
  }
}

// -----

hw.module.extern @unit(in %x: i8, out y: i8)
hw.module @instance_without_clock(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    // expected-error @+1 {{this instance has a latency of 2 but takes no !seq.clock}}
    %1 = hw.instance "u" @unit(x: %x: i8) -> (y: i8) {gaus.latency = 2}
    pipeline.return %1 : i8
  }
}

// -----

hw.module @bare_register(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    // expected-error @+1 {{no operator library describes 'seq.compreg'}}
    %1 = seq.compreg %x, %clk : i8
    pipeline.return %1 : i8
  }
}

// -----

hw.module @too_deep(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  // expected-error @+1 {{a pipeline takes at most 4,096 cycles, not 1,000,000}}
  %0:2 = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    %1 = comb.mul %x, %x {gaus.latency = 1000000} : i8
    pipeline.return %1 : i8
  }
}

// -----

// expected-warning @+1 {{scheduled over 4 cycles, but cannot become a pipeline because it holds a 'pipeline.scheduled'}}
hw.module @slow_logic_around(in %a: i8, in %clk: !seq.clock, in %go: i1) {
  %square = comb.mul %a, %a : i8
  // expected-note @+1 {{it is here}}
  %0:2 = pipeline.unscheduled(%x : i8 = %square) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    pipeline.return %x : i8
  }
}
