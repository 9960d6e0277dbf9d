// library=ecp5 cycle-time=12
module {
  func.func @weigh(%arg0: memref<16xi32>, %arg1: index, %arg2: i32) -> i32 attributes {gaus.bound = 128 : i64, gaus.cost = 128 : i64, gaus.cycles = 3 : i64, gaus.length = 2 : i64} {
    %0 = memref.load %arg0[%arg1] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xi32>
    %1 = arith.muli %0, %arg2 {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
    return {gaus.start = 2 : i64, gaus.start_in_cycle = 10.6449862 : f32} %1 : i32
  }
  func.func @clear(%arg0: memref<16xi32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 16 : i64, gaus.length = 16 : i64} {
    %c0_i32 = arith.constant {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} 0 : i32
    affine.for %arg1 = 0 to 16 {
      affine.store %c0_i32, %arg0[%arg1] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xi32>
    } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 16 : i64, gaus.ii = 1 : i64, gaus.length = 1 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 16 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
  func.func @top(%arg0: memref<16xi32>, %arg1: memref<16xi32>, %arg2: memref<16xi32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.counts_callees, gaus.cycles = 29 : i64, gaus.length = 29 : i64} {
    call @clear(%arg2) {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : (memref<16xi32>) -> ()
    affine.for %arg3 = 0 to 8 {
      %0 = affine.load %arg1[%arg3] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xi32>
      %1 = func.call @weigh(%arg0, %arg3, %0) {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : (memref<16xi32>, index, i32) -> i32
      affine.store %1, %arg2[%arg3 * 2] {gaus.start = 5 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xi32>
    } {gaus.bound = 288 : i64, gaus.cost = 288 : i64, gaus.cycles = 13 : i64, gaus.ii = 1 : i64, gaus.length = 6 : i64, gaus.start = 16 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 29 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
