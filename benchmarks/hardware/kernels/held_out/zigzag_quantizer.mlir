// Quantizes each 4 by 4 block of an image in zigzag order, through a view that moves and two ROMs.
memref.global "private" constant @order : memref<16xi8> = dense<[0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15]>
memref.global "private" constant @scales : memref<3x6xi16> = dense<[
  [13107, 11916, 10082, 9362, 8192, 7282], [8066, 7490, 6554, 5825, 5243, 4559], [5243, 4660, 4194, 3647, 3355, 2893]]>

func.func @zigzag_quantizer(%image: memref<12x20xi16>, %levels: memref<15x16xi16>, %quality: i8) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %six = arith.constant 6 : i8
  %c15 = arith.constant 15 : i32
  %order = memref.get_global @order : memref<16xi8>
  %scales = memref.get_global @scales : memref<3x6xi16>
  %rest = arith.remui %quality, %six : i8
  %q = arith.index_castui %rest : i8 to index
  affine.for %b = 0 to 15 {
    %top = affine.apply affine_map<(d) -> ((d floordiv 5) * 4)>(%b)
    %left = affine.apply affine_map<(d) -> ((d mod 5) * 4)>(%b)
    %block = memref.subview %image[%top, %left] [4, 4] [1, 1] : memref<12x20xi16> to memref<4x4xi16, strided<[20, 1], offset: ?>>
    affine.for %k = 0 to 16 {
      %place = affine.load %order[%k] : memref<16xi8>
      %at = arith.index_castui %place : i8 to index
      %i = arith.divui %at, %c4 : index
      %j = arith.remui %at, %c4 : index
      %v = memref.load %block[%i, %j] : memref<4x4xi16, strided<[20, 1], offset: ?>>
      %odd_row = arith.andi %i, %c1 : index
      %odd_column = arith.andi %j, %c1 : index
      %kind = arith.addi %odd_row, %odd_column : index
      %scale = memref.load %scales[%kind, %q] : memref<3x6xi16>
      %wv = arith.extsi %v : i16 to i32
      %ws = arith.extsi %scale : i16 to i32
      %p = arith.muli %wv, %ws : i32
      %shifted = arith.shrsi %p, %c15 : i32
      %level = arith.trunci %shifted : i32 to i16
      affine.store %level, %levels[%b, %k] : memref<15x16xi16>
    }
  }
  return
}
