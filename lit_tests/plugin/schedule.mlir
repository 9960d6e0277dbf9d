// REQUIRES: plugin
// RUN: %host %s --mlir-print-debuginfo --mlir-print-local-scope --pass-pipeline='builtin.module(gaus-schedule{ii=4},gaus-verify{ii=4})' | filecheck %s
// RUN: %host %s --mlir-print-debuginfo --mlir-print-local-scope --pass-pipeline='builtin.module(func.func(gaus-schedule{ii=4},gaus-verify{ii=4}))' | filecheck %s

// Locations stay, and so do types that are legal only while the host's dialects are loaded.
// CHECK-LABEL: @copy
// CHECK-SAME: memref<8xvector<2x!llvm.ptr>, #llvm.address_space<3>>
// CHECK: affine.load {{.*}}gaus.start = 0 : i64{{.*}} loc("sample")
// CHECK: gaus.ii = 4
func.func @copy(%A: memref<8xi32>, %B: memref<8xi32>, %unused: memref<8xvector<2x!llvm.ptr>, #llvm.address_space<3>>) {
  affine.for %i = 0 to 8 {
    %0 = affine.load %A[%i] : memref<8xi32> loc("sample")
    affine.store %0, %B[%i] : memref<8xi32>
  }
  return
}

// A dialect that neither side knows; an attribute of an earlier run goes.
// CHECK-LABEL: @foreign
// CHECK: "mine.mac"(%arg0) <{mode = #mine.mode<fast>}> {gaus.latency = 2 : i64, gaus.start = 0 : i64}
// CHECK: return {gaus.start = 2 : i64}
func.func @foreign(%a: i32) -> i32 {
  %0 = "mine.mac"(%a) <{mode = #mine.mode<fast>}> {gaus.latency = 2, gaus.start = 7, gaus.start_in_cycle = 1.0} : (i32) -> i32
  return %0 : i32
}

// CHECK-LABEL: @branches
// CHECK: cf.br {{.*}}gaus.start
func.func @branches(%a: i32) -> i32 {
  cf.br ^next(%a : i32)
^next(%b: i32):
  return %b : i32
}

// CHECK-LABEL: @declared
func.func private @declared(i32)
