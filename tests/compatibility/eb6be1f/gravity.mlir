// library=library.toml cycle-time=2
module {
  func.func @gravity(%arg0: memref<1024xf32>, %arg1: memref<1024xf32>, %arg2: memref<1024xf32>, %arg3: memref<1024xf32>, %arg4: memref<1024xf32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 3111 : i64, gaus.length = 3111 : i64} {
    affine.for %arg5 = 0 to 1024 {
      %0 = affine.load %arg0[%arg5] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<1024xf32>
      %1 = affine.load %arg1[%arg5] {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<1024xf32>
      %2 = arith.mulf %0, %0 {gaus.start = 1 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
      %3 = arith.mulf %1, %1 {gaus.start = 3 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
      %4 = arith.addf %2, %3 {gaus.start = 5 : i64, gaus.start_in_cycle = 3.000000e-01 : f32} : f32
      %5 = math.sqrt %4 {gaus.start = 9 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : f32
      %6 = arith.mulf %4, %5 {gaus.start = 24 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : f32
      %7 = affine.load %arg2[%arg5] {gaus.start = 25 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<1024xf32>
      %8 = arith.divf %7, %6 {gaus.start = 26 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
      %9 = arith.mulf %8, %0 {gaus.start = 35 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : f32
      %10 = arith.mulf %8, %1 {gaus.start = 35 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : f32
      %11 = affine.load %arg3[%arg5] {gaus.start = 36 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<1024xf32>
      %12 = affine.load %arg4[%arg5] {gaus.start = 36 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<1024xf32>
      %13 = arith.subf %11, %9 {gaus.start = 37 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
      %14 = arith.subf %12, %10 {gaus.start = 37 : i64, gaus.start_in_cycle = 5.000000e-01 : f32} : f32
      affine.store %13, %arg3[%arg5] {gaus.start = 41 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : memref<1024xf32>
      affine.store %14, %arg4[%arg5] {gaus.start = 41 : i64, gaus.start_in_cycle = 2.000000e-01 : f32} : memref<1024xf32>
    } {gaus.bound = 3792 : i64, gaus.cost = 3792 : i64, gaus.cycles = 3111 : i64, gaus.ii = 3 : i64, gaus.length = 42 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 3111 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
