// RUN: gaus-opt %s --gaus-prepare='rewrites="derive-counters"' | FileCheck %s

// CHECK: affine.for %[[I:.*]] = 0 to 8 {
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]] * 3]
func.func @f(%a: memref<24xi32>, %x: i32) {
  %zero = arith.constant 0 : index
  %three = arith.constant 3 : index
  %r = affine.for %i = 0 to 8 iter_args(%at = %zero) -> index {
    memref.store %x, %a[%at] : memref<24xi32>
    %next = arith.addi %at, %three : index
    affine.yield %next : index
  }
  return
}
