// RUN: gaus-opt %s --gaus-prepare | filecheck %s --check-prefix=PREPARED
// RUN: gaus-opt %s --gaus-prepare --gaus-schedule --gaus-lower | filecheck %s --check-prefix=LOWERED
// RUN: gaus-opt %s --gaus-compile | filecheck %s --check-prefix=VERILOG

// PREPARED:      %[[FIRST:.*]] = affine.load %arg1[]
// PREPARED-NEXT: %[[LAST:.*]] = affine.for {{.*}} iter_args(%{{.*}} = %[[FIRST]])
// PREPARED:      affine.store %[[LAST]], %arg1[]

// LOWERED-NOT: func.func
// LOWERED:     hw.module @sum(in %ap_clk : !seq.clock, in %ap_rst : i1, in %ap_start : i1, out ap_done : i1

// VERILOG: module sum(
// VERILOG: output [5:0]  arg0_address0,
func.func @sum(%a: memref<64xi32>, %sum: memref<i32>) {
  affine.for %i = 0 to 64 {
    %v = affine.load %a[%i] : memref<64xi32>
    %s = affine.load %sum[] : memref<i32>
    %t = arith.addi %s, %v : i32
    affine.store %t, %sum[] : memref<i32>
  }
  return
}
