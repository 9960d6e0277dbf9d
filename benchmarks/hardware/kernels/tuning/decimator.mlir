// Three tasks joined by streams: a gain, a filter that keeps one sample in three, and a limiter.
func.func @decimator(%in: memref<150xi32> {gaus.stream = 2}, %out: memref<50xi32> {gaus.stream = 2}, %gain: i32, %limit: i32) attributes {gaus.dataflow} {
  %zero = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %scaled = memref.alloc() {gaus.stream = 5} : memref<150xi32>
  %summed = memref.alloc() {gaus.stream = 2} : memref<50xi32>
  affine.for %i = 0 to 150 {
    %v = affine.load %in[%i] : memref<150xi32>
    %p = arith.muli %v, %gain : i32
    %q = arith.shrsi %p, %c8 : i32
    affine.store %q, %scaled[%i] : memref<150xi32>
  }
  affine.for %i = 0 to 50 {
    %sum = affine.for %j = 0 to 3 iter_args(%s = %zero) -> i32 {
      %v = affine.load %scaled[%i * 3 + %j] : memref<150xi32>
      %t = arith.addi %s, %v : i32
      affine.yield %t : i32
    }
    affine.store %sum, %summed[%i] : memref<50xi32>
  }
  affine.for %i = 0 to 50 {
    %v = affine.load %summed[%i] : memref<50xi32>
    %floor = arith.subi %zero, %limit : i32
    %below = arith.minsi %v, %limit : i32
    %within = arith.maxsi %below, %floor : i32
    affine.store %within, %out[%i] : memref<50xi32>
  }
  return
}
