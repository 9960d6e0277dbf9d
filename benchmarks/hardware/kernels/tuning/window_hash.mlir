// A 64-bit FNV hash and the largest word of a strided window, whose corner is an argument.
func.func @window_hash(%a: memref<18x27xi64>, %row: index, %column: index, %seed: i64) -> (i64, i64) {
  %prime = arith.constant 1099511628211 : i64
  %least = arith.constant -9223372036854775808 : i64
  %window = memref.subview %a[%row, %column] [5, 7] [2, 3] : memref<18x27xi64> to memref<5x7xi64, strided<[54, 3], offset: ?>>
  %r:2 = affine.for %i = 0 to 5 iter_args(%h0 = %seed, %m0 = %least) -> (i64, i64) {
    %s:2 = affine.for %j = 0 to 7 iter_args(%h = %h0, %m = %m0) -> (i64, i64) {
      %v = affine.load %window[%i, %j] : memref<5x7xi64, strided<[54, 3], offset: ?>>
      %x = arith.xori %h, %v : i64
      %z = arith.muli %x, %prime : i64
      %most = arith.maxsi %m, %v : i64
      affine.yield %z, %most : i64, i64
    }
    affine.yield %s#0, %s#1 : i64, i64
  }
  return %r#0, %r#1 : i64, i64
}
