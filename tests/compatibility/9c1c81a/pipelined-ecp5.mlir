// library=ecp5 cycle-time=12
module {
  func.func @cubic(%arg0: i32, %arg1: i32, %arg2: i32) -> i32 attributes {gaus.bound = 384 : i64, gaus.cost = 384 : i64, gaus.cycles = 5 : i64, gaus.ii = 2 : i64, gaus.length = 4 : i64, gaus.target_ii = 2 : i64} {
    %0 = arith.muli %arg0, %arg1 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
    %1 = arith.addi %0, %arg2 {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
    %2 = arith.muli %1, %arg0 {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
    %3 = arith.addi %2, %arg1 {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
    %4 = arith.muli %3, %arg0 {gaus.start = 4 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
    return {gaus.start = 4 : i64, gaus.start_in_cycle = 10.6449862 : f32} %4 : i32
  }
}
