//
module attributes {calyx.entrypoint = "main"} {
  calyx.component @main(%in0: i32, %in1: i32, %in2: i32, %clk: i1 {clk}, %reset: i1 {reset}, %go: i1 {go}) -> (%out0: i32, %out1: i32, %done: i1 {done}) {
    %c0_i32 = hw.constant 0 : i32
    %c1_i32 = hw.constant 1 : i32
    %true = hw.constant true
    %std_add_2.left, %std_add_2.right, %std_add_2.out = calyx.std_add @std_add_2 : i32, i32, i32
    %std_add_1.left, %std_add_1.right, %std_add_1.out = calyx.std_add @std_add_1 : i32, i32, i32
    %std_add_0.left, %std_add_0.right, %std_add_0.out = calyx.std_add @std_add_0 : i32, i32, i32
    %muli_1_reg.in, %muli_1_reg.write_en, %muli_1_reg.clk, %muli_1_reg.reset, %muli_1_reg.out, %muli_1_reg.done = calyx.register @muli_1_reg : i32, i1, i1, i1, i32, i1
    %std_mult_pipe_1.clk, %std_mult_pipe_1.reset, %std_mult_pipe_1.go, %std_mult_pipe_1.left, %std_mult_pipe_1.right, %std_mult_pipe_1.out, %std_mult_pipe_1.done = calyx.std_mult_pipe @std_mult_pipe_1 : i1, i1, i1, i32, i32, i32, i1
    %muli_0_reg.in, %muli_0_reg.write_en, %muli_0_reg.clk, %muli_0_reg.reset, %muli_0_reg.out, %muli_0_reg.done = calyx.register @muli_0_reg : i32, i1, i1, i1, i32, i1
    %std_mult_pipe_0.clk, %std_mult_pipe_0.reset, %std_mult_pipe_0.go, %std_mult_pipe_0.left, %std_mult_pipe_0.right, %std_mult_pipe_0.out, %std_mult_pipe_0.done = calyx.std_mult_pipe @std_mult_pipe_0 : i1, i1, i1, i32, i32, i32, i1
    %std_lt_0.left, %std_lt_0.right, %std_lt_0.out = calyx.std_lt @std_lt_0 : i32, i32, i1
    %while_0_arg2_reg.in, %while_0_arg2_reg.write_en, %while_0_arg2_reg.clk, %while_0_arg2_reg.reset, %while_0_arg2_reg.out, %while_0_arg2_reg.done = calyx.register @while_0_arg2_reg : i32, i1, i1, i1, i32, i1
    %while_0_arg1_reg.in, %while_0_arg1_reg.write_en, %while_0_arg1_reg.clk, %while_0_arg1_reg.reset, %while_0_arg1_reg.out, %while_0_arg1_reg.done = calyx.register @while_0_arg1_reg : i32, i1, i1, i1, i32, i1
    %while_0_arg0_reg.in, %while_0_arg0_reg.write_en, %while_0_arg0_reg.clk, %while_0_arg0_reg.reset, %while_0_arg0_reg.out, %while_0_arg0_reg.done = calyx.register @while_0_arg0_reg : i32, i1, i1, i1, i32, i1
    %ret_arg1_reg.in, %ret_arg1_reg.write_en, %ret_arg1_reg.clk, %ret_arg1_reg.reset, %ret_arg1_reg.out, %ret_arg1_reg.done = calyx.register @ret_arg1_reg : i32, i1, i1, i1, i32, i1
    %ret_arg0_reg.in, %ret_arg0_reg.write_en, %ret_arg0_reg.clk, %ret_arg0_reg.reset, %ret_arg0_reg.out, %ret_arg0_reg.done = calyx.register @ret_arg0_reg : i32, i1, i1, i1, i32, i1
    calyx.wires {
      calyx.assign %out1 = %ret_arg1_reg.out : i32
      calyx.assign %out0 = %ret_arg0_reg.out : i32
      calyx.group @assign_while_0_init_0 {
        calyx.assign %while_0_arg0_reg.in = %c0_i32 : i32
        calyx.assign %while_0_arg0_reg.write_en = %true : i1
        calyx.group_done %while_0_arg0_reg.done : i1
      }
      calyx.group @assign_while_0_init_1 {
        calyx.assign %while_0_arg1_reg.in = %c0_i32 : i32
        calyx.assign %while_0_arg1_reg.write_en = %true : i1
        calyx.group_done %while_0_arg1_reg.done : i1
      }
      calyx.group @assign_while_0_init_2 {
        calyx.assign %while_0_arg2_reg.in = %c0_i32 : i32
        calyx.assign %while_0_arg2_reg.write_en = %true : i1
        calyx.group_done %while_0_arg2_reg.done : i1
      }
      calyx.comb_group @bb0_0 {
        calyx.assign %std_lt_0.left = %while_0_arg0_reg.out : i32
        calyx.assign %std_lt_0.right = %in2 : i32
      }
      calyx.group @bb0_1 {
        calyx.assign %std_mult_pipe_0.left = %while_0_arg1_reg.out : i32
        calyx.assign %std_mult_pipe_0.right = %in0 : i32
        calyx.assign %muli_0_reg.in = %std_mult_pipe_0.out : i32
        calyx.assign %muli_0_reg.write_en = %std_mult_pipe_0.done : i1
        %0 = comb.xor %std_mult_pipe_0.done, %true : i1
        calyx.assign %std_mult_pipe_0.go = %0 ? %true : i1
        calyx.group_done %muli_0_reg.done : i1
      }
      calyx.group @bb0_2 {
        calyx.assign %std_mult_pipe_1.left = %while_0_arg2_reg.out : i32
        calyx.assign %std_mult_pipe_1.right = %in1 : i32
        calyx.assign %muli_1_reg.in = %std_mult_pipe_1.out : i32
        calyx.assign %muli_1_reg.write_en = %std_mult_pipe_1.done : i1
        %0 = comb.xor %std_mult_pipe_1.done, %true : i1
        calyx.assign %std_mult_pipe_1.go = %0 ? %true : i1
        calyx.group_done %muli_1_reg.done : i1
      }
      calyx.group @assign_while_0_latch {
        calyx.assign %while_0_arg0_reg.in = %std_add_2.out : i32
        calyx.assign %while_0_arg0_reg.write_en = %true : i1
        calyx.assign %while_0_arg1_reg.in = %std_add_0.out : i32
        calyx.assign %while_0_arg1_reg.write_en = %true : i1
        calyx.assign %while_0_arg2_reg.in = %std_add_1.out : i32
        calyx.assign %while_0_arg2_reg.write_en = %true : i1
        calyx.assign %std_add_2.left = %while_0_arg0_reg.out : i32
        calyx.assign %std_add_2.right = %c1_i32 : i32
        calyx.assign %std_add_0.left = %muli_0_reg.out : i32
        calyx.assign %std_add_0.right = %while_0_arg0_reg.out : i32
        calyx.assign %std_add_1.left = %muli_1_reg.out : i32
        calyx.assign %std_add_1.right = %while_0_arg0_reg.out : i32
        %0 = comb.and %while_0_arg2_reg.done, %while_0_arg1_reg.done, %while_0_arg0_reg.done : i1
        calyx.group_done %0 ? %true : i1
      }
      calyx.group @ret_assign_0 {
        calyx.assign %ret_arg0_reg.in = %while_0_arg1_reg.out : i32
        calyx.assign %ret_arg0_reg.write_en = %true : i1
        calyx.assign %ret_arg1_reg.in = %while_0_arg2_reg.out : i32
        calyx.assign %ret_arg1_reg.write_en = %true : i1
        %0 = comb.and %ret_arg1_reg.done, %ret_arg0_reg.done : i1
        calyx.group_done %0 ? %true : i1
      }
    }
    calyx.control {
      calyx.seq {
        calyx.seq {
          calyx.par {
            calyx.enable @assign_while_0_init_0
            calyx.enable @assign_while_0_init_1
            calyx.enable @assign_while_0_init_2
          } {gaus.start = 0 : i64}
          calyx.while %std_lt_0.out with @bb0_0 {
            calyx.seq {
              calyx.seq {
                calyx.enable @bb0_1 {gaus.start = 0 : i64}
                calyx.enable @bb0_2 {gaus.start = 0 : i64}
              } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 4 : i64, gaus.start = 0 : i64}
              calyx.enable @assign_while_0_latch {gaus.start = 4 : i64}
            } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 5 : i64}
          } {gaus.start = 1 : i64}
          calyx.enable @ret_assign_0 {gaus.start = 6 : i64}
        } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 7 : i64, gaus.start = 0 : i64}
      } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 7 : i64}
    }
  } {toplevel}
}
