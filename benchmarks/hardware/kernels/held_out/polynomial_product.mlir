// The product of two polynomials, whose lengths are arguments.
func.func @polynomial_product(%a: memref<45xi16>, %b: memref<37xi16>, %c: memref<81xi32>, %na: i32, %nb: i32) {
  %zero = arith.constant 0 : i32
  %n = arith.index_cast %na : i32 to index
  %m = arith.index_cast %nb : i32 to index
  affine.for %k = 0 to affine_map<()[n, m] -> (n + m - 1)>()[%n, %m] {
    affine.store %zero, %c[%k] : memref<81xi32>
    affine.for %i = max affine_map<(k)[m] -> (0, k - m + 1)>(%k)[%m] to min affine_map<(k)[n] -> (k + 1, n)>(%k)[%n] {
      %x = affine.load %a[%i] : memref<45xi16>
      %y = affine.load %b[%k - %i] : memref<37xi16>
      %wx = arith.extsi %x : i16 to i32
      %wy = arith.extsi %y : i16 to i32
      %p = arith.muli %wx, %wy : i32
      %old = affine.load %c[%k] : memref<81xi32>
      %new = arith.addi %old, %p : i32
      affine.store %new, %c[%k] : memref<81xi32>
    }
  }
  return
}
