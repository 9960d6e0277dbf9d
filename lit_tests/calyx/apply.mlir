// RUN: gaus-opt %s --split-input-file --gaus-schedule --gaus-apply | filecheck %s --check-prefixes=CHECK,PAR
// RUN: gaus-opt %s --split-input-file --gaus-schedule --gaus-apply='calyx-par=false' | filecheck %s --check-prefixes=CHECK,SEQ

// @set_a is still needed by its second enable. The merged group lets go of %a before that starts.
// CHECK-LABEL: @merge
// CHECK:      calyx.group @merged_0 {
// CHECK-NEXT:   calyx.assign %a.in = %in
// CHECK-NEXT:   %[[BUSY:.+]] = comb.xor %a.done, %true
// CHECK-NEXT:   calyx.assign %a.write_en = %[[BUSY]] ? %true
// CHECK-NEXT:   calyx.assign %b.in = %in
// CHECK-NEXT:   calyx.assign %b.write_en = %true
// CHECK-NEXT:   %[[BOTH:.+]] = comb.and %a.done, %b.done
// CHECK-NEXT:   calyx.group_done %[[BOTH]] ? %true
// CHECK:      calyx.group @set_a
// CHECK-NOT:  @set_b
// CHECK:      calyx.seq {
// CHECK-NEXT:   calyx.enable @merged_0{{$}}
// CHECK-NEXT:   calyx.enable @set_a{{$}}
// CHECK-NEXT: }{{$}}
module attributes {calyx.entrypoint = "merge"} {
  calyx.component @merge(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @set_a {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @set_b {
        calyx.assign %b.in = %in : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @set_a
        calyx.enable @set_b
        calyx.enable @set_a
      }
    }
  }
}

// -----

// A chain of short groups runs beside a long one.
// CHECK-LABEL: @side_by_side
// CHECK:    calyx.seq {
// PAR-NEXT:   calyx.par {
// PAR-NEXT:     calyx.enable @square
// PAR-NEXT:     calyx.seq {
// PAR-NEXT:       calyx.enable @set_b
// PAR-NEXT:       calyx.enable @copy
// SEQ-NEXT:   calyx.enable @square
// SEQ-NEXT:   calyx.enable @set_b
// SEQ-NEXT:   calyx.enable @copy
module attributes {calyx.entrypoint = "side_by_side"} {
  calyx.component @side_by_side(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    %c.in, %c.write_en, %c.clk, %c.reset, %c.out, %c.done = calyx.register @c : i32, i1, i1, i1, i32, i1
    %mul.clk, %mul.reset, %mul.go, %mul.left, %mul.right, %mul.out, %mul.done = calyx.std_mult_pipe @mul : i1, i1, i1, i32, i32, i32, i1
    calyx.wires {
      calyx.group @square {
        calyx.assign %mul.left = %in : i32
        calyx.assign %mul.right = %in : i32
        %busy = comb.xor %mul.done, %true : i1
        calyx.assign %mul.go = %busy ? %true : i1
        calyx.assign %a.in = %mul.out : i32
        calyx.assign %a.write_en = %mul.done : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @set_b {
        calyx.assign %b.in = %in : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
      calyx.group @copy {
        calyx.assign %c.in = %b.out : i32
        calyx.assign %c.write_en = %true : i1
        calyx.group_done %c.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @square
        calyx.enable @set_b
        calyx.enable @copy
      }
    }
  }
}

// -----

// Dividers need not end together, whatever latency is claimed for them.
// CHECK-LABEL: @dividers
// CHECK:      calyx.seq {
// PAR-NEXT:     calyx.par {
// CHECK-NEXT:   calyx.enable @first
// CHECK-NEXT:   calyx.enable @second
module attributes {calyx.entrypoint = "dividers"} {
  calyx.component @dividers(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    %p.clk, %p.reset, %p.go, %p.left, %p.right, %p.out, %p.done = calyx.std_divu_pipe @p : i1, i1, i1, i32, i32, i32, i1
    %q.clk, %q.reset, %q.go, %q.left, %q.right, %q.out, %q.done = calyx.std_divu_pipe @q : i1, i1, i1, i32, i32, i32, i1
    calyx.wires {
      calyx.group @first {
        calyx.assign %p.left = %in : i32
        calyx.assign %p.right = %in : i32
        %busy = comb.xor %p.done, %true : i1
        calyx.assign %p.go = %busy ? %true : i1
        calyx.assign %a.in = %p.out : i32
        calyx.assign %a.write_en = %p.done : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @second {
        calyx.assign %q.left = %in : i32
        calyx.assign %q.right = %in : i32
        %busy = comb.xor %q.done, %true : i1
        calyx.assign %q.go = %busy ? %true : i1
        calyx.assign %b.in = %q.out : i32
        calyx.assign %b.write_en = %q.done : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @first {gaus.latency = 4}
        calyx.enable @second {gaus.latency = 4}
      }
    }
  }
}

// -----

// CHECK-LABEL: @static
// CHECK:      calyx.seq {
// PAR-NEXT:     calyx.static_par {
// CHECK-NEXT:   calyx.enable @set_a
// CHECK-NEXT:   calyx.enable @set_b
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
        calyx.enable @set_a
        calyx.enable @set_b
      }
    }
  }
}

// -----

// The schedule decides the order, not the text.
// CHECK-LABEL: @held_back
// CHECK:      calyx.seq {
// CHECK-NEXT:   calyx.enable @set_b
// CHECK-NEXT:   calyx.enable @set_a
module attributes {calyx.entrypoint = "held_back"} {
  calyx.component @held_back(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @set_a {
        calyx.assign %a.in = %in : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @set_b {
        calyx.assign %b.in = %in : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @set_a {gaus.release = 3}
        calyx.enable @set_b
      }
    }
  }
}
