// REQUIRES: plugin
// RUN: %host %s --pass-pipeline='builtin.module(gaus-schedule)' 2>&1 | filecheck %s

// Bytes that are not UTF-8 pass through, and directives get their warnings in the host.
// CHECK: warning: 'rewind' is not carried out
// CHECK: memref<8x!allo.Fixed<16, 8>, #map>
// CHECK: "\FF\FE" = 1
// CHECK-SAME: blob = "\FF\00\C3"
func.func @f(%a: memref<8x!allo.Fixed<16, 8>, affine_map<(d) -> (d mod 2, d floordiv 2)>>, %k: i32) {
  affine.for %i = 0 to 8 {
    %0 = arith.muli %k, %k {blob = "\FF\00\C3", "\FF\FE" = 1} : i32
  } {rewind}
  return
}
