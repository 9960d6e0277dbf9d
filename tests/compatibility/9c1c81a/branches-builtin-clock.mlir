// cycle-time=2
module {
  func.func @choose(%arg0: memref<32xi32>, %arg1: memref<16xi32>, %arg2: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 36 : i64, gaus.length = 36 : i64} {
    affine.for %arg3 = 0 to 16 {
      %0 = arith.index_cast %arg3 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : index to i32
      %1 = arith.cmpi slt, %0, %arg2 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %2 = scf.if %1 -> (i32) {
        %3 = affine.load %arg0[%arg3] {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<32xi32>
        %4 = arith.muli %3, %arg2 {gaus.start = 2 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : i32
        scf.yield %4 : i32
      } else {
        %3 = affine.load %arg0[%arg3 + 16] {gaus.start = 0 : i64, gaus.start_in_cycle = 6.000000e-01 : f32} : memref<32xi32>
        %4 = arith.muli %3, %0 {gaus.start = 1 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : i32
        scf.yield %4 : i32
      } {gaus.start = 5 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
      affine.store %2, %arg1[%arg3] {gaus.start = 5 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : memref<16xi32>
    } {gaus.bound = 357 : i64, gaus.cost = 357 : i64, gaus.cycles = 36 : i64, gaus.ii = 2 : i64, gaus.length = 6 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 36 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
