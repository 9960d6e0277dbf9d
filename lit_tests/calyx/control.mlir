// RUN: gaus-opt %s --split-input-file --gaus-schedule --gaus-verify | filecheck %s --check-prefixes=CHECK,PLAIN
// RUN: gaus-opt %s --split-input-file --gaus-schedule='library=%S/Inputs/slow-units.toml' | filecheck %s --check-prefixes=CHECK,SLOW

// A latency is the sum of the primitives on the way to done. A divider's is unknown, and counts 1.
// CHECK-LABEL: @inferred
// CHECK:      calyx.enable @load {gaus.start = 0 : i64}
// CHECK-NEXT: calyx.enable @multiply {gaus.start = 1 : i64}
// PLAIN-NEXT: calyx.enable @divide {gaus.start = 5 : i64}
// PLAIN-NEXT: gaus.length = 7 : i64
// SLOW-NEXT:  calyx.enable @divide {gaus.start = 7 : i64}
// SLOW-NEXT:  gaus.length = 40 : i64
module attributes {calyx.entrypoint = "inferred"} {
  calyx.component @inferred(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %mul.clk, %mul.reset, %mul.go, %mul.left, %mul.right, %mul.out, %mul.done = calyx.std_mult_pipe @mul : i1, i1, i1, i32, i32, i32, i1
    %div.clk, %div.reset, %div.go, %div.left, %div.right, %div.out, %div.done = calyx.std_divu_pipe @div : i1, i1, i1, i32, i32, i32, i1
    calyx.wires {
      calyx.group @load {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @multiply {
        calyx.assign %mul.left = %a.out : i32
        calyx.assign %mul.right = %a.out : i32
        %busy = comb.xor %mul.done, %true : i1
        calyx.assign %mul.go = %busy ? %true : i1
        calyx.assign %a.in = %mul.out : i32
        calyx.assign %a.write_en = %mul.done : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @divide {
        calyx.assign %div.left = %a.out : i32
        calyx.assign %div.right = %a.out : i32
        %busy = comb.xor %div.done, %true : i1
        calyx.assign %div.go = %busy ? %true : i1
        calyx.assign %a.in = %div.out : i32
        calyx.assign %a.write_en = %div.done : i1
        calyx.group_done %a.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @load
        calyx.enable @multiply
        calyx.enable @divide
      }
    }
  }
}

// -----

// CHECK-LABEL: @declared
// CHECK:      calyx.enable @two {gaus.start = 0 : i64}
// CHECK-NEXT: calyx.enable @three {gaus.start = 2 : i64}
// CHECK-NEXT: calyx.enable @three {gaus.latency = 10 : i64, gaus.start = 5 : i64}
// CHECK-NEXT: gaus.length = 15 : i64
module attributes {calyx.entrypoint = "declared"} {
  calyx.component @declared(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.static_group latency<2> @two {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
      }
      calyx.group @three {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      } {static = 3}
    }
    calyx.control {
      calyx.seq {
        calyx.enable @two
        calyx.enable @three
        calyx.enable @three {gaus.latency = 10}
      }
    }
  }
}

// -----

// Nested control is one step. What it does not touch may pass it.
// CHECK-LABEL: @nested
// CHECK:      calyx.enable @set_a {gaus.start = 0 : i64}
// CHECK-NEXT: calyx.repeat 5 {
// CHECK-NEXT:   calyx.enable @copy{{$}}
// CHECK-NEXT: } {gaus.start = 1 : i64}
// CHECK-NEXT: calyx.enable @set_a {gaus.start = 6 : i64}
// CHECK-NEXT: calyx.enable @set_c {gaus.start = 0 : i64}
module attributes {calyx.entrypoint = "nested"} {
  calyx.component @nested(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    %c.in, %c.write_en, %c.clk, %c.reset, %c.out, %c.done = calyx.register @c : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @set_a {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @copy {
        calyx.assign %b.in = %a.out : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
      calyx.group @set_c {
        calyx.assign %c.in = %in : i32
        calyx.assign %c.write_en = %true : i1
        calyx.group_done %c.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @set_a
        calyx.repeat 5 {
          calyx.enable @copy
        }
        calyx.enable @set_a
        calyx.enable @set_c
      }
    }
  }
}

// -----

// Static control is timed to the cycle by its author, and stays as it is.
// CHECK-LABEL: @static
// CHECK:      calyx.static_seq {
// CHECK-NEXT:   calyx.enable @set_a{{$}}
// CHECK-NEXT:   calyx.enable @set_b{{$}}
// CHECK-NEXT: } {gaus.start = 0 : i64}
// CHECK-NEXT: gaus.length = 5 : i64
module attributes {calyx.entrypoint = "static"} {
  calyx.component @static(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.static_group latency<2> @set_a {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
      }
      calyx.static_group latency<3> @set_b {
        calyx.assign %b.in = %in : i32
        calyx.assign %b.write_en = %true : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.static_seq {
          calyx.enable @set_a
          calyx.enable @set_b
        }
      }
    }
  }
}
