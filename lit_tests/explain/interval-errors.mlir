// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule=ii=2

ssp.instance @recurrence of "CyclicProblem" {
  library { operator_type @Op [latency<2>] }
  graph {
    // expected-error @+1 {{ii=2 cannot be met: the recurrence '@a' -> '@b' -> '@a' takes 4 cycles over distance 1; ii=4 works}}
    %0 = operation<@Op> @a(@b [dist<1>])
    // expected-note @+1 {{this operation is involved}}
    operation<@Op> @b(%0)
  }
}

// -----

// The second loop needs more than the first, which is the one that fails.
func.func @two_loops(%A: memref<64xi32> {gaus.ports = 1}, %k: i32) {
  affine.for %i = 0 to 32 {
    // expected-error @+1 {{resource '%arg0' is held for 3 cycles in all, and its limit is 1; ii=3 works in this region, and ii=7 works for the whole input}}
    %a = affine.load %A[%i] : memref<64xi32>
    %b = affine.load %A[%i + 1] : memref<64xi32>
    %c = affine.load %A[%i + 2] : memref<64xi32>
  }
  affine.for %i = 0 to 32 iter_args(%x = %k) -> i32 {
    %y = arith.muli %x, %k {gaus.latency = 7} : i32
    affine.yield %y : i32
  }
  return
}

// -----

// No II helps the second instance.
ssp.instance @first of "CyclicProblem" {
  library { operator_type @Op [latency<3>] }
  graph {
    // expected-error @+1 {{ii=3 works in this region, but no value was found for the whole input}}
    operation<@Op> @a(@a [dist<1>])
  }
}
ssp.instance @second of "Problem" {
  library { operator_type @Op [latency<3>] }
  graph {
    %0 = operation<@Op>()
    operation<@Op>(%0) {gaus.deadline = 1}
  }
}

// -----

// A search proves what no bound shows. List scheduling alone proves nothing, and says so.
// RUN: not gaus-opt %s --split-input-file --gaus-schedule='ii=2 scheduler=list' 2>&1 | filecheck %s
// CHECK: error: ii=2 was not reached: the search found no schedule {{.*}}; ii=3 works
// expected-error @+1 {{ii=2 cannot be met: no schedule that meets the timing constraints stays within the limits of 'unit'; ii=3 works}}
ssp.instance @conflict of "ModuloProblem" {
  library { operator_type @Op [latency<1>] }
  resource { resource_type @unit [limit<1>] }
  graph {
    operation<@Op>() uses[@unit] {gaus.deadline = 0}
    operation<@Op>() uses[@unit] {gaus.release = 2, gaus.deadline = 2}
  }
}
