// C = beta * C + A * B, as a frontend would emit it from three plain loops.
func.func @gemm(%A: memref<16x16xf32>, %B: memref<16x16xf32>,
                %C: memref<16x16xf32> {gaus.ports = 2}, %beta: f32) {
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 16 {
      %old = affine.load %C[%i, %j] : memref<16x16xf32>
      %scaled = arith.mulf %old, %beta : f32
      affine.store %scaled, %C[%i, %j] : memref<16x16xf32>
      affine.for %k = 0 to 16 {
        %a = affine.load %A[%i, %k] : memref<16x16xf32>
        %b = affine.load %B[%k, %j] : memref<16x16xf32>
        %c = affine.load %C[%i, %j] : memref<16x16xf32>
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : memref<16x16xf32>
      }
    }
  }
  return
}
