// RUN: gaus-sweep %s --vary ii=1..3 --vary units.multiplier=1,2 --csv %t.csv --plot %t.svg 2>&1 | filecheck %s
// RUN: filecheck %s --check-prefix=CSV < %t.csv
// RUN: filecheck %s --check-prefix=PLOT < %t.svg
// RUN: gaus-sweep -j 1 --vary cycle-time=1.5..2.5:0.5 --options objective=latency < %s | filecheck %s --check-prefix=CLOCK

// CHECK:      warning: ii=1 units=multiplier:1 failed: {{.*}}sweep.mlir:{{[0-9]+}}:{{[0-9]+}}: ii=1 cannot be met
// CHECK-NEXT: ii cycles units.multiplier cost options
// CHECK-NEXT: 1 {{[0-9]+}} 2 {{[0-9]+}} ii=1 units=multiplier:2
// CHECK-NEXT: 2 {{[0-9]+}} 1 {{[0-9]+}} ii=2 units=multiplier:1
// CHECK-NOT:  ii=3

// CSV:      status,ii,cycles,units.multiplier,cost,options,error
// CSV-NEXT: failed,,,,,ii=1 units=multiplier:1,"error:
// CSV-NEXT: front,1,
// CSV:      beaten,3,

// PLOT: >units.multiplier</text>

// CLOCK:      ii cycles cycle-time cost options
// CLOCK-NEXT: 1 23 2 31 objective=latency cycle-time=2
// CLOCK-NEXT: 1 24 1.5 33 objective=latency cycle-time=1.5
// CLOCK-NOT:  cycle-time=2.5
func.func @cube(%X: memref<16xi32>, %Y: memref<16xi32>) {
  affine.for %i = 0 to 16 {
    %x = affine.load %X[%i] : memref<16xi32>
    %square = arith.muli %x, %x : i32
    %cube = arith.muli %square, %x : i32
    affine.store %cube, %Y[%i] : memref<16xi32>
  }
  return
}
