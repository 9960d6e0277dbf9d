// A resampler by 5 to 3 with four taps, whose samples lie in three banks and whose taps in four.
func.func @resampler(%in: memref<96xi16> {gaus.partition = [{dim = 0, kind = "cyclic", factor = 3}]},
                     %taps: memref<5x4xi16> {gaus.partition = [{dim = 1, kind = "complete"}]}, %out: memref<150xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %n = 0 to 150 {
    %sum = affine.for %k = 0 to 4 iter_args(%s = %zero) -> i32 {
      %x = affine.load %in[(%n * 3) floordiv 5 + %k] : memref<96xi16>
      %h = affine.load %taps[(%n * 3) mod 5, %k] : memref<5x4xi16>
      %wx = arith.extsi %x : i16 to i32
      %wh = arith.extsi %h : i16 to i32
      %p = arith.muli %wx, %wh : i32
      %t = arith.addi %s, %p : i32
      affine.yield %t : i32
    } {gaus.unroll = 2}
    affine.store %sum, %out[%n] : memref<150xi32>
  }
  return
}
