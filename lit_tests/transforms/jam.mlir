// RUN: gaus-opt %s --gaus-prepare='rewrites="jam{factors=1,3}"' | FileCheck %s
// RUN: not gaus-opt %s --gaus-prepare='rewrites="jam{factors=2,2}"' 2>&1 | FileCheck %s --check-prefix=ILLEGAL

// The last tile has two iterations, so the third is guarded.
// CHECK: affine.for %{{.*}} = 0 to 7 {
// CHECK-NEXT: affine.for %{{.*}} = 0 to 3 {
// CHECK-COUNT-2: affine.store
// CHECK: affine.if
// CHECK: affine.store
// ILLEGAL: error: these factors would reverse a dependence
func.func @f(%a: memref<8x9xi32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 8 {
      %x = affine.load %a[%i - 1, %j + 1] : memref<8x9xi32>
      affine.store %x, %a[%i, %j] : memref<8x9xi32>
    }
  }
  return
}
