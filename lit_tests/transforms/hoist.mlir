// RUN: gaus-opt %s --gaus-prepare='rewrites="hoist"' | FileCheck %s

// CHECK: arith.muli
// CHECK-NEXT: affine.for
func.func @f(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    %p = arith.muli %x, %x : i32
    affine.store %p, %a[%i] : memref<8xi32>
  }
  return
}
