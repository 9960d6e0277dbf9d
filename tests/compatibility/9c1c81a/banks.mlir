//
module {
  func.func @cyclic(%arg0: memref<66xi32> {gaus.partition = [{dim = 0 : i64, factor = 4 : i64, kind = "cyclic"}]}, %arg1: memref<64xi32>) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 65 : i64, gaus.length = 65 : i64} {
    affine.for %arg2 = 0 to 64 {
      %0 = affine.load %arg0[%arg2] {gaus.start = 0 : i64} : memref<66xi32>
      %1 = affine.load %arg0[%arg2 + 1] {gaus.start = 0 : i64} : memref<66xi32>
      %2 = affine.load %arg0[%arg2 + 2] {gaus.start = 0 : i64} : memref<66xi32>
      %3 = arith.addi %0, %1 {gaus.start = 1 : i64} : i32
      %4 = arith.addi %3, %2 {gaus.start = 1 : i64} : i32
      affine.store %4, %arg1[%arg2] {gaus.start = 1 : i64} : memref<64xi32>
    } {gaus.bound = 128 : i64, gaus.cost = 128 : i64, gaus.cycles = 65 : i64, gaus.ii = 1 : i64, gaus.length = 2 : i64, gaus.start = 0 : i64}
    return {gaus.start = 65 : i64}
  }
  func.func @block(%arg0: memref<48xi32> {gaus.partition = [{dim = 0 : i64, factor = 2 : i64, kind = "block"}]}, %arg1: memref<4x24xi32> {gaus.partition = [{dim = 0 : i64, kind = "complete"}]}) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 28 : i64, gaus.length = 28 : i64} {
    affine.for %arg2 = 0 to 24 {
      %0 = affine.load %arg0[%arg2] {gaus.start = 0 : i64} : memref<48xi32>
      %1 = affine.load %arg0[%arg2 + 24] {gaus.start = 0 : i64} : memref<48xi32>
      %2 = arith.muli %0, %1 {gaus.start = 1 : i64} : i32
      affine.store %2, %arg1[0, %arg2] {gaus.start = 4 : i64} : memref<4x24xi32>
      affine.store %0, %arg1[3, %arg2] {gaus.start = 1 : i64} : memref<4x24xi32>
    } {gaus.bound = 224 : i64, gaus.cost = 224 : i64, gaus.cycles = 28 : i64, gaus.ii = 1 : i64, gaus.length = 5 : i64, gaus.start = 0 : i64}
    return {gaus.start = 28 : i64}
  }
  func.func @ports(%arg0: memref<64xi32> {gaus.read_ports = 1 : i64, gaus.write_ports = 1 : i64}) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 31 : i64, gaus.length = 31 : i64} {
    affine.for %arg1 = 0 to 30 {
      %0 = affine.load %arg0[%arg1 floordiv 3 + 32] {gaus.start = 0 : i64} : memref<64xi32>
      affine.store %0, %arg0[(%arg1 * 5) mod 32] {gaus.start = 1 : i64} : memref<64xi32>
    } {gaus.bound = 64 : i64, gaus.cost = 64 : i64, gaus.cycles = 31 : i64, gaus.ii = 1 : i64, gaus.length = 2 : i64, gaus.start = 0 : i64}
    return {gaus.start = 31 : i64}
  }
}
