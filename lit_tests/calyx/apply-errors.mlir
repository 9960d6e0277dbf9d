// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-apply

module attributes {calyx.entrypoint = "unscheduled"} {
  calyx.component @unscheduled(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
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
        // expected-error @below {{'calyx.enable' has no 'gaus.start'; run gaus-schedule first}}
        calyx.enable @set
      }
    }
  }
}

// -----

module attributes {calyx.entrypoint = "race"} {
  calyx.component @race(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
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
        // expected-note @below {{involved}}
        calyx.enable @set {gaus.start = 0}
        // expected-error @below {{'@copy' starts in cycle 0, but depends on '@set', which ends in cycle 1}}
        calyx.enable @copy {gaus.start = 0}
      }
    }
  }
}

// -----

module attributes {calyx.entrypoint = "shared_adder"} {
  calyx.component @shared_adder(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    %add.left, %add.right, %add.out = calyx.std_add @add : i32, i32, i32
    calyx.wires {
      calyx.group @first {
        calyx.assign %add.left = %in : i32
        calyx.assign %add.right = %in : i32
        calyx.assign %a.in = %add.out : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @second {
        calyx.assign %add.left = %in : i32
        calyx.assign %add.right = %in : i32
        calyx.assign %b.in = %add.out : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        // expected-error @below {{resource '@add' has 2 holders in cycle 0, but its limit is 1}}
        calyx.enable @first {gaus.start = 0}
        // expected-note @below {{involved}}
        calyx.enable @second {gaus.start = 0}
      }
    }
  }
}
