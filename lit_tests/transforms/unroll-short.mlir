// RUN: gaus-opt %s --gaus-prepare='rewrites="unroll-short"' | FileCheck %s

// CHECK: affine.for %{{.*}} = 0 to 64 {
// CHECK-NOT: affine.for
// CHECK-COUNT-4: arith.xori
func.func @f(%a: memref<64xi8>) {
  %one = arith.constant 1 : i8
  affine.for %i = 0 to 64 {
    %x = affine.load %a[%i] : memref<64xi8>
    %r = affine.for %j = 0 to 4 iter_args(%s = %x) -> i8 {
      %t = arith.shrui %s, %one : i8
      %u = arith.xori %s, %t : i8
      affine.yield %u : i8
    }
    affine.store %r, %a[%i] : memref<64xi8>
  }
  return
}
