// RUN: gaus-opt %s --gaus-prepare='rewrites="add-banks"' | FileCheck %s

// CHECK: memref.alloca() {gaus.partition = [{dim = 0 : i64, factor = 2 : i64, kind = "cyclic"}]}
func.func @f(%x: i32, %o: memref<7xi32>) {
  %t = memref.alloca() : memref<8xi32>
  affine.for %i = 0 to 8 { affine.store %x, %t[%i] : memref<8xi32> }
  affine.for %i = 0 to 7 {
    %a = affine.load %t[%i] : memref<8xi32>
    %b = affine.load %t[%i + 1] : memref<8xi32>
    %s = arith.addi %a, %b : i32
    affine.store %s, %o[%i] : memref<7xi32>
  }
  return
}
