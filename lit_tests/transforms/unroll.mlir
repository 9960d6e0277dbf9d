// RUN: gaus-opt %s --gaus-prepare='rewrites="unroll{factor=2}"' | FileCheck %s

// CHECK: affine.for %[[I:.*]] = 0 to 2
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]] * 2]
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]] * 2 + 1]
// CHECK-NEXT: }
// CHECK-NEXT: affine.store %arg1, %arg0[4]
func.func @f(%a: memref<5xi32>, %x: i32) {
  affine.for %i = 0 to 5 { affine.store %x, %a[%i] : memref<5xi32> }
  return
}
