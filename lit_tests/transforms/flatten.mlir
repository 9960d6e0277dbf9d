// RUN: gaus-opt %s --gaus-prepare='rewrites="flatten"' | FileCheck %s

// CHECK: affine.store
// CHECK-NEXT: }
// CHECK-NEXT: } {gaus.flatten}
func.func @f(%a: memref<4x6xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 6 { affine.store %x, %a[%i, %j] : memref<4x6xi32> }
  }
  return
}
