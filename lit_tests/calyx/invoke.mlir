// RUN: gaus-opt %s --gaus-schedule | filecheck %s
// RUN: gaus-opt %s --gaus-schedule | gaus-opt --gaus-apply | filecheck %s --check-prefix=APPLIED

// CIRCT prints an invoke without attributes. The schedule is still good after a trip through text.
// CHECK-LABEL: calyx.component @main
// CHECK:      calyx.invoke @f
// CHECK-NEXT: calyx.enable @keep_result {gaus.start = 7 : i64}
// CHECK-NEXT: calyx.enable @unrelated {gaus.start = 0 : i64}

// APPLIED-LABEL: calyx.component @main
// APPLIED:      calyx.par {
// APPLIED-NEXT:   calyx.invoke @f
// APPLIED-NEXT:   calyx.enable @unrelated
// APPLIED-NEXT: }
// APPLIED-NEXT: calyx.enable @keep_result
module attributes {calyx.entrypoint = "main"} {
  calyx.component @identity(%in: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%out: i32, %done: i1 {done}) {
    %true = hw.constant true
    %r.in, %r.write_en, %r.clk, %r.reset, %r.out, %r.done = calyx.register @r : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.assign %out = %r.out : i32
      calyx.group @keep {
        calyx.assign %r.in = %in : i32
        calyx.assign %r.write_en = %true : i1
        calyx.group_done %r.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.enable @keep
      }
    }
  }
  calyx.component @main(%clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %c5 = hw.constant 5 : i32
    %f.in, %f.clk, %f.reset, %f.go, %f.out, %f.done = calyx.instance @f of @identity {gaus.latency = 7} : i32, i1, i1, i1, i32, i1
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @keep_result {
        calyx.assign %a.in = %f.out : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @unrelated {
        calyx.assign %b.in = %c5 : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.invoke @f[r = a](%f.in = %c5) -> (i32)
        calyx.enable @keep_result
        calyx.enable @unrelated
      }
    }
  }
}
