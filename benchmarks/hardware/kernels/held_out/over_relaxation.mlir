// Successive over-relaxation in fixed point, in place, with a source term.
func.func @over_relaxation(%u: memref<14x25xi32>, %f: memref<14x25xi32>, %omega: i32) {
  %c2 = arith.constant 2 : i32
  %c10 = arith.constant 10 : i32
  affine.for %i = 1 to 13 {
    affine.for %j = 1 to 24 {
      %n = affine.load %u[%i - 1, %j] : memref<14x25xi32>
      %w = affine.load %u[%i, %j - 1] : memref<14x25xi32>
      %ne = affine.load %u[%i - 1, %j + 1] : memref<14x25xi32>
      %c = affine.load %u[%i, %j] : memref<14x25xi32>
      %source = affine.load %f[%i, %j] : memref<14x25xi32>
      %s0 = arith.addi %n, %w : i32
      %s1 = arith.addi %s0, %ne : i32
      %s2 = arith.addi %s1, %source : i32
      %mean = arith.shrsi %s2, %c2 : i32
      %error = arith.subi %mean, %c : i32
      %p = arith.muli %error, %omega : i32
      %change = arith.shrsi %p, %c10 : i32
      %new = arith.addi %c, %change : i32
      affine.store %new, %u[%i, %j] : memref<14x25xi32>
    }
  }
  return
}
