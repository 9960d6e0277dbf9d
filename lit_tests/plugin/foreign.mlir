// REQUIRES: plugin
// RUN: %host %s --pass-pipeline='builtin.module(gaus-schedule)' 2>&1 | filecheck %s

// Bytes that are not UTF-8 pass through, and directives get their warnings in the host.
// CHECK: warning: 'rewind' is not carried out
// CHECK: memref<8xi32, #map, "stream:2;S">
// CHECK: blob = "\FF\00\C3", gaus.start = 0 : i64, "\FF\FE" = 1
func.func @f(%a: memref<8xi32, affine_map<(d) -> (d mod 2, d floordiv 2)>, "stream:2;S">, %k: i32) {
  affine.for %i = 0 to 8 {
    %0 = arith.muli %k, %k {blob = "\FF\00\C3", "\FF\FE" = 1} : i32
  } {rewind}
  return
}
