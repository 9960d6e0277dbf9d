// library=ecp5 cycle-time=12
module {
  func.func @functions(%arg0: memref<16xf32>, %arg1: memref<16xf32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 59 : i64, gaus.length = 59 : i64} {
    affine.for %arg2 = 0 to 16 {
      %0 = affine.load %arg0[%arg2] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xf32>
      %1 = math.exp %0 {gaus.start = 1 : i64, gaus.start_in_cycle = 6.11382103 : f32} : f32
      %2 = math.floor %1 {gaus.start = 21 : i64, gaus.start_in_cycle = 0.216802165 : f32} : f32
      %3 = math.fma %1, %2, %0 {gaus.start = 23 : i64, gaus.start_in_cycle = 0.216802165 : f32} : f32
      %4 = math.sqrt %3 {gaus.start = 30 : i64, gaus.start_in_cycle = 0.216802165 : f32} : f32
      affine.store %4, %arg1[%arg2] {gaus.start = 43 : i64, gaus.start_in_cycle = 1.72357726 : f32} : memref<16xf32>
    } {gaus.bound = 2304 : i64, gaus.cost = 2304 : i64, gaus.cycles = 59 : i64, gaus.ii = 1 : i64, gaus.length = 44 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 59 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
