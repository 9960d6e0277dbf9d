// RUN: gaus-opt %s --gaus-schedule=max-latency=1000000000000 | filecheck %s --check-prefixes=CHECK,SUM
// RUN: gaus-opt %s --gaus-schedule='max-latency=1000000000000 objective=memory' | filecheck %s --check-prefixes=CHECK,PEAK
// RUN: gaus-opt %s --gaus-schedule='max-latency=9000000 scheduler=gaus' | filecheck %s --check-prefixes=CHECK,SUM

// Far more cycles are allowed than the work needs. None of them buys anything, so none is taken.

// Each value is held for one cycle.
// CHECK-LABEL: @chain
// SUM: gaus.cost = 40 : i64, gaus.length = 2000001 :
// PEAK: gaus.cost = 32 : i64, gaus.length = 2000001 :
ssp.instance @chain of "Problem" {
  library {
    operator_type @Slow [latency<1000000>]
    operator_type @Add [latency<1>]
  }
  graph {
    %0 = operation<@Slow>() {gaus.bits = 32}
    %1 = operation<@Slow>(%0) {gaus.bits = 8}
    operation<@Add>(%1)
  }
}

// The addend waits for 3 cycles, and the product for 1. In the last cycle both are held.
// CHECK-LABEL: @multiply_add
// SUM-SAME: gaus.cost = 128 : i64, gaus.length = 3 :
// PEAK-SAME: gaus.cost = 64 : i64, gaus.length = 3 :
hw.module @multiply_add(in %a: i32, in %b: i32, out y: i32) {
  %0 = comb.mul %a, %a : i32
  %1 = comb.add %0, %b : i32
  hw.output %1 : i32
}

// Load, multiply and store: 1 + 3 + 1 cycles.
// CHECK-LABEL: @scale
// CHECK: gaus.ii = 1 : i64, gaus.length = 5 :
func.func @scale(%A: memref<8xi32>, %B: memref<8xi32>, %k: i32) {
  affine.for %i = 0 to 8 {
    %0 = affine.load %A[%i] : memref<8xi32>
    %1 = arith.muli %0, %k : i32
    affine.store %1, %B[%i] : memref<8xi32>
  }
  return
}
