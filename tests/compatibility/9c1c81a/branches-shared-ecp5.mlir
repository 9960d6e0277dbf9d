// exclusive=true units=multiplier:1 library=ecp5 cycle-time=15
module {
  func.func @choose(%arg0: memref<32xi32>, %arg1: memref<16xi32>, %arg2: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 19 : i64, gaus.length = 19 : i64} {
    affine.for %arg3 = 0 to 16 {
      %0 = arith.index_cast %arg3 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : index to i32
      %1 = arith.cmpi slt, %0, %arg2 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %2 = scf.if %1 -> (i32) {
        %3 = affine.load %arg0[%arg3] {gaus.shares = 0 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 3.61407256 : f32} : memref<32xi32>
        %4 = arith.muli %3, %arg2 {gaus.shares = 1 : i64, gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
        scf.yield %4 : i32
      } else {
        %3 = affine.load %arg0[%arg3 + 16] {gaus.shares = 0 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 3.61407256 : f32} : memref<32xi32>
        %4 = arith.muli %3, %0 {gaus.shares = 1 : i64, gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
        scf.yield %4 : i32
      } {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
      affine.store %2, %arg1[%arg3] {gaus.start = 3 : i64, gaus.start_in_cycle = 1.6950959 : f32} : memref<16xi32>
    } {gaus.bound = 355 : i64, gaus.cost = 355 : i64, gaus.cycles = 19 : i64, gaus.ii = 1 : i64, gaus.length = 4 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 19 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
