// RUN: gaus-opt %s --gaus-prepare='rewrites="inline"' | FileCheck %s

// CHECK-NOT: @square
func.func private @square(%x: i32) -> i32 {
  %p = arith.muli %x, %x : i32
  return %p : i32
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: arith.muli %arg0, %arg0
func.func @f(%x: i32) -> i32 {
  %p = call @square(%x) : (i32) -> i32
  return %p : i32
}
