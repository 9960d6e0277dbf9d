// REQUIRES: plugin
// RUN: %host %s --mlir-print-debuginfo --mlir-print-local-scope --mlir-print-elementsattrs-with-hex-if-larger=-1 --pass-pipeline='builtin.module(gaus-prepare)' | filecheck %s --check-prefixes=KEPT,PREPARED
// RUN: %host %s --mlir-print-debuginfo --mlir-print-local-scope --mlir-print-elementsattrs-with-hex-if-larger=-1 --pass-pipeline='builtin.module(gaus-schedule,gaus-apply)' | filecheck %s --check-prefixes=KEPT,APPLIED
// RUN: %host %s --mlir-print-debuginfo --mlir-print-local-scope --mlir-print-op-generic --pass-pipeline='builtin.module(gaus-schedule{report=%t.json},gaus-lower{report=%t.json})' | filecheck %s --check-prefix=LOWERED
// RUN: filecheck %s --check-prefix=REPORT < %t.json

// What a pass leaves alone comes back: data, a property that is no attribute, and foreign ops.
// KEPT: module @design attributes {mine.note = "<{ kept }>"}
// KEPT: @mask {{.*}} dense<{{\[\[}}true, false, false,
// KEPT: @blob {{.*}} dense<[1, 2]>
// KEPT: llvm.add %arg0, %arg0 overflow<nsw> : i32
// KEPT: "mine.port"() {sym_name = "port", type = memref<8xi32, "far">}

// PREPARED: affine.for
// PREPARED: arith.mulf {{.*}} loc(callsite("square" at "caller.c":3:4))
// APPLIED:  loopschedule.pipeline
// APPLIED:  arith.mulf {{.*}} loc(callsite("square" at "caller.c":3:4))

// A property of our CIRCT is an attribute in an older one. Hardware has its kernel's location.
// LOWERED-NOT: "-":
// LOWERED:     sym_name = "gaus_mulf
// LOWERED:     sym_visibility = "private"
// LOWERED:     "hw.instance"{{.*}} loc("kernel.c":1:2)
// LOWERED-NOT: "-":

// REPORT-DAG: "@square affine.for"
// REPORT-DAG: "name": "float_multiplier 0"
module @design attributes {mine.note = "<{ kept }>"} {
  memref.global constant @mask : memref<2x64xi1> = dense<"0x01000000000000000000000000000080">
  memref.global constant @blob : memref<2xi32> = dense_resource<blob>
  llvm.func @twice(%a: i32) -> i32 {
    %0 = llvm.add %a, %a overflow<nsw> : i32
    llvm.return %0 : i32
  }
  "mine.port"() {sym_name = "port", type = memref<8xi32, "far">} : () -> ()
  func.func @square(%a: memref<8xf32>, %b: memref<8xf32>) {
    affine.for %i = 0 to 8 {
      %0 = affine.load %a[%i] : memref<8xf32>
      %1 = arith.mulf %0, %0 : f32 loc(callsite("square" at "caller.c":3:4))
      affine.store %1, %b[%i] : memref<8xf32>
    }
    return
  } loc("kernel.c":1:2)
}
{-# dialect_resources: {builtin: {blob: "0x040000000100000002000000"}} #-}
