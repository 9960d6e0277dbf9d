// The cosine of a whole number
func.func @wave(%xs: memref<256xf32>, %out: memref<256xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %xs[%i] : memref<256xf32>
    %n = math.round %x : f32
    %r = math.cos %n : f32
    affine.store %r, %out[%i] : memref<256xf32>
  }
  return
}
