// tanh(log(1 + exp x)), the gate of the Mish activation
func.func @mish(%xs: memref<256xf32>, %out: memref<256xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %xs[%i] : memref<256xf32>
    %e = math.exp %x : f32
    %s = math.log1p %e : f32
    %r = math.tanh %s : f32
    affine.store %r, %out[%i] : memref<256xf32>
  }
  return
}
