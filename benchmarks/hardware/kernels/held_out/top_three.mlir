// The three largest 64-bit words of every few, which move down their carried places as others enter.
func.func @top_three(%a: memref<250xi64>, %from: index, %to: index, %stride: index) -> (i64, i64, i64) {
  %least = arith.constant -9223372036854775808 : i64
  %r:3 = scf.for %i = %from to %to step %stride iter_args(%x = %least, %y = %least, %z = %least) -> (i64, i64, i64) {
    %v = memref.load %a[%i] : memref<250xi64>
    %first = arith.cmpi sgt, %v, %x : i64
    %n:3 = scf.if %first -> (i64, i64, i64) {
      scf.yield %v, %x, %y : i64, i64, i64
    } else {
      %second = arith.cmpi sgt, %v, %y : i64
      %m:2 = scf.if %second -> (i64, i64) {
        scf.yield %v, %y : i64, i64
      } else {
        %third = arith.maxsi %v, %z : i64
        scf.yield %y, %third : i64, i64
      }
      scf.yield %x, %m#0, %m#1 : i64, i64, i64
    }
    scf.yield %n#0, %n#1, %n#2 : i64, i64, i64
  }
  return %r#0, %r#1, %r#2 : i64, i64, i64
}
