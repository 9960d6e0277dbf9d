// Expands runs from one stream into another: each word holds a count and a byte.
func.func @run_length_decoder(%in: memref<1xi16> {gaus.stream = 2}, %out: memref<1xi8> {gaus.stream = 2}, %runs: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : i16
  %zero = arith.constant 0 : i32
  %total = scf.for %r = %c0 to %runs step %c1 iter_args(%n = %zero) -> i32 {
    %word = memref.load %in[%c0] : memref<1xi16>
    %byte = arith.trunci %word : i16 to i8
    %high = arith.shrui %word, %c8 : i16
    %count = arith.index_castui %high : i16 to index
    scf.for %k = %c0 to %count step %c1 {
      memref.store %byte, %out[%c0] : memref<1xi8>
    }
    %wide = arith.extui %high : i16 to i32
    %more = arith.addi %n, %wide : i32
    scf.yield %more : i32
  }
  return %total : i32
}
