// pool=multiplier:7
module {
  func.func @horner(%arg0: memref<256xi32>, %arg1: memref<256xi32>, %arg2: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 1046 : i64, gaus.length = 1046 : i64, gaus.units = {multiplier = 2 : i64}} {
    affine.for %arg3 = 0 to 256 {
      %0 = affine.load %arg0[%arg3] {gaus.start = 0 : i64} : memref<256xi32>
      %1 = arith.muli %arg2, %0 {gaus.start = 1 : i64} : i32
      %2 = arith.addi %1, %arg2 {gaus.start = 4 : i64} : i32
      %3 = arith.muli %2, %0 {gaus.start = 4 : i64} : i32
      %4 = arith.addi %3, %arg2 {gaus.start = 7 : i64} : i32
      %5 = arith.muli %4, %0 {gaus.start = 7 : i64} : i32
      %6 = arith.addi %5, %arg2 {gaus.start = 10 : i64} : i32
      %7 = arith.muli %6, %0 {gaus.start = 10 : i64} : i32
      %8 = arith.addi %7, %arg2 {gaus.start = 13 : i64} : i32
      %9 = arith.muli %8, %0 {gaus.start = 13 : i64} : i32
      %10 = arith.addi %9, %arg2 {gaus.start = 16 : i64} : i32
      %11 = arith.muli %10, %0 {gaus.start = 16 : i64} : i32
      %12 = arith.addi %11, %arg2 {gaus.start = 19 : i64} : i32
      %13 = arith.muli %12, %0 {gaus.start = 19 : i64} : i32
      %14 = arith.addi %13, %arg2 {gaus.start = 22 : i64} : i32
      %15 = arith.muli %14, %0 {gaus.start = 22 : i64} : i32
      affine.store %15, %arg1[%arg3] {gaus.start = 25 : i64} : memref<256xi32>
    } {gaus.bound = 1760 : i64, gaus.cost = 1760 : i64, gaus.cycles = 1046 : i64, gaus.ii = 4 : i64, gaus.length = 26 : i64, gaus.start = 0 : i64}
    return {gaus.start = 1046 : i64}
  }
  func.func @rotate(%arg0: memref<256xi32>, %arg1: memref<256xi32>, %arg2: memref<256xi32>, %arg3: memref<256xi32>, %arg4: i32, %arg5: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 260 : i64, gaus.length = 260 : i64, gaus.units = {multiplier = 4 : i64}} {
    affine.for %arg6 = 0 to 256 {
      %0 = affine.load %arg0[%arg6] {gaus.start = 0 : i64} : memref<256xi32>
      %1 = affine.load %arg1[%arg6] {gaus.start = 0 : i64} : memref<256xi32>
      %2 = arith.muli %0, %arg4 {gaus.start = 1 : i64} : i32
      %3 = arith.muli %1, %arg5 {gaus.start = 1 : i64} : i32
      %4 = arith.muli %0, %arg5 {gaus.start = 1 : i64} : i32
      %5 = arith.muli %1, %arg4 {gaus.start = 1 : i64} : i32
      %6 = arith.subi %2, %3 {gaus.start = 4 : i64} : i32
      %7 = arith.addi %4, %5 {gaus.start = 4 : i64} : i32
      affine.store %6, %arg2[%arg6] {gaus.start = 4 : i64} : memref<256xi32>
      affine.store %7, %arg3[%arg6] {gaus.start = 4 : i64} : memref<256xi32>
    } {gaus.bound = 320 : i64, gaus.cost = 320 : i64, gaus.cycles = 260 : i64, gaus.ii = 1 : i64, gaus.length = 5 : i64, gaus.start = 0 : i64}
    return {gaus.start = 260 : i64}
  }
  func.func @scale(%arg0: memref<256xi32>, %arg1: memref<256xi32>, %arg2: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 260 : i64, gaus.length = 260 : i64, gaus.units = {multiplier = 1 : i64}} {
    affine.for %arg3 = 0 to 256 {
      %0 = affine.load %arg0[%arg3] {gaus.start = 0 : i64} : memref<256xi32>
      %1 = arith.muli %0, %arg2 {gaus.start = 1 : i64} : i32
      affine.store %1, %arg1[%arg3] {gaus.start = 4 : i64} : memref<256xi32>
    } {gaus.bound = 192 : i64, gaus.cost = 192 : i64, gaus.cycles = 260 : i64, gaus.ii = 1 : i64, gaus.length = 5 : i64, gaus.start = 0 : i64}
    return {gaus.start = 260 : i64}
  }
}
