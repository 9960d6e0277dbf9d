// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-verify

module attributes {calyx.entrypoint = "unknown_reference"} {
  calyx.component @unknown_reference(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    calyx.wires {
    }
    calyx.control {
      calyx.seq {
        // expected-error @below {{this component has no cell 'nowhere'}}
        calyx.invoke @a[memory = nowhere](%a.in = %in) -> (i32)
      }
    }
  }
}

// -----

module attributes {calyx.entrypoint = "too_early"} {
  calyx.component @too_early(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @copy {
        calyx.assign %b.in = %a.out : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        // expected-note @below {{involved}}
        calyx.invoke @a(%a.in = %in) -> (i32)
        // expected-error @below {{'@copy' starts in cycle 0, but depends on 'calyx.invoke', which ends in cycle 1}}
        calyx.enable @copy {gaus.start = 0}
      }
    }
  }
}
