// A sparse matrix in compressed rows times a vector: bounds and subscripts come from memory.
func.func @sparse_product(%starts: memref<51xi32>, %columns: memref<333xi32>, %values: memref<333xi32>, %x: memref<50xi32>, %y: memref<50xi64>) {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  affine.for %i = 0 to 50 {
    %from = affine.load %starts[%i] : memref<51xi32>
    %to = affine.load %starts[%i + 1] : memref<51xi32>
    %low = arith.index_cast %from : i32 to index
    %high = arith.index_cast %to : i32 to index
    %sum = scf.for %k = %low to %high step %c1 iter_args(%s = %zero) -> i64 {
      %column = memref.load %columns[%k] : memref<333xi32>
      %j = arith.index_cast %column : i32 to index
      %u = memref.load %values[%k] : memref<333xi32>
      %v = memref.load %x[%j] : memref<50xi32>
      %p = arith.muli %u, %v : i32
      %wide = arith.extsi %p : i32 to i64
      %t = arith.addi %s, %wide : i64
      scf.yield %t : i64
    }
    affine.store %sum, %y[%i] : memref<50xi64>
  }
  return
}
