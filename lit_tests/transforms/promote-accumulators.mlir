// RUN: gaus-opt %s --gaus-prepare='rewrites="promote-accumulators"' | FileCheck %s

// CHECK: %[[FIRST:.*]] = affine.load %arg1[0]
// CHECK-NEXT: %[[LAST:.*]] = affine.for {{.*}} iter_args(%{{.*}} = %[[FIRST]])
// CHECK: affine.store %[[LAST]], %arg1[0]
func.func @f(%a: memref<8xi32>, %sum: memref<1xi32>) {
  affine.for %i = 0 to 8 {
    %v = affine.load %a[%i] : memref<8xi32>
    %s = affine.load %sum[0] : memref<1xi32>
    %t = arith.addi %s, %v : i32
    affine.store %t, %sum[0] : memref<1xi32>
  }
  return
}
