// 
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
        calyx.enable @keep {gaus.start = 0 : i64}
      } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 1 : i64}
    }
  }
  calyx.component @main(%clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%done: i1 {done}) {
    %true = hw.constant true
    %c5_i32 = hw.constant 5 : i32
    %f.in, %f.clk, %f.reset, %f.go, %f.out, %f.done = calyx.instance @f of @identity : i32, i1, i1, i1, i32, i1
    %a.in, %a.write_en, %a.clk, %a.reset, %a.out, %a.done = calyx.register @a : i32, i1, i1, i1, i32, i1
    %b.in, %b.write_en, %b.clk, %b.reset, %b.out, %b.done = calyx.register @b : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.group @keep_result {
        calyx.assign %a.in = %f.out : i32
        calyx.assign %a.write_en = %true : i1
        calyx.group_done %a.done : i1
      }
      calyx.group @unrelated {
        calyx.assign %b.in = %c5_i32 : i32
        calyx.assign %b.write_en = %true : i1
        calyx.group_done %b.done : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.invoke @f[r = a](%f.in = %c5_i32) -> (i32)
        calyx.enable @keep_result {gaus.start = 1 : i64}
        calyx.enable @unrelated {gaus.start = 0 : i64}
      } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 2 : i64}
    }
  }
}
