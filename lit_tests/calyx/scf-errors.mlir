// RUN: gaus-opt %s --verify-diagnostics --pass-pipeline='builtin.module(lower-scf-to-calyx,gaus-schedule{max-latency=8})'

// An error about a group points at the op that the group came from.
func.func @chain(%a: i32) -> i32 {
  %square = arith.muli %a, %a : i32
  %cube = arith.muli %square, %a : i32
  // expected-error @below {{max-latency=8 cannot be met: the critical path '@bb0_0' -> '@bb0_1' -> '@ret_assign_0' ends in cycle 9}}
  return %cube : i32
}
