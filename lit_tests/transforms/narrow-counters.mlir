// RUN: gaus-opt %s --gaus-prepare='rewrites="narrow-counters"' | FileCheck %s

// CHECK: affine.for {{.*}} -> (i4)
func.func @f(%a: memref<10xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r = affine.for %i = 0 to 10 iter_args(%n = %zero) -> i32 {
    affine.store %n, %a[%i] : memref<10xi32>
    %next = arith.addi %n, %one : i32
    affine.yield %next : i32
  }
  return
}
