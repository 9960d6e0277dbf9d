// A blur in the shape of a cross, over an image whose rows lie in three banks.
func.func @three_banks(%in: memref<21x26xi16> {gaus.partition = [{dim = 0, kind = "cyclic", factor = 3}]},
                       %out: memref<19x24xi16> {gaus.partition = [{dim = 1, kind = "block", factor = 2}]}) {
  %c2 = arith.constant 2 : i16
  affine.for %i = 0 to 19 {
    affine.for %j = 0 to 24 {
      %n = affine.load %in[%i, %j + 1] : memref<21x26xi16>
      %w = affine.load %in[%i + 1, %j] : memref<21x26xi16>
      %e = affine.load %in[%i + 1, %j + 2] : memref<21x26xi16>
      %s = affine.load %in[%i + 2, %j + 1] : memref<21x26xi16>
      %ns = arith.addi %n, %s : i16
      %we = arith.addi %w, %e : i16
      %sum = arith.addi %ns, %we : i16
      %mean = arith.shrsi %sum, %c2 : i16
      affine.store %mean, %out[%i, %j] : memref<19x24xi16>
    }
  }
  return
}
