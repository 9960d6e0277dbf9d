// RUN: gaus-opt %s --gaus-schedule --gaus-verify | filecheck %s

// Whatever n * m is, each iteration reads what the one before wrote: 1 + 3 + 1 cycles.
// CHECK-LABEL: @product_in_an_affine_map
// CHECK: gaus.ii = 5 :
func.func @product_in_an_affine_map(%A: memref<?xi32>, %k: i32, %n: index, %m: index) {
  affine.for %i = 1 to 20 {
    %0 = affine.load %A[%i - 1 + symbol(%n) * symbol(%m)] : memref<?xi32>
    %1 = arith.muli %0, %k : i32
    affine.store %1, %A[%i + symbol(%n) * symbol(%m)] : memref<?xi32>
  }
  return
}

// Here no two iterations meet, and only the one port sets the II.
// CHECK-LABEL: @the_same_product_twice
// CHECK: gaus.ii = 2 :
func.func @the_same_product_twice(%A: memref<?xi32>, %k: i32, %n: index, %m: index) {
  affine.for %i = 1 to 20 {
    %0 = affine.load %A[%i + symbol(%n) * symbol(%m)] : memref<?xi32>
    %1 = arith.muli %0, %k : i32
    affine.store %1, %A[%i + symbol(%n) * symbol(%m)] : memref<?xi32>
  }
  return
}
