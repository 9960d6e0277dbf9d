// library=ecp5 cycle-time=12
module {
  func.func @smooth(%arg0: memref<258xi32> {gaus.ports = 1 : i64}, %arg1: memref<256xi32>, %arg2: i32) attributes {gaus.bound = 256 : i64, gaus.cost = 256 : i64, gaus.cycles = 517 : i64, gaus.length = 517 : i64} {
    %c0_i32 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 0 : i32
    %0 = affine.load %arg0[0] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<258xi32>
    %1 = affine.load %arg0[1] {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<258xi32>
    %2:3 = affine.for %arg3 = 0 to 256 iter_args(%arg4 = %c0_i32, %arg5 = %0, %arg6 = %1) -> (i32, i32, i32) {
      %3 = affine.load %arg0[%arg3 + 2] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<258xi32>
      %4 = arith.addi %arg5, %3 {gaus.start = 1 : i64, gaus.start_in_cycle = 6.11382103 : f32} : i32
      %5 = arith.muli %arg6, %arg2 {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %6 = arith.addi %4, %5 {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %7 = arith.muli %arg4, %arg2 {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %8 = arith.addi %7, %6 {gaus.start = 2 : i64, gaus.start_in_cycle = 2.94850945 : f32} : i32
      affine.store %8, %arg1[%arg3] {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<256xi32>
      affine.yield %8, %arg6, %3 : i32, i32, i32
    } {gaus.bound = 384 : i64, gaus.cost = 384 : i64, gaus.cycles = 514 : i64, gaus.ii = 2 : i64, gaus.length = 4 : i64, gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 517 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
