// RUN: gaus-opt %s --gaus-prepare='rewrites=speculate-loads' | FileCheck %s

// Only the load that is known to stay in bounds moves.
// CHECK: affine.for
// CHECK-NEXT: affine.load %arg0
// CHECK-NEXT: scf.if
// CHECK-NEXT: affine.load %arg1
func.func @f(%a: memref<8xi32>, %b: memref<4xi32>, %out: memref<8xi32>, %c: i1) {
  affine.for %i = 0 to 8 {
    scf.if %c {
      %x = affine.load %a[%i] : memref<8xi32>
      %y = affine.load %b[%i] : memref<4xi32>
      %s = arith.addi %x, %y : i32
      affine.store %s, %out[%i] : memref<8xi32>
    }
  }
  return
}
