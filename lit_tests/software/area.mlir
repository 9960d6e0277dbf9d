// RUN: gaus-opt %s --gaus-schedule='objective=area units=multiplier:1' -o %t.mlir
// RUN: filecheck %s --input-file %t.mlir
// RUN: gaus-opt %t.mlir --gaus-verify --gaus-lower --export-verilog | filecheck %s --check-prefix=BUILT
// RUN: gaus-opt %t.mlir --gaus-schedule | filecheck %s --check-prefix=AGAIN
// RUN: sed 's/gaus.unit = 0/gaus.unit = 1/' %t.mlir | not gaus-opt --gaus-verify 2>&1 | filecheck %s --check-prefix=WRONG

// The products wait for each other in turn, so one register takes them from the multiplier.
// CHECK: arith.muli {{.*}}gaus.register = 0 : i64{{.*}}gaus.unit = 0
// CHECK: arith.muli {{.*}}gaus.register = 0 : i64{{.*}}gaus.unit = 0

// BUILT: module pairs(

// AGAIN-NOT: gaus.unit
// AGAIN-NOT: gaus.register

// WRONG: error: 'arith.muli' is bound to unit 1, but those end at 0; after editing starts, remove gaus.unit and gaus.register
func.func @pairs(%a: i16, %b: i16, %c: i16, %d: i16) -> (i16, i16) attributes {gaus.target_ii = 4} {
  %aa = arith.muli %a, %a : i16
  %bb = arith.muli %b, %b : i16
  %x = arith.subi %aa, %bb : i16
  %cc = arith.muli %c, %c : i16
  %dd = arith.muli %d, %d : i16
  %y = arith.subi %cc, %dd : i16
  return %x, %y : i16, i16
}
