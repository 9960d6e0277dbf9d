// exclusive=true units=multiplier:1
module {
  func.func @choose(%arg0: memref<32xi32>, %arg1: memref<16xi32>, %arg2: i32) attributes {gaus.bound = 0 : i64, gaus.cost = 0 : i64, gaus.cycles = 20 : i64, gaus.length = 20 : i64} {
    affine.for %arg3 = 0 to 16 {
      %0 = arith.index_cast %arg3 {gaus.start = 0 : i64} : index to i32
      %1 = arith.cmpi slt, %0, %arg2 {gaus.start = 0 : i64} : i32
      %2 = scf.if %1 -> (i32) {
        %3 = affine.load %arg0[%arg3] {gaus.shares = 0 : i64, gaus.start = 0 : i64} : memref<32xi32>
        %4 = arith.muli %3, %arg2 {gaus.shares = 1 : i64, gaus.start = 1 : i64} : i32
        scf.yield %4 : i32
      } else {
        %3 = affine.load %arg0[%arg3 + 16] {gaus.shares = 0 : i64, gaus.start = 0 : i64} : memref<32xi32>
        %4 = arith.muli %3, %0 {gaus.shares = 1 : i64, gaus.start = 1 : i64} : i32
        scf.yield %4 : i32
      } {gaus.start = 4 : i64}
      affine.store %2, %arg1[%arg3] {gaus.start = 4 : i64} : memref<16xi32>
    } {gaus.bound = 292 : i64, gaus.cost = 292 : i64, gaus.cycles = 20 : i64, gaus.ii = 1 : i64, gaus.length = 5 : i64, gaus.start = 0 : i64}
    return {gaus.start = 20 : i64}
  }
}
