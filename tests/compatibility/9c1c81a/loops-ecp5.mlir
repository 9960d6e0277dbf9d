// library=ecp5 cycle-time=12
module {
  func.func @gcd(%arg0: i32, %arg1: i32) -> i32 attributes {gaus.bound = 64 : i64, gaus.cost = 64 : i64, gaus.length = 1 : i64} {
    %0:2 = scf.while (%arg2 = %arg0, %arg3 = %arg1) : (i32, i32) -> (i32, i32) {
      %1 = arith.cmpi ne, %arg2, %arg3 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      scf.condition(%1) {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 0 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 3.67479682 : f32} %arg2, %arg3 : i32, i32
    } do {
    ^bb0(%arg2: i32, %arg3: i32):
      %1 = arith.minui %arg2, %arg3 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %2 = arith.maxui %arg2, %arg3 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      %3 = arith.subi %2, %1 {gaus.start = 0 : i64, gaus.start_in_cycle = 4.37940359 : f32} : i32
      scf.yield {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 0 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 7.32791328 : f32} %1, %3 : i32, i32
    } attributes {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} %0#0 : i32
  }
  func.func @find(%arg0: memref<64xi32>, %arg1: i32) -> index attributes {gaus.bound = 32 : i64, gaus.cost = 32 : i64, gaus.length = 1 : i64} {
    %c0 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 0 : index
    %c1 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 1 : index
    %0 = scf.while (%arg2 = %c0) : (index) -> index {
      %1 = memref.load %arg0[%arg2] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<64xi32>
      %2 = arith.cmpi ne, %1, %arg1 {gaus.start = 1 : i64, gaus.start_in_cycle = 6.11382103 : f32} : i32
      scf.condition(%2) {gaus.start = 1 : i64, gaus.start_in_cycle = 9.78861808 : f32} %arg2 : index
    } do {
    ^bb0(%arg2: index):
      %1 = arith.addi %arg2, %c1 {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : index
      scf.yield %1 : index
    } attributes {gaus.bound = 97 : i64, gaus.cost = 97 : i64, gaus.ii = 2 : i64, gaus.length = 1 : i64, gaus.pipeline, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 1 : i64, gaus.start_in_cycle = 6.11382103 : f32} %0 : index
  }
  func.func @parallel(%arg0: memref<8x6xi32>, %arg1: memref<6x8xi32>, %arg2: memref<16xi32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 50 : i64, gaus.length = 50 : i64} {
    %c0 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 0 : index
    %c1 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 1 : index
    %c16 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 16 : index
    affine.parallel (%arg3, %arg4) = (0, 0) to (8, 6) {
      %0 = affine.load %arg0[%arg3, %arg4] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<8x6xi32>
      affine.store %0, %arg1[%arg4, %arg3] {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<6x8xi32>
    } {gaus.bound = 192 : i64, gaus.cost = 192 : i64, gaus.cycles = 50 : i64, gaus.ii = 1 : i64, gaus.length = 3 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    scf.parallel (%arg3) = (%c0) to (%c16) step (%c1) {
      %0 = memref.load %arg2[%arg3] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xi32>
      %1 = arith.muli %0, %0 {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      memref.store %1, %arg2[%arg3] {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xi32>
      scf.reduce 
    } {gaus.bound = 192 : i64, gaus.cost = 192 : i64, gaus.cycles = 19 : i64, gaus.ii = 1 : i64, gaus.length = 4 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 50 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
