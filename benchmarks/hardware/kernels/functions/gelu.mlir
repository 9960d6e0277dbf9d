// x / 2 · (1 + erf(x / √2))
func.func @gelu(%xs: memref<256xf32>, %out: memref<256xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %xs[%i] : memref<256xf32>
    %half = arith.constant 0.5 : f32
    %scale = arith.constant 0.70710677 : f32
    %z = arith.mulf %x, %scale : f32
    %e = math.erf %z : f32
    %h = arith.mulf %x, %half : f32
    %r = math.fma %h, %e, %h : f32
    affine.store %r, %out[%i] : memref<256xf32>
  }
  return
}
