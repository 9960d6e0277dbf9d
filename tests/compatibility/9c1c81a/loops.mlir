//
module {
  func.func @gcd(%arg0: i32, %arg1: i32) -> i32 attributes {gaus.bound = 64 : i64, gaus.cost = 64 : i64, gaus.length = 1 : i64} {
    %0:2 = scf.while (%arg2 = %arg0, %arg3 = %arg1) : (i32, i32) -> (i32, i32) {
      %1 = arith.cmpi ne, %arg2, %arg3 {gaus.start = 0 : i64} : i32
      scf.condition(%1) {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 0 : i64, gaus.start = 0 : i64} %arg2, %arg3 : i32, i32
    } do {
    ^bb0(%arg2: i32, %arg3: i32):
      %1 = arith.minui %arg2, %arg3 {gaus.start = 0 : i64} : i32
      %2 = arith.maxui %arg2, %arg3 {gaus.start = 0 : i64} : i32
      %3 = arith.subi %2, %1 {gaus.start = 0 : i64} : i32
      scf.yield {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 0 : i64, gaus.start = 0 : i64} %1, %3 : i32, i32
    } attributes {gaus.start = 0 : i64}
    return {gaus.start = 1 : i64} %0#0 : i32
  }
  func.func @find(%arg0: memref<64xi32>, %arg1: i32) -> index attributes {gaus.bound = 32 : i64, gaus.cost = 32 : i64, gaus.length = 1 : i64} {
    %c0 = arith.constant {gaus.start = 0 : i64} 0 : index
    %c1 = arith.constant {gaus.start = 0 : i64} 1 : index
    %0 = scf.while (%arg2 = %c0) : (index) -> index {
      %1 = memref.load %arg0[%arg2] {gaus.start = 0 : i64} : memref<64xi32>
      %2 = arith.cmpi ne, %1, %arg1 {gaus.start = 1 : i64} : i32
      scf.condition(%2) {gaus.start = 1 : i64} %arg2 : index
    } do {
    ^bb0(%arg2: index):
      %1 = arith.addi %arg2, %c1 {gaus.start = 0 : i64} : index
      scf.yield %1 : index
    } attributes {gaus.bound = 64 : i64, gaus.cost = 64 : i64, gaus.ii = 1 : i64, gaus.length = 1 : i64, gaus.pipeline, gaus.start = 0 : i64}
    return {gaus.start = 1 : i64} %0 : index
  }
  func.func @parallel(%arg0: memref<8x6xi32>, %arg1: memref<6x8xi32>, %arg2: memref<16xi32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 49 : i64, gaus.length = 49 : i64} {
    %c0 = arith.constant {gaus.start = 0 : i64} 0 : index
    %c1 = arith.constant {gaus.start = 0 : i64} 1 : index
    %c16 = arith.constant {gaus.start = 0 : i64} 16 : index
    affine.parallel (%arg3, %arg4) = (0, 0) to (8, 6) {
      %0 = affine.load %arg0[%arg3, %arg4] {gaus.start = 0 : i64} : memref<8x6xi32>
      affine.store %0, %arg1[%arg4, %arg3] {gaus.start = 1 : i64} : memref<6x8xi32>
    } {gaus.bound = 96 : i64, gaus.cost = 96 : i64, gaus.cycles = 49 : i64, gaus.ii = 1 : i64, gaus.length = 2 : i64, gaus.start = 0 : i64}
    scf.parallel (%arg3) = (%c0) to (%c16) step (%c1) {
      %0 = memref.load %arg2[%arg3] {gaus.start = 0 : i64} : memref<16xi32>
      %1 = arith.muli %0, %0 {gaus.start = 1 : i64} : i32
      memref.store %1, %arg2[%arg3] {gaus.start = 5 : i64} : memref<16xi32>
      scf.reduce 
    } {gaus.bound = 256 : i64, gaus.cost = 256 : i64, gaus.cycles = 36 : i64, gaus.ii = 2 : i64, gaus.length = 6 : i64, gaus.start = 0 : i64}
    return {gaus.start = 49 : i64}
  }
}
