// library=ecp5 cycle-time=12
module {
  func.func @produce(%arg0: memref<32xi32>, %arg1: memref<i32> {gaus.stream = 4 : i64}) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 35 : i64, gaus.length = 35 : i64} {
    affine.for %arg2 = 0 to 32 {
      %0 = affine.load %arg0[%arg2] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<32xi32>
      %1 = arith.muli %0, %0 {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
      affine.store %1, %arg1[] {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<i32>
    } {gaus.bound = 96 : i64, gaus.cost = 96 : i64, gaus.cycles = 35 : i64, gaus.ii = 1 : i64, gaus.length = 4 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 35 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
  func.func @consume(%arg0: memref<i32> {gaus.stream = 4 : i64}, %arg1: memref<16xi32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 34 : i64, gaus.length = 34 : i64} {
    affine.for %arg2 = 0 to 16 {
      %0 = affine.load %arg0[] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<i32>
      %1 = affine.load %arg0[] {gaus.start = 1 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<i32>
      %2 = arith.addi %0, %1 {gaus.start = 2 : i64, gaus.start_in_cycle = 6.11382103 : f32} : i32
      affine.store %2, %arg1[%arg2] {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<16xi32>
    } {gaus.bound = 224 : i64, gaus.cost = 224 : i64, gaus.cycles = 34 : i64, gaus.ii = 2 : i64, gaus.length = 4 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 34 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
  func.func @top(%arg0: memref<32xi32>, %arg1: memref<16xi32>) attributes {gaus.bound = 35 : i64, gaus.concurrent, gaus.cost = 35 : i64, gaus.counts_callees, gaus.cycles = 38 : i64, gaus.dataflow, gaus.interval = 35 : i64, gaus.length = 35 : i64} {
    %alloc = memref.alloc() {gaus.least_depth = 2 : i64, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32, gaus.stream = 4 : i64} : memref<i32>
    call @produce(%arg0, %alloc) {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : (memref<32xi32>, memref<i32>) -> ()
    call @consume(%alloc, %arg1) {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : (memref<i32>, memref<16xi32>) -> ()
    return {gaus.start = 35 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
