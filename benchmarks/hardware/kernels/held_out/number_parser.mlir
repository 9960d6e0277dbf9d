// A state machine that parses signed decimal numbers out of text.
func.func @number_parser(%text: memref<200xi8>, %numbers: memref<100xi32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %ten = arith.constant 10 : i32
  %first = arith.constant 48 : i32
  %minus = arith.constant 45 : i32
  %r:3 = affine.for %i = 0 to 200 iter_args(%state = %c0, %value = %zero, %count = %c0) -> (index, i32, index) {
    %byte = affine.load %text[%i] : memref<200xi8>
    %char = arith.extui %byte : i8 to i32
    %digit = arith.subi %char, %first : i32
    %is_digit = arith.cmpi ult, %digit, %ten : i32
    %shifted = arith.muli %value, %ten : i32
    %more = arith.addi %count, %c1 : index
    %next:3 = scf.index_switch %state -> index, i32, index
    case 1 {
      %s:3 = scf.if %is_digit -> (index, i32, index) {
        %v = arith.addi %shifted, %digit : i32
        scf.yield %c1, %v, %count : index, i32, index
      } else {
        memref.store %value, %numbers[%count] : memref<100xi32>
        scf.yield %c0, %zero, %more : index, i32, index
      }
      scf.yield %s#0, %s#1, %s#2 : index, i32, index
    }
    case 2 {
      %s:3 = scf.if %is_digit -> (index, i32, index) {
        %v = arith.subi %shifted, %digit : i32
        scf.yield %c2, %v, %count : index, i32, index
      } else {
        memref.store %value, %numbers[%count] : memref<100xi32>
        scf.yield %c0, %zero, %more : index, i32, index
      }
      scf.yield %s#0, %s#1, %s#2 : index, i32, index
    }
    default {
      %is_minus = arith.cmpi eq, %char, %minus : i32
      %other = arith.select %is_minus, %c2, %c0 : index
      %s = arith.select %is_digit, %c1, %other : index
      %v = arith.select %is_digit, %digit, %zero : i32
      scf.yield %s, %v, %count : index, i32, index
    }
    affine.yield %next#0, %next#1, %next#2 : index, i32, index
  }
  return %r#2 : index
}
