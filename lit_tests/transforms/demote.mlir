// RUN: gaus-opt %s --gaus-prepare='rewrites="demote"' | FileCheck %s

// CHECK: %[[WORD:.*]] = memref.alloca() : memref<f32>
// CHECK: affine.for %{{.*}} = 0 to 16 {
// CHECK: affine.load %[[WORD]][]
// CHECK: affine.store %{{.*}}, %[[WORD]][]
func.func @f(%a: memref<16xf32>, %x: f32) -> f32 {
  %r = affine.for %i = 0 to 16 iter_args(%s = %x) -> f32 {
    %v = affine.load %a[%i] : memref<16xf32>
    %t = arith.addf %s, %v fastmath<reassoc> : f32
    affine.yield %t : f32
  }
  return %r : f32
}
