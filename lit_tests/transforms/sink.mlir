// RUN: gaus-opt %s --gaus-prepare='rewrites="sink{guards=true}"' | FileCheck %s

// CHECK: affine.for
// CHECK-NEXT: affine.for %[[J:.*]] = 0 to 6
// CHECK-NEXT: affine.if #{{.*}}(%[[J]])
// CHECK-NEXT: affine.store %arg2, %arg1
func.func @f(%a: memref<4x6xi32>, %b: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.store %x, %b[%i] : memref<4xi32>
    affine.for %j = 0 to 6 { affine.store %x, %a[%i, %j] : memref<4x6xi32> }
  }
  return
}
