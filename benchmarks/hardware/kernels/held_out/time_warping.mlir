// Dynamic time warping with squared distances, within a band around the diagonal.
func.func @time_warping(%x: memref<26xi16>, %y: memref<26xi16>, %d: memref<27x27xi32>) {
  affine.for %i = 1 to 27 {
    affine.for %j = max affine_map<(d) -> (1, d - 9)>(%i) to min affine_map<(d) -> (27, d + 10)>(%i) {
      %u = affine.load %x[%i - 1] : memref<26xi16>
      %v = affine.load %y[%j - 1] : memref<26xi16>
      %apart = arith.subi %u, %v : i16
      %wide = arith.extsi %apart : i16 to i32
      %cost = arith.muli %wide, %wide : i32
      %diagonal = affine.load %d[%i - 1, %j - 1] : memref<27x27xi32>
      %up = affine.load %d[%i - 1, %j] : memref<27x27xi32>
      %left = affine.load %d[%i, %j - 1] : memref<27x27xi32>
      %m0 = arith.minsi %diagonal, %up : i32
      %m1 = arith.minsi %m0, %left : i32
      %sum = arith.addi %m1, %cost : i32
      affine.store %sum, %d[%i, %j] : memref<27x27xi32>
    }
  }
  return
}
