// RUN: gaus-opt %s --gaus-prepare='rewrites="add-ports"' | FileCheck %s

// CHECK: memref.alloca() {gaus.read_ports = 1 : i64, gaus.write_ports = 1 : i64}
func.func @f(%a: memref<64xi32>, %o: memref<64xi32>) {
  %line = memref.alloca() : memref<8xi32>
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<64xi32>
    affine.store %x, %line[%i] : memref<8xi32>
  }
  affine.for %i = 8 to 64 {
    %old = affine.load %line[%i mod 8] : memref<8xi32>
    %x = affine.load %a[%i] : memref<64xi32>
    affine.store %x, %line[%i mod 8] : memref<8xi32>
    affine.store %old, %o[%i] : memref<64xi32>
  }
  return
}
