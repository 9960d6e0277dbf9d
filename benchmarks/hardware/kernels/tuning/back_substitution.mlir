// Back substitution in f32, for a unit upper triangle whose size is an argument.
func.func @back_substitution(%u: memref<13x13xf32>, %x: memref<13xf32>, %n: index) {
  affine.for %r = 0 to %n {
    affine.for %j = affine_map<(d)[n] -> (n - d)>(%r)[%n] to %n {
      %a = affine.load %u[symbol(%n) - 1 - %r, %j] : memref<13x13xf32>
      %known = affine.load %x[%j] : memref<13xf32>
      %old = affine.load %x[symbol(%n) - 1 - %r] : memref<13xf32>
      %p = arith.mulf %a, %known : f32
      %new = arith.subf %old, %p : f32
      affine.store %new, %x[symbol(%n) - 1 - %r] : memref<13xf32>
    }
  }
  return
}
