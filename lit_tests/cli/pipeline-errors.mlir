// RUN: not gaus-opt %s --split-input-file --gaus-schedule=max-latency=2 2>&1 > %t | filecheck %s
// RUN: not test -s %t

// CHECK: pipeline-errors.mlir:6:8: error: max-latency=2 cannot be met{{.*}}max-latency=3 works
func.func @slow(%a: i32) -> i32 {
  %0 = arith.muli %a, %a {gaus.latency = 3} : i32
  return %0 : i32
}

// -----

// CHECK: pipeline-errors.mlir:14:10: error: use of undeclared SSA value name
func.func @typo() -> i32 {
  return %missing : i32
}

// -----

ssp.instance of "Problem" {
  library {}
  // CHECK: pipeline-errors.mlir:22:11: error: {{.*}}invalid operator type: @Add
  graph { operation<@Add>() }
}

// -----

ssp.instance of "Problem" {
  library {}
  // CHECK: pipeline-errors.mlir:30:29: error: expected '>'
  graph { operation<@Library::Add>() }
}
