// Pascal's triangle in 64 bits, packed row after row, with a branch for its edges.
func.func @packed_pascal(%t: memref<465xi64>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i64
  affine.for %i = 0 to 30 {
    affine.for %j = 0 to affine_map<(d) -> (d + 1)>(%i) {
      %next = arith.addi %i, %c1 : index
      %twice = arith.muli %i, %next : index
      %base = arith.divui %twice, %c2 : index
      %at = arith.addi %base, %j : index
      %v = affine.if affine_set<(i, j) : (j - 1 >= 0, i - j - 1 >= 0)>(%i, %j) -> i64 {
        %right = arith.subi %at, %i : index
        %left = arith.subi %right, %c1 : index
        %x = memref.load %t[%left] : memref<465xi64>
        %y = memref.load %t[%right] : memref<465xi64>
        %sum = arith.addi %x, %y : i64
        affine.yield %sum : i64
      } else {
        affine.yield %one : i64
      }
      memref.store %v, %t[%at] : memref<465xi64>
    }
  }
  return
}
