// The Smith-Waterman table of two DNA strings, with the scores in a ROM.
memref.global "private" constant @scores : memref<4x4xi16> = dense<[[5, -4, -1, -4], [-4, 5, -4, -1], [-1, -4, 5, -4], [-4, -1, -4, 5]]>

func.func @smith_waterman(%a: memref<17xi2>, %b: memref<29xi2>, %h: memref<18x30xi16>, %gap: i16) {
  %zero = arith.constant 0 : i16
  %scores = memref.get_global @scores : memref<4x4xi16>
  affine.for %i = 1 to 18 {
    affine.for %j = 1 to 30 {
      %x = affine.load %a[%i - 1] : memref<17xi2>
      %y = affine.load %b[%j - 1] : memref<29xi2>
      %row = arith.index_castui %x : i2 to index
      %column = arith.index_castui %y : i2 to index
      %score = memref.load %scores[%row, %column] : memref<4x4xi16>
      %diagonal = affine.load %h[%i - 1, %j - 1] : memref<18x30xi16>
      %up = affine.load %h[%i - 1, %j] : memref<18x30xi16>
      %left = affine.load %h[%i, %j - 1] : memref<18x30xi16>
      %match = arith.addi %diagonal, %score : i16
      %down = arith.subi %up, %gap : i16
      %across = arith.subi %left, %gap : i16
      %m0 = arith.maxsi %match, %down : i16
      %m1 = arith.maxsi %m0, %across : i16
      %m2 = arith.maxsi %m1, %zero : i16
      affine.store %m2, %h[%i, %j] : memref<18x30xi16>
    }
  }
  return
}
