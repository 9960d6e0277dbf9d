// RUN: gaus-opt %s --gaus-prepare='rewrites="skew"' | FileCheck %s

// CHECK: affine.for %[[T:.*]] = 0 to 9
// CHECK-NEXT: affine.for %[[I:.*]] = max #{{.*}}(%[[T]]) to min #{{.*}}(%[[T]])
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]], %[[T]] - %[[I]]]
func.func @f(%a: memref<4x6xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 6 { affine.store %x, %a[%i, %j] : memref<4x6xi32> }
  }
  return
}
