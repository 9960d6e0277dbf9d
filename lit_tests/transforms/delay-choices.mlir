// RUN: gaus-opt %s --gaus-prepare='rewrites=delay-choices' | FileCheck %s

// CHECK: %[[A:.*]] = arith.xori
// CHECK-NEXT: %[[B:.*]] = arith.xori
// CHECK-NEXT: %[[R:.*]] = arith.select %{{.*}}, %[[A]], %[[B]]
// CHECK-NEXT: affine.yield %[[R]]
func.func @f(%a: memref<8xi1>, %x: i32) -> i32 {
  %k = arith.constant 5 : i32
  %r = affine.for %i = 0 to 8 iter_args(%s = %x) -> i32 {
    %c = affine.load %a[%i] : memref<8xi1>
    %p = arith.muli %s, %s : i32
    %t = arith.select %c, %p, %s : i32
    %u = arith.xori %t, %k : i32
    affine.yield %u : i32
  }
  return %r : i32
}
