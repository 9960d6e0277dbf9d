// RUN: gaus-opt %s --verify-diagnostics --gaus-schedule=time-limit=1000

// More time for the loop does not hide that the function around it cannot be met.
func.func @late(%A: memref<8xi32>, %k: i32) attributes {gaus.options = "max-latency=5"} {
  // expected-error @below {{max-latency=5 cannot be met}}
  affine.for %i = 0 to 8 {
    affine.store %k, %A[%i] : memref<8xi32>
  }
  return
}
