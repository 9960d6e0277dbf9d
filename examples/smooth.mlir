// A running filter over three taps of a memory that has one port.
func.func @smooth(%A: memref<258xi32> {gaus.ports = 1}, %B: memref<256xi32>, %k: i32) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 256 iter_args(%state = %zero) -> i32 {
    %left = affine.load %A[%i] : memref<258xi32>
    %middle = affine.load %A[%i + 1] : memref<258xi32>
    %right = affine.load %A[%i + 2] : memref<258xi32>
    %sides = arith.addi %left, %right : i32
    %scaled = arith.muli %middle, %k : i32
    %sum = arith.addi %sides, %scaled : i32
    %decayed = arith.muli %state, %k : i32
    %next = arith.addi %decayed, %sum : i32
    affine.store %next, %B[%i] : memref<256xi32>
    affine.yield %next : i32
  }
  return
}
