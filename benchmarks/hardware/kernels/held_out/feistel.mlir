// A Feistel cipher after XTEA, whose halves swap in each round, with the round in a callee.
func.func private @mix(%v: i32, %sum: i32, %key: memref<4xi32>) -> i32 {
  %c3 = arith.constant 3 : i32
  %c4 = arith.constant 4 : i32
  %c5 = arith.constant 5 : i32
  %up = arith.shli %v, %c4 : i32
  %down = arith.shrui %v, %c5 : i32
  %both = arith.xori %up, %down : i32
  %left = arith.addi %both, %v : i32
  %low = arith.andi %sum, %c3 : i32
  %at = arith.index_cast %low : i32 to index
  %k = memref.load %key[%at] : memref<4xi32>
  %right = arith.addi %sum, %k : i32
  %r = arith.xori %left, %right : i32
  return %r : i32
}

func.func @feistel(%blocks: memref<11x2xi32>, %key: memref<4xi32>) {
  %zero = arith.constant 0 : i32
  %delta = arith.constant 0x9E3779B9 : i32
  affine.for %b = 0 to 11 {
    %l0 = affine.load %blocks[%b, 0] : memref<11x2xi32>
    %r0 = affine.load %blocks[%b, 1] : memref<11x2xi32>
    %e:3 = affine.for %round = 0 to 38 iter_args(%l = %l0, %r = %r0, %sum = %zero) -> (i32, i32, i32) {
      %f = func.call @mix(%r, %sum, %key) : (i32, i32, memref<4xi32>) -> i32
      %new = arith.addi %l, %f : i32
      %more = arith.addi %sum, %delta : i32
      affine.yield %r, %new, %more : i32, i32, i32
    }
    affine.store %e#0, %blocks[%b, 0] : memref<11x2xi32>
    affine.store %e#1, %blocks[%b, 1] : memref<11x2xi32>
  }
  return
}
