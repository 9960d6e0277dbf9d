// RUN: gaus-opt %s --gaus-prepare='rewrites="narrow"' | FileCheck %s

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

// A product of two bytes has 16 bits, and a sum of 64 of them has 22.
// CHECK-LABEL: @dot
// CHECK: affine.for {{.*}} -> (i22)
// CHECK: arith.muli {{.*}} : i16
// CHECK: arith.addi {{.*}} : i22
func.func @dot(%a: memref<64xi8>, %b: memref<64xi8>) -> i32 {
  %zero = arith.constant 0 : i32
  %r = affine.for %i = 0 to 64 iter_args(%s = %zero) -> i32 {
    %x = affine.load %a[%i] : memref<64xi8>
    %y = affine.load %b[%i] : memref<64xi8>
    %p = arith.extsi %x : i8 to i32
    %q = arith.extsi %y : i8 to i32
    %m = arith.muli %p, %q : i32
    %t = arith.addi %s, %m : i32
    affine.yield %t : i32
  }
  return %r : i32
}

// Only the bits 4 to 11 of the product are read.
// CHECK-LABEL: @masked
// CHECK: arith.muli %{{[0-9]+}}, %{{[0-9]+}} : i12
func.func @masked(%x: i32, %y: i32) -> i32 {
  %four = arith.constant 4 : i32
  %mask = arith.constant 255 : i32
  %m = arith.muli %x, %y overflow<nsw> : i32
  %s = arith.shrui %m, %four : i32
  %r = arith.andi %s, %mask : i32
  return %r : i32
}
