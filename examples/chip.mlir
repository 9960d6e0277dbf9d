// Three kernels that run side by side, with 8, 4 and 1 multiplications in an iteration.
//   gaus-opt examples/chip.mlir --gaus-schedule='pool=multiplier:7 explain'
//   gaus-opt examples/chip.mlir --gaus-schedule='time-limit=5 gap=0.05 summary'
//   gaus-sweep examples/chip.mlir --vary pool.multiplier=3..13 --csv front.csv --plot front.svg
func.func @horner(%X: memref<256xi32>, %Y: memref<256xi32>, %c: i32) {
  affine.for %i = 0 to 256 {
    %x = affine.load %X[%i] : memref<256xi32>
    %p1 = arith.muli %c, %x : i32
    %s1 = arith.addi %p1, %c : i32
    %p2 = arith.muli %s1, %x : i32
    %s2 = arith.addi %p2, %c : i32
    %p3 = arith.muli %s2, %x : i32
    %s3 = arith.addi %p3, %c : i32
    %p4 = arith.muli %s3, %x : i32
    %s4 = arith.addi %p4, %c : i32
    %p5 = arith.muli %s4, %x : i32
    %s5 = arith.addi %p5, %c : i32
    %p6 = arith.muli %s5, %x : i32
    %s6 = arith.addi %p6, %c : i32
    %p7 = arith.muli %s6, %x : i32
    %s7 = arith.addi %p7, %c : i32
    %p8 = arith.muli %s7, %x : i32
    affine.store %p8, %Y[%i] : memref<256xi32>
  }
  return
}

func.func @rotate(%X: memref<256xi32>, %Y: memref<256xi32>, %U: memref<256xi32>,
                  %V: memref<256xi32>, %cos: i32, %sin: i32) {
  affine.for %i = 0 to 256 {
    %x = affine.load %X[%i] : memref<256xi32>
    %y = affine.load %Y[%i] : memref<256xi32>
    %xc = arith.muli %x, %cos : i32
    %ys = arith.muli %y, %sin : i32
    %xs = arith.muli %x, %sin : i32
    %yc = arith.muli %y, %cos : i32
    %u = arith.subi %xc, %ys : i32
    %v = arith.addi %xs, %yc : i32
    affine.store %u, %U[%i] : memref<256xi32>
    affine.store %v, %V[%i] : memref<256xi32>
  }
  return
}

func.func @scale(%X: memref<256xi32>, %Y: memref<256xi32>, %gain: i32) {
  affine.for %i = 0 to 256 {
    %x = affine.load %X[%i] : memref<256xi32>
    %y = arith.muli %x, %gain : i32
    affine.store %y, %Y[%i] : memref<256xi32>
  }
  return
}
