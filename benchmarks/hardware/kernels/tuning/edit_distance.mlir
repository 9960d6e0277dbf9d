// The Levenshtein distance of two strings, by a wavefront over a local table.
func.func @edit_distance(%a: memref<21xi8>, %b: memref<27xi8>) -> i16 {
  %one = arith.constant 1 : i16
  %d = memref.alloc() : memref<22x28xi16>
  affine.for %j = 0 to 28 {
    %v = arith.index_cast %j : index to i16
    affine.store %v, %d[0, %j] : memref<22x28xi16>
  }
  affine.for %i = 1 to 22 {
    %v = arith.index_cast %i : index to i16
    affine.store %v, %d[%i, 0] : memref<22x28xi16>
  }
  affine.for %i = 1 to 22 {
    affine.for %j = 1 to 28 {
      %x = affine.load %a[%i - 1] : memref<21xi8>
      %y = affine.load %b[%j - 1] : memref<27xi8>
      %differs = arith.cmpi ne, %x, %y : i8
      %cost = arith.extui %differs : i1 to i16
      %diagonal = affine.load %d[%i - 1, %j - 1] : memref<22x28xi16>
      %up = affine.load %d[%i - 1, %j] : memref<22x28xi16>
      %left = affine.load %d[%i, %j - 1] : memref<22x28xi16>
      %replace = arith.addi %diagonal, %cost : i16
      %delete = arith.addi %up, %one : i16
      %insert = arith.addi %left, %one : i16
      %gap = arith.minsi %delete, %insert : i16
      %best = arith.minsi %replace, %gap : i16
      affine.store %best, %d[%i, %j] : memref<22x28xi16>
    }
  }
  %r = affine.load %d[21, 27] : memref<22x28xi16>
  return %r : i16
}
