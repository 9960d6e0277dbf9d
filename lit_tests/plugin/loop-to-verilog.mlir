// REQUIRES: plugin, circt-opt, iverilog
// RUN: %host %s -o /dev/null --pass-pipeline='builtin.module(gaus-prepare,gaus-schedule,gaus-lower,lower-seq-to-sv,export-verilog)' > %t.sv
// RUN: iverilog -g2012 -o %t %t.sv %S/Inputs/dot_bench.sv
// RUN: vvp -n %t | filecheck %s

// The sum of (100 + i) * (i + 1). The weights are a resource, as those from PyTorch are.
// CHECK: result 14960
memref.global "private" constant @weights : memref<16xi32> = dense_resource<blob>
func.func @dot(%a: memref<16xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %weights = memref.get_global @weights : memref<16xi32>
  %sum = affine.for %i = 0 to 16 iter_args(%before = %zero) -> i32 {
    %x = affine.load %a[%i] : memref<16xi32>
    %w = affine.load %weights[%i] : memref<16xi32>
    %product = arith.muli %x, %w : i32
    %after = arith.addi %before, %product : i32
    affine.yield %after : i32
  }
  return %sum : i32
}
{-# dialect_resources: {builtin: {blob: "0x040000000100000002000000030000000400000005000000060000000700000008000000090000000A0000000B0000000C0000000D0000000E0000000F00000010000000"}} #-}
