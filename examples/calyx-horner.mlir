// Evaluates the polynomial with coefficients 0, 1, ..., count - 1 at x and at y, by Horner's rule.
// The two multiplications of a trip are independent, but lower-scf-to-calyx runs them in turn.
func.func @main(%x: i32, %y: i32, %count: i32) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %result:3 = scf.while (%i = %zero, %p = %zero, %q = %zero) : (i32, i32, i32) -> (i32, i32, i32) {
    %more = arith.cmpi ult, %i, %count : i32
    scf.condition(%more) %i, %p, %q : i32, i32, i32
  } do {
  ^bb0(%i: i32, %p: i32, %q: i32):
    %px = arith.muli %p, %x : i32
    %qy = arith.muli %q, %y : i32
    %next_p = arith.addi %px, %i : i32
    %next_q = arith.addi %qy, %i : i32
    %next_i = arith.addi %i, %one : i32
    scf.yield %next_i, %next_p, %next_q : i32, i32, i32
  }
  return %result#1, %result#2 : i32, i32
}
