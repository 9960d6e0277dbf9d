// RUN: gaus-opt %s --gaus-prepare='rewrites="interchange{order=1,0}"' | FileCheck %s

// RUN: sed 's/%%a\[%%i, %%j\]/%%a[0, %%i + %%j - %%j floordiv 2]/' %s \
// RUN:   | not gaus-opt --gaus-prepare=rewrites=interchange 2>&1 | FileCheck %s --check-prefix=ILLEGAL

// CHECK: affine.for %[[J:.*]] = 0 to 6
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 4
// CHECK-NEXT: affine.store %arg1, %arg0[%[[I]], %[[J]]]
// ILLEGAL: error: this order of the loops would reverse a dependence
func.func @f(%a: memref<4x6xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 6 { affine.store %x, %a[%i, %j] : memref<4x6xi32> }
  }
  return
}
