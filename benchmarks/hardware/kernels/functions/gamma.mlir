// A power, and the integer below it
func.func @gamma(%xs: memref<256xf32>, %ys: memref<256xf32>, %out: memref<256xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %xs[%i] : memref<256xf32>
    %y = affine.load %ys[%i] : memref<256xf32>
    %p = math.powf %x, %y : f32
    %r = math.floor %p : f32
    affine.store %r, %out[%i] : memref<256xf32>
  }
  return
}
