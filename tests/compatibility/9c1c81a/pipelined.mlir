// units=multiplier:2
module {
  func.func @cubic(%arg0: i32, %arg1: i32, %arg2: i32) -> i32 attributes {gaus.bound = 576 : i64, gaus.cost = 576 : i64, gaus.cycles = 9 : i64, gaus.ii = 2 : i64, gaus.length = 9 : i64, gaus.target_ii = 2 : i64} {
    %0 = arith.muli %arg0, %arg1 {gaus.start = 0 : i64} : i32
    %1 = arith.addi %0, %arg2 {gaus.start = 3 : i64} : i32
    %2 = arith.muli %1, %arg0 {gaus.start = 3 : i64} : i32
    %3 = arith.addi %2, %arg1 {gaus.start = 6 : i64} : i32
    %4 = arith.muli %3, %arg0 {gaus.start = 6 : i64} : i32
    return {gaus.start = 9 : i64} %4 : i32
  }
}
