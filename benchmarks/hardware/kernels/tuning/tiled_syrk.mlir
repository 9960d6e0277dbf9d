// The lower triangle of A times its transpose, in tiles of 5 that do not divide the size.
func.func @tiled_syrk(%a: memref<23x13xi16>, %c: memref<23x23xi32>) {
  affine.for %ii = 0 to 23 step 5 {
    affine.for %jj = 0 to affine_map<(d) -> (d + 1)>(%ii) step 5 {
      affine.for %k = 0 to 13 {
        affine.for %i = affine_map<(d) -> (d)>(%ii) to min affine_map<(d) -> (d + 5, 23)>(%ii) {
          affine.for %j = affine_map<(d) -> (d)>(%jj) to min affine_map<(d, e) -> (d + 5, e + 1)>(%jj, %i) {
            %x = affine.load %a[%i, %k] : memref<23x13xi16>
            %y = affine.load %a[%j, %k] : memref<23x13xi16>
            %wx = arith.extsi %x : i16 to i32
            %wy = arith.extsi %y : i16 to i32
            %p = arith.muli %wx, %wy : i32
            %old = affine.load %c[%i, %j] : memref<23x23xi32>
            %new = arith.addi %old, %p : i32
            affine.store %new, %c[%i, %j] : memref<23x23xi32>
          }
        }
      }
    }
  }
  return
}
