// RUN: gaus-opt %s --verify-diagnostics --gaus-schedule=ii=4

// The two products may differ by 1.
func.func @two_products(%A: memref<?xi32>, %k: i32, %n: index, %m: index) {
  affine.for %i = 1 to 20 {
    // expected-error-re @below {{ii=4 cannot be met: the recurrence {{.*}}ii=5 works}}
    %0 = affine.load %A[%i + symbol(%n) * symbol(%n)] : memref<?xi32>
    %1 = arith.muli %0, %k : i32
    affine.store %1, %A[%i + symbol(%n) * symbol(%m)] : memref<?xi32>
  }
  return
}
