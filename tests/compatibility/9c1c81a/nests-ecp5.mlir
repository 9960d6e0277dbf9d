// library=ecp5 cycle-time=12
#map = affine_map<(d0) -> (d0 + 1)>
#set = affine_set<(d0, d1) : (d0 - d1 - 1 >= 0)>
module {
  func.func @wavefront(%arg0: memref<12x10xi32> {gaus.ports = 2 : i64}) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 102 : i64, gaus.length = 102 : i64} {
    affine.for %arg1 = 1 to 12 {
      affine.for %arg2 = 0 to 9 {
        %0 = affine.load %arg0[%arg1 - 1, %arg2 + 1] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<12x10xi32>
        %1 = arith.muli %0, %0 {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : i32
        affine.store %1, %arg0[%arg1, %arg2] {gaus.start = 3 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<12x10xi32>
      } {gaus.bound = 192 : i64, gaus.cost = 192 : i64, gaus.ii = 1 : i64, gaus.length = 4 : i64}
    } {gaus.cycles = 102 : i64, gaus.flatten, gaus.flattened, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 102 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
  func.func @triangle(%arg0: memref<10x10xi32>, %arg1: memref<10x10xi32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 57 : i64, gaus.length = 57 : i64} {
    affine.for %arg2 = 0 to 10 {
      affine.for %arg3 = 0 to #map(%arg2) {
        %0 = affine.load %arg0[%arg3, %arg2] {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<10x10xi32>
        affine.if #set(%arg2, %arg3) {
          affine.store %0, %arg1[%arg2, %arg3] {gaus.start = 2 : i64, gaus.start_in_cycle = 0.000000e+00 : f32} : memref<10x10xi32>
        } {gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
      } {gaus.bound = 128 : i64, gaus.cost = 128 : i64, gaus.ii = 1 : i64, gaus.length = 3 : i64}
    } {gaus.cycles = 57 : i64, gaus.flatten, gaus.flattened, gaus.start = 0 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
    return {gaus.start = 57 : i64, gaus.start_in_cycle = 0.000000e+00 : f32}
  }
}
