// RUN: gaus-opt %s --gaus-prepare='rewrites="bank{memory=1 factors=1,4}"' | FileCheck %s
// RUN: not gaus-opt %s --gaus-prepare='rewrites="bank{factors=2}"' 2>&1 | FileCheck %s --check-prefix=STATED

// CHECK: memref<8x8xi32> {gaus.partition = [{dim = 1 : i64, factor = 4 : i64, kind = "cyclic"}]}
// STATED: error: memory 0 cannot take these 1 factors
func.func @f(%a: memref<8xi32> {gaus.partition = [{dim = 0, kind = "block", factor = 2}]},
             %b: memref<8x8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    affine.store %x, %b[%i, %i] : memref<8x8xi32>
  }
  return
}
