// A recursive filter in f32 that spreads the first row and column of an image over the rest.
func.func @recursive_filter(%a: memref<11x17xf32>, %weight: f32) {
  affine.for %i = 1 to 11 {
    affine.for %j = 1 to 17 {
      %up = affine.load %a[%i - 1, %j] : memref<11x17xf32>
      %left = affine.load %a[%i, %j - 1] : memref<11x17xf32>
      %sum = arith.addf %up, %left : f32
      %new = arith.mulf %sum, %weight : f32
      affine.store %new, %a[%i, %j] : memref<11x17xf32>
    }
  }
  return
}
