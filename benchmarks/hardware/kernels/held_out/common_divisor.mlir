// The greatest common divisor of two 64-bit numbers, by subtractions and swaps, and its steps.
func.func @common_divisor(%x: i64, %y: i64) -> (i64, i16) {
  %zero = arith.constant 0 : i64
  %none = arith.constant 0 : i16
  %step = arith.constant 1 : i16
  %r:3 = scf.while (%a = %x, %b = %y, %n = %none) : (i64, i64, i16) -> (i64, i64, i16) {
    %more = arith.cmpi ne, %b, %zero : i64
    scf.condition(%more) %a, %b, %n : i64, i64, i16
  } do {
  ^bb0(%a: i64, %b: i64, %n: i16):
    %swaps = arith.cmpi ult, %a, %b : i64
    %next:2 = scf.if %swaps -> (i64, i64) {
      scf.yield %b, %a : i64, i64
    } else {
      %rest = arith.subi %a, %b : i64
      scf.yield %rest, %b : i64, i64
    }
    %count = arith.addi %n, %step : i16
    scf.yield %next#0, %next#1, %count : i64, i64, i16
  }
  return %r#0, %r#2 : i64, i16
}
