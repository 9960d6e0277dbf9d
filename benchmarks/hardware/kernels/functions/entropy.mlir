// A logarithm in half precision
func.func @entropy(%xs: memref<256xf16>, %ys: memref<256xf16>, %out: memref<256xf16>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %xs[%i] : memref<256xf16>
    %y = affine.load %ys[%i] : memref<256xf16>
    %l = math.log2 %x : f16
    %r = math.fma %l, %x, %y : f16
    affine.store %r, %out[%i] : memref<256xf16>
  }
  return
}
