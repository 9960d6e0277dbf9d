// 2^(1 / √x)
func.func @decay(%xs: memref<256xf32>, %out: memref<256xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %xs[%i] : memref<256xf32>
    %s = math.rsqrt %x : f32
    %r = math.exp2 %s : f32
    affine.store %r, %out[%i] : memref<256xf32>
  }
  return
}
