// One time step of 1024 particles in the field of a mass at the origin: v -= pull * r / |r|^3.
func.func @gravity(%X: memref<1024xf32>, %Y: memref<1024xf32>, %Pull: memref<1024xf32>,
                   %VX: memref<1024xf32>, %VY: memref<1024xf32>) {
  affine.for %i = 0 to 1024 {
    %x = affine.load %X[%i] : memref<1024xf32>
    %y = affine.load %Y[%i] : memref<1024xf32>
    %xx = arith.mulf %x, %x : f32
    %yy = arith.mulf %y, %y : f32
    %square = arith.addf %xx, %yy : f32
    %distance = math.sqrt %square : f32
    %cube = arith.mulf %square, %distance : f32
    %pull = affine.load %Pull[%i] : memref<1024xf32>
    %scale = arith.divf %pull, %cube : f32
    %dx = arith.mulf %scale, %x : f32
    %dy = arith.mulf %scale, %y : f32
    %vx = affine.load %VX[%i] : memref<1024xf32>
    %vy = affine.load %VY[%i] : memref<1024xf32>
    %next_vx = arith.subf %vx, %dx : f32
    %next_vy = arith.subf %vy, %dy : f32
    affine.store %next_vx, %VX[%i] : memref<1024xf32>
    affine.store %next_vy, %VY[%i] : memref<1024xf32>
  }
  return
}
