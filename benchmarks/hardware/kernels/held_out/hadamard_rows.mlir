// A Walsh-Hadamard transform of each row in place, through a view, with strides that double.
func.func @hadamard_rows(%a: memref<5x64xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c64 = arith.constant 64 : index
  scf.for %r = %c0 to %c5 step %c1 {
    %row = memref.subview %a[%r, 0] [1, 64] [1, 1] : memref<5x64xi32> to memref<64xi32, strided<[1], offset: ?>>
    scf.for %stage = %c0 to %c6 step %c1 {
      %half = arith.shli %c1, %stage : index
      %span = arith.addi %half, %half : index
      scf.for %base = %c0 to %c64 step %span {
        %end = arith.addi %base, %half : index
        scf.for %i = %base to %end step %c1 {
          %j = arith.addi %i, %half : index
          %x = memref.load %row[%i] : memref<64xi32, strided<[1], offset: ?>>
          %y = memref.load %row[%j] : memref<64xi32, strided<[1], offset: ?>>
          %sum = arith.addi %x, %y : i32
          %difference = arith.subi %x, %y : i32
          memref.store %sum, %row[%i] : memref<64xi32, strided<[1], offset: ?>>
          memref.store %difference, %row[%j] : memref<64xi32, strided<[1], offset: ?>>
        } {gaus.independent}
      }
    }
  }
  return
}
