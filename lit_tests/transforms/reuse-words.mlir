// RUN: gaus-opt %s --gaus-prepare='rewrites="reuse-words"' | FileCheck %s

// CHECK: %[[FIRST:.*]] = affine.load %arg0[0]
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 8 iter_args(%[[BEFORE:.*]] = %[[FIRST]])
// CHECK-NEXT: %[[WORD:.*]] = affine.load %arg0[%[[I]] + 1]
// CHECK-NEXT: arith.subi %[[WORD]], %[[BEFORE]]
func.func @f(%a: memref<9xi32>, %o: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<9xi32>
    %y = affine.load %a[%i + 1] : memref<9xi32>
    %d = arith.subi %y, %x : i32
    affine.store %d, %o[%i] : memref<8xi32>
  }
  return
}
