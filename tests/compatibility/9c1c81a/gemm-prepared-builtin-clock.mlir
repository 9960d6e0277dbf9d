// cycle-time=2
#set = affine_set<(d0) : (d0 == 0)>
module {
  func.func @gemm(%arg0: memref<16x16xf32>, %arg1: memref<16x16xf32>, %arg2: memref<16x16xf32> {gaus.ports = 2 : i64}, %arg3: f32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 4105 : i64, gaus.length = 4105 : i64} {
    affine.for %arg4 = 0 to 16 {
      affine.for %arg5 = 0 to 16 {
        affine.for %arg6 = 0 to 16 {
          %0 = affine.load %arg2[%arg4, %arg6] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16x16xf32>
          %1 = affine.if #set(%arg5) -> f32 {
            %6 = arith.mulf %0, %arg3 {gaus.start = 1 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
            affine.yield %6 : f32
          } else {
            affine.yield %0 : f32
          } {gaus.start = 4 : i64, gaus.start_in_cycle = 2.000000e-01 : f32}
          %2 = affine.load %arg0[%arg4, %arg5] {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16x16xf32>
          %3 = affine.load %arg1[%arg5, %arg6] {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16x16xf32>
          %4 = arith.mulf %2, %3 {gaus.start = 2 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
          %5 = arith.addf %1, %4 {gaus.start = 5 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : f32
          affine.store %5, %arg2[%arg4, %arg6] {gaus.start = 9 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : memref<16x16xf32>
        } {gaus.bound = 608 : i64, gaus.cost = 608 : i64, gaus.ii = 1 : i64, gaus.length = 10 : i64}
      }
    } {gaus.cycles = 4105 : i64, gaus.flatten, gaus.flattened, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 4105 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
