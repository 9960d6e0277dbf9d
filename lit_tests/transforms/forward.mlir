// RUN: gaus-opt %s --gaus-prepare='rewrites="forward"' | FileCheck %s

// CHECK: affine.store %arg1, %arg0[3]
// CHECK-NEXT: return %arg1
func.func @f(%a: memref<8xi32>, %x: i32) -> i32 {
  affine.store %x, %a[3] : memref<8xi32>
  %v = affine.load %a[3] : memref<8xi32>
  return %v : i32
}
