// A banded matrix times a vector, where the size and the width of the band are arguments.
func.func @banded_product(%a: memref<?x30xi32>, %x: memref<30xi32>, %y: memref<?xi32>, %n: index, %band: index) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to %n {
    %sum = affine.for %j = max affine_map<(d)[b] -> (0, d - b)>(%i)[%band]
        to min affine_map<(d)[b, n] -> (d + b + 1, n, 30)>(%i)[%band, %n] iter_args(%s = %zero) -> i32 {
      %u = affine.load %a[%i, %j] : memref<?x30xi32>
      %v = affine.load %x[%j] : memref<30xi32>
      %p = arith.muli %u, %v : i32
      %t = arith.addi %s, %p : i32
      affine.yield %t : i32
    }
    affine.store %sum, %y[%i] : memref<?xi32>
  }
  return
}
