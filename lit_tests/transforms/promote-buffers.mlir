// RUN: gaus-opt %s --gaus-prepare='rewrites="promote-buffers"' | FileCheck %s

// CHECK-NOT: memref.alloca
// CHECK: %[[WORD:.*]] = affine.load %arg0
// CHECK-NEXT: arith.addi %[[WORD]], %[[WORD]]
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
