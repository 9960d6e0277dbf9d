//
module {
  func.func @write(%arg0: memref<i32>, %arg1: memref<i32>, %arg2: i32, %arg3: i32) attributes {gaus.bound = 256 : i64, gaus.cost = 256 : i64, gaus.cycles = 7 : i64, gaus.length = 7 : i64} {
    memref.store %arg2, %arg0[] {gaus.name = "address", gaus.start = 3 : i64} : memref<i32>
    %0 = arith.muli %arg3, %arg3 {gaus.start = 0 : i64} : i32
    %1 = arith.muli %0, %arg3 {gaus.start = 3 : i64} : i32
    memref.store %1, %arg1[] {gaus.after = {max = 3 : i64, min = 2 : i64, op = "address"}, gaus.deadline = 8 : i64, gaus.start = 6 : i64} : memref<i32>
    return {gaus.start = 7 : i64}
  }
  func.func @dot(%arg0: i32, %arg1: i32, %arg2: i32, %arg3: i32) -> i32 attributes {gaus.bound = 909 : i64, gaus.cost = 909 : i64, gaus.cycles = 5 : i64, gaus.length = 4 : i64, gaus.options = "objective=resources max-latency=4"} {
    %0 = arith.muli %arg0, %arg1 {gaus.start = 0 : i64} : i32
    %1 = arith.muli %arg2, %arg3 {gaus.start = 1 : i64} : i32
    %2 = arith.addi %0, %1 {gaus.start = 4 : i64} : i32
    return {gaus.start = 4 : i64} %2 : i32
  }
}
