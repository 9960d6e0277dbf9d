// RUN: gaus-opt %s --gaus-prepare='rewrites="distribute{fine=true}"' | FileCheck %s

// CHECK: affine.for
// CHECK-NEXT: affine.store %arg2, %arg0
// CHECK-NEXT: }
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.store %arg2, %arg1
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %a[%i] : memref<8xi32>
    affine.store %x, %b[%i] : memref<8xi32>
  }
  return
}
