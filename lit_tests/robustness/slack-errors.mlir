// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule
// RUN: not gaus-opt %s --gaus-schedule=max-latency=4503599627370497 2>&1 | filecheck %s

// CHECK: 'max-latency' must be an integer from 0 to 4,503,599,627,370,496

func.func @latency(%x: i32) {
  // expected-error @below {{latency must be an integer from 0 to 1,099,511,627,776}}
  %0 = arith.addi %x, %x {gaus.latency = 1099511627777} : i32
  return
}

// -----

func.func @target_ii() {
  // expected-error @below {{from 1 to 1,099,511,627,776}}
  affine.for %i = 0 to 8 {} {gaus.target_ii = 1099511627777}
  return
}

// -----

ssp.instance of "CyclicProblem" {
  library { operator_type @Op [latency<1>] }
  // expected-error @below {{a distance is at most 1,048,576}}
  graph { operation<@Op> @a(@a [dist<1048577>]) }
}
