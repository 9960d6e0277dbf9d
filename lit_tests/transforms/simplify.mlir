// RUN: gaus-opt %s --gaus-prepare='rewrites="simplify"' | FileCheck %s

// CHECK-LABEL: func.func @f
// CHECK-NEXT: return %arg0
func.func @f(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %zero = arith.subi %two, %two : i32
  %unused = arith.muli %x, %x : i32
  %same = arith.addi %x, %zero : i32
  return %same : i32
}
