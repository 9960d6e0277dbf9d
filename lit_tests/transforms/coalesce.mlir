// RUN: gaus-opt %s --gaus-prepare='rewrites="coalesce{loop=1}"' | FileCheck %s

// CHECK-NOT: .for
// CHECK: scf.while
// CHECK-NOT: .for
// CHECK: gaus.pipeline
func.func @f(%counts: memref<8xi32>, %m: memref<64xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 8 {
    %n = affine.load %counts[%i] : memref<8xi32>
    %end = arith.index_cast %n : i32 to index
    scf.for %j = %c0 to %end step %c1 {
      memref.store %n, %m[%j] : memref<64xi32>
    } {gaus.wait}
  }
  return
}
