// RUN: gaus-opt %s --split-input-file --verify-diagnostics --export-ssp=ii=1 | filecheck %s

// expected-warning @below {{ssp cannot express release times and deadlines}}
func.func @late(%a: i32) -> i32 {
  %0 = arith.addi %a, %a {gaus.release = 2} : i32
  return %0 : i32
}

// -----

// The loop that cannot be scheduled is still exported.
// CHECK: // affine.for
func.func @power(%x: i32) -> i32 {
  // expected-warning @below {{ssp cannot express some loop-carried values: 1 written as auxiliary}}
  %0 = affine.for %i = 0 to 8 iter_args(%product = %x) -> i32 {
    // expected-warning @below {{the regions around this one are not exported: ii=1 cannot be met}}
    %1 = arith.muli %product, %x {gaus.latency = 3} : i32
    affine.yield %1 : i32
  }
  return %0 : i32
}
