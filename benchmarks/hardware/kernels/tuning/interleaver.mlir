// A block interleaver with a rotation, whose subscripts are all mod and floordiv.
func.func @interleaver(%in: memref<14x15xi8>, %mask: memref<11xi8>, %out: memref<210xi8>, %shift: index) {
  affine.for %k = 0 to 210 {
    %v = affine.load %in[%k mod 14, (%k floordiv 14 + (%k mod 14) * 2) mod 15] : memref<14x15xi8>
    %m = affine.load %mask[(%k floordiv 3) mod 11] : memref<11xi8>
    %x = arith.xori %v, %m : i8
    affine.store %x, %out[(%k * 13 + symbol(%shift)) mod 210] : memref<210xi8>
  }
  return
}
