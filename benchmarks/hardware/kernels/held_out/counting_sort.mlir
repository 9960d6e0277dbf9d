// Counting sort by the last decimal digit: a histogram, its prefix sums and a scatter.
func.func @counting_sort(%in: memref<120xi16>, %out: memref<120xi16>) {
  %zero = arith.constant 0 : i16
  %one = arith.constant 1 : i16
  %ten = arith.constant 10 : i16
  %counts = memref.alloca() : memref<10xi16>
  affine.for %d = 0 to 10 {
    affine.store %zero, %counts[%d] : memref<10xi16>
  }
  affine.for %i = 0 to 120 {
    %v = affine.load %in[%i] : memref<120xi16>
    %digit = arith.remui %v, %ten : i16
    %d = arith.index_castui %digit : i16 to index
    %old = memref.load %counts[%d] : memref<10xi16>
    %new = arith.addi %old, %one : i16
    memref.store %new, %counts[%d] : memref<10xi16>
  }
  affine.for %d = 1 to 10 {
    %before = affine.load %counts[%d - 1] : memref<10xi16>
    %own = affine.load %counts[%d] : memref<10xi16>
    %sum = arith.addi %before, %own : i16
    affine.store %sum, %counts[%d] : memref<10xi16>
  }
  affine.for %i = 0 to 120 {
    %v = affine.load %in[119 - %i] : memref<120xi16>
    %digit = arith.remui %v, %ten : i16
    %d = arith.index_castui %digit : i16 to index
    %end = memref.load %counts[%d] : memref<10xi16>
    %last = arith.subi %end, %one : i16
    memref.store %last, %counts[%d] : memref<10xi16>
    %at = arith.index_castui %last : i16 to index
    memref.store %v, %out[%at] : memref<120xi16>
  }
  return
}
