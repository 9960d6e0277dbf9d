// cycle-time=2
module {
  func.func @gemm(%arg0: memref<16x16xf32>, %arg1: memref<16x16xf32>, %arg2: memref<16x16xf32> {gaus.ports = 2 : i64}, %arg3: f32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 26624 : i64, gaus.length = 26624 : i64} {
    affine.for %arg4 = 0 to 16 {
      affine.for %arg5 = 0 to 16 {
        %0 = affine.load %arg2[%arg4, %arg5] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16x16xf32>
        %1 = arith.mulf %0, %arg3 {gaus.start = 1 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
        affine.store %1, %arg2[%arg4, %arg5] {gaus.start = 4 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : memref<16x16xf32>
        affine.for %arg6 = 0 to 16 {
          %2 = affine.load %arg0[%arg4, %arg6] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16x16xf32>
          %3 = affine.load %arg1[%arg6, %arg5] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16x16xf32>
          %4 = affine.load %arg2[%arg4, %arg5] {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16x16xf32>
          %5 = arith.mulf %2, %3 {gaus.start = 1 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
          %6 = arith.addf %4, %5 {gaus.start = 4 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
          affine.store %6, %arg2[%arg4, %arg5] {gaus.start = 8 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : memref<16x16xf32>
        } {gaus.bound = 160 : i64, gaus.cost = 160 : i64, gaus.cycles = 99 : i64, gaus.ii = 6 : i64, gaus.length = 9 : i64, gaus.start = 5 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
      } {gaus.bound = 224 : i64, gaus.cost = 224 : i64, gaus.cycles = 1664 : i64, gaus.length = 104 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 26624 : i64, gaus.length = 1664 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 26624 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
