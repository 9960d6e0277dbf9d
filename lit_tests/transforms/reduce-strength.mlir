// RUN: gaus-opt %s --gaus-prepare='rewrites="reduce-strength"' | FileCheck %s

// CHECK-NOT: arith.divui
// CHECK: arith.mului_extended
// CHECK-NOT: arith.divui
func.func @f(%x: i32) -> i32 {
  %ten = arith.constant 10 : i32
  %q = arith.divui %x, %ten : i32
  return %q : i32
}
