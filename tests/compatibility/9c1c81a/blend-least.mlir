// library=ecp5 cycle-time=least max-latency=2
module {
  hw.module @blend(in %a : i8, in %b : i8, in %alpha : i8, in %offset : i8, out y : i8) attributes {gaus.bound = 80 : i64, gaus.cost = 80 : i64, gaus.cycle_time = 7.080000e+00 : f64, gaus.length = 2 : i64} {
    %c0_i8 = hw.constant 0 : i8 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    %c-1_i8 = hw.constant -1 : i8 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    %0 = comb.sub %c-1_i8, %alpha {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i8
    %1 = comb.concat %c0_i8, %a {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i8, i8
    %2 = comb.concat %c0_i8, %b {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i8, i8
    %3 = comb.concat %c0_i8, %alpha {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i8, i8
    %4 = comb.concat %c0_i8, %0 {gaus.start = 0 : i64, gaus.start_in_cycle = 2.44058537 : f32} : i8, i8
    %5 = comb.concat %c0_i8, %offset {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i8, i8
    %6 = comb.mul %1, %3 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i16
    %7 = comb.mul %2, %4 {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i16
    %8 = comb.add %6, %7 {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i16
    %9 = comb.extract %8 from 8 {gaus.start = 2 : i64, gaus.start_in_cycle = 2.45209765 : f32} : (i16) -> i8
    %10 = comb.concat %c0_i8, %9 {gaus.start = 2 : i64, gaus.start_in_cycle = 2.45209765 : f32} : i8, i8
    %11 = comb.add %10, %5 {gaus.start = 2 : i64, gaus.start_in_cycle = 2.45209765 : f32} : i16
    %12 = comb.extract %11 from 0 {gaus.start = 2 : i64, gaus.start_in_cycle = 4.89268303 : f32} : (i16) -> i8
    %13 = comb.extract %11 from 8 {gaus.start = 2 : i64, gaus.start_in_cycle = 4.89268303 : f32} : (i16) -> i1
    %14 = comb.mux %13, %c-1_i8, %12 {gaus.start = 2 : i64, gaus.start_in_cycle = 4.89268303 : f32} : i8
    hw.output {gaus.start = 2 : i64, gaus.start_in_cycle = 6.72312212 : f32} %14 : i8
  }
}
