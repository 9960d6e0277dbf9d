// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule

module attributes {calyx.entrypoint = "instant"} {
  calyx.component @instant(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @set {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        // expected-error @below {{'gaus.latency' must be from 1 to}}
        calyx.enable @set {gaus.latency = 0}
      }
    }
  }
}

// -----

module attributes {calyx.entrypoint = "misdeclared"} {
  calyx.component @misdeclared(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    calyx.wires {
      // expected-error @below {{'static' must be an integer, not "fast"}}
      calyx.group @set {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      } {static = "fast"}
    }
    calyx.control {
      calyx.seq {
        calyx.enable @set
      }
    }
  }
}

// -----

module attributes {calyx.entrypoint = "pinned_too_early"} {
  calyx.component @pinned_too_early(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @set {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @copy {
        calyx.assign %b.in = %a.out : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @set
        // expected-error @below {{'@copy' has deadline 0, but cannot start before cycle 1}}
        calyx.enable @copy {gaus.deadline = 0}
      }
    }
  }
}
