// 
module {
  func.func @fill(%arg0: memref<16xi32>, %arg1: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 16 : i64, gaus.length = 16 : i64} {
    affine.for %arg2 = 0 to 16 {
      affine.store %arg1, %arg0[%arg2] {gaus.start = 0 : i64} : memref<16xi32>
    } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 16 : i64, gaus.ii = 1 : i64, gaus.length = 1 : i64, gaus.start = 0 : i64, loop_directive = {pipeline = false}}
    return {gaus.start = 16 : i64}
  }
  func.func @cube(%arg0: i32) -> i32 attributes {gaus.bound = 160 : i64, gaus.cost = 160 : i64, gaus.cycles = 6 : i64, gaus.length = 6 : i64} {
    %0 = arith.muli %arg0, %arg0 {gaus.start = 0 : i64} : i32
    %1 = arith.muli %0, %arg0 {gaus.start = 3 : i64} : i32
    return {gaus.start = 6 : i64} %1 : i32
  }
  func.func @top(%arg0: memref<16xi32>, %arg1: memref<4x4xi32>, %arg2: i32, %arg3: index) attributes {dataflow, gaus.bound = 160 : i64, gaus.cost = 160 : i64, gaus.length = 4 : i64, gaus.target_ii = 2 : i64} {
    %c0 = arith.constant {gaus.start = 0 : i64} 0 : index
    %c1 = arith.constant {gaus.start = 0 : i64} 1 : index
    call @fill(%arg0, %arg2) {gaus.start = 0 : i64} : (memref<16xi32>, i32) -> ()
    affine.for %arg4 = 0 to 4 {
      affine.for %arg5 = 0 to 4 {
        %1 = func.call @cube(%arg2) {gaus.start = 0 : i64} : (i32) -> i32
        affine.store %1, %arg1[%arg4, %arg5] {gaus.start = 1 : i64} : memref<4x4xi32>
      } {gaus.bound = 64 : i64, gaus.cost = 64 : i64, gaus.ii = 2 : i64, gaus.length = 2 : i64, gaus.start = 0 : i64}
    } {flatten = true, gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 1 : i64, gaus.start = 1 : i64}
    %0 = scf.while (%arg4 = %c0) : (index) -> index {
      %1 = arith.cmpi slt, %arg4, %arg3 {gaus.start = 0 : i64} : index
      scf.condition(%1) {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 0 : i64, gaus.start = 0 : i64} %arg4 : index
    } do {
    ^bb0(%arg4: index):
      memref.store %arg2, %arg0[%arg4] {gaus.start = 0 : i64} : memref<16xi32>
      %1 = arith.addi %arg4, %c1 {gaus.start = 0 : i64} : index
      scf.yield {gaus.bound = 32 : i64, gaus.cost = 32 : i64, gaus.length = 1 : i64, gaus.start = 1 : i64} %1 : index
    } attributes {gaus.start = 2 : i64, gaus.target_ii = 1 : i64}
    affine.parallel (%arg4) = (0) to (16) {
      affine.store %arg2, %arg0[%arg4] {gaus.start = 0 : i64} : memref<16xi32>
    } {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.length = 1 : i64, gaus.start = 3 : i64}
    return {gaus.start = 4 : i64}
  }
}
