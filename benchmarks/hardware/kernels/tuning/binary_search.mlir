// Looks up each key in a sorted table, by a pipelined while loop.
func.func @binary_search(%table: memref<300xi32>, %keys: memref<25xi32>, %places: memref<25xi32>, %size: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %k = 0 to 25 {
    %key = affine.load %keys[%k] : memref<25xi32>
    %r:2 = scf.while (%low = %c0, %high = %size) : (index, index) -> (index, index) {
      %open = arith.cmpi slt, %low, %high : index
      scf.condition(%open) %low, %high : index, index
    } do {
    ^bb0(%low: index, %high: index):
      %sum = arith.addi %low, %high : index
      %middle = arith.shrui %sum, %c1 : index
      %v = memref.load %table[%middle] : memref<300xi32>
      %below = arith.cmpi slt, %v, %key : i32
      %after = arith.addi %middle, %c1 : index
      %l = arith.select %below, %after, %low : index
      %h = arith.select %below, %high, %middle : index
      scf.yield %l, %h : index, index
    } attributes {gaus.pipeline}
    %place = arith.index_cast %r#0 : index to i32
    affine.store %place, %places[%k] : memref<25xi32>
  }
  return
}
