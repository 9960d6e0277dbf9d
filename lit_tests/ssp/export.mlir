// RUN: gaus-opt %s --export-ssp -o %t
// RUN: filecheck %s < %t
// RUN: gaus-opt %t --gaus-schedule | filecheck %s --check-prefix=SOLVED

// CHECK: // affine.for loc({{.*}}export.mlir"
// CHECK-NEXT: ssp.instance @region0 of "ModuloProblem"
// CHECK: @"affine.load{{.*}} [dist<1>]) uses[
// CHECK: @last(
// CHECK: // func.func loc(
// CHECK-NEXT: ssp.instance @region1 of "Problem"
// SOLVED: @region0 of "ModuloProblem" [II<5>]
func.func @scan(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 1 to 64 {
    %0 = affine.load %A[%i - 1] {gaus.latency = 1} : memref<64xi32>
    %1 = arith.muli %0, %k {gaus.latency = 3} : i32
    affine.store %1, %A[%i] {gaus.latency = 1} : memref<64xi32>
  }
  return
}
