// cycle-time=2
module {
  func.func @smooth(%arg0: memref<258xi32> {gaus.ports = 1 : i64}, %arg1: memref<256xi32>, %arg2: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 1026 : i64, gaus.length = 1026 : i64} {
    %c0_i32 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 0 : i32
    %0 = affine.for %arg3 = 0 to 256 iter_args(%arg4 = %c0_i32) -> (i32) {
      %1 = affine.load %arg0[%arg3] {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<258xi32>
      %2 = affine.load %arg0[%arg3 + 1] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<258xi32>
      %3 = affine.load %arg0[%arg3 + 2] {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<258xi32>
      %4 = arith.addi %1, %3 {gaus.start = 3 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : i32
      %5 = arith.muli %2, %arg2 {gaus.start = 1 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : i32
      %6 = arith.addi %4, %5 {gaus.start = 4 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %7 = arith.muli %arg4, %arg2 {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %8 = arith.addi %7, %6 {gaus.start = 4 : i64, gaus.start_in_cycle = 8.000000e-01 : f32} : i32
      affine.store %8, %arg1[%arg3] {gaus.start = 5 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<256xi32>
      affine.yield %8 : i32
    } {gaus.bound = 416 : i64, gaus.cost = 416 : i64, gaus.cycles = 1026 : i64, gaus.ii = 4 : i64, gaus.length = 6 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 1026 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
