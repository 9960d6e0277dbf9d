// The parity rounds of SHA-1, whose five carried words change places in each round.
func.func @sha1_rounds(%w: memref<80xi32>, %a0: i32, %b0: i32, %c0: i32, %d0: i32, %e0: i32, %rounds: index) -> (i32, i32, i32, i32, i32) {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %k = arith.constant 1859775393 : i32
  %c2 = arith.constant 2 : i32
  %c5 = arith.constant 5 : i32
  %c27 = arith.constant 27 : i32
  %c30 = arith.constant 30 : i32
  %r:5 = scf.for %t = %first to %rounds step %step
      iter_args(%a = %a0, %b = %b0, %c = %c0, %d = %d0, %e = %e0) -> (i32, i32, i32, i32, i32) {
    %word = memref.load %w[%t] : memref<80xi32>
    %ah = arith.shli %a, %c5 : i32
    %al = arith.shrui %a, %c27 : i32
    %ar = arith.ori %ah, %al : i32
    %bc = arith.xori %b, %c : i32
    %f = arith.xori %bc, %d : i32
    %s0 = arith.addi %ar, %f : i32
    %s1 = arith.addi %s0, %e : i32
    %s2 = arith.addi %s1, %k : i32
    %s3 = arith.addi %s2, %word : i32
    %bh = arith.shli %b, %c30 : i32
    %bl = arith.shrui %b, %c2 : i32
    %br = arith.ori %bh, %bl : i32
    scf.yield %s3, %a, %br, %c, %d : i32, i32, i32, i32, i32
  }
  return %r#0, %r#1, %r#2, %r#3, %r#4 : i32, i32, i32, i32, i32
}
