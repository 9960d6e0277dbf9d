// RUN: gaus-opt %s --gaus-prepare='rewrites="expand{depth=0}"' | FileCheck %s

// CHECK: %[[COPIES:.*]] = memref.alloca() : memref<8x2xi32>
// CHECK-NEXT: affine.for %[[I:.*]] = 0 to 8
// CHECK: affine.store %{{.*}}, %[[COPIES]][%[[I]], 1]
func.func @f(%a: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %t = memref.alloca() : memref<2xi32>
    %v = affine.load %a[%i] : memref<8xi32>
    affine.store %v, %t[1] : memref<2xi32>
    %w = affine.load %t[1] : memref<2xi32>
    %s = arith.addi %v, %w : i32
    affine.store %s, %a[%i] : memref<8xi32>
  }
  return
}
