// RUN: gaus-opt %s --gaus-prepare='rewrites="balance"' | FileCheck %s

// CHECK: %[[LEFT:.*]] = arith.muli %arg0, %arg1
// CHECK-NEXT: %[[RIGHT:.*]] = arith.muli %arg2, %arg3
// CHECK-NEXT: arith.muli %[[LEFT]], %[[RIGHT]]
func.func @f(%a: i32, %b: i32, %c: i32, %d: i32) -> i32 {
  %0 = arith.muli %a, %b : i32
  %1 = arith.muli %0, %c : i32
  %2 = arith.muli %1, %d : i32
  return %2 : i32
}
