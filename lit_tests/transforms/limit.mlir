// RUN: gaus-opt %s --gaus-prepare='rewrites="limit{units=multiplier:1}"' --gaus-schedule --gaus-verify | FileCheck %s

// CHECK: gaus.limits = "multiplier:1"
// CHECK: gaus.ii = 2
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %y = arith.muli %x, %x : i32
    %z = arith.muli %x, %y : i32
    affine.store %z, %b[%i] : memref<8xi32>
  }
  return
}
