// RUN: gaus-opt %s --gaus-prepare='rewrites="interleave"' | FileCheck %s

// CHECK: arith.constant -0.0
// CHECK: affine.for {{.*}} -> (f32, f32, f32, f32)
func.func @f(%a: memref<16xf32>, %x: f32) -> f32 {
  %r = affine.for %i = 0 to 16 iter_args(%s = %x) -> f32 {
    %v = affine.load %a[%i] : memref<16xf32>
    %t = arith.addf %s, %v fastmath<reassoc> : f32
    affine.yield %t : f32
  }
  return %r : f32
}
