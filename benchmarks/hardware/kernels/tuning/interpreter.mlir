// An interpreter for an accumulator machine, which switches on each opcode.
func.func @interpreter(%code: memref<90xi16>, %data: memref<64xi32>, %start: i32) -> i32 {
  %c6 = arith.constant 6 : i16
  %c7 = arith.constant 7 : i16
  %c63 = arith.constant 63 : i16
  %c31 = arith.constant 31 : i32
  %zero = arith.constant 0 : i32
  %r = affine.for %pc = 0 to 90 iter_args(%acc = %start) -> i32 {
    %word = affine.load %code[%pc] : memref<90xi16>
    %low = arith.andi %word, %c63 : i16
    %high = arith.shrui %word, %c6 : i16
    %three = arith.andi %high, %c7 : i16
    %at = arith.index_castui %low : i16 to index
    %opcode = arith.index_castui %three : i16 to index
    %next = scf.index_switch %opcode -> i32
    case 0 {
      %v = memref.load %data[%at] : memref<64xi32>
      scf.yield %v : i32
    }
    case 1 {
      memref.store %acc, %data[%at] : memref<64xi32>
      scf.yield %acc : i32
    }
    case 2 {
      %v = memref.load %data[%at] : memref<64xi32>
      %s = arith.addi %acc, %v : i32
      scf.yield %s : i32
    }
    case 3 {
      %v = arith.extui %low : i16 to i32
      %s = arith.subi %acc, %v : i32
      scf.yield %s : i32
    }
    case 4 {
      %v = arith.extui %low : i16 to i32
      %by = arith.andi %v, %c31 : i32
      %s = arith.shrsi %acc, %by : i32
      scf.yield %s : i32
    }
    case 6 {
      %negative = arith.cmpi slt, %acc, %zero : i32
      scf.if %negative {
        memref.store %zero, %data[%at] : memref<64xi32>
      }
      scf.yield %acc : i32
    }
    default {
      %s = arith.maxsi %acc, %start : i32
      scf.yield %s : i32
    }
    affine.yield %next : i32
  }
  return %r : i32
}
