// REQUIRES: plugin
// RUN: not %host %s --pass-pipeline='builtin.module(gaus-schedule{max-latency=2})' 2>&1 | filecheck %s --check-prefix=LATE
// RUN: not %host %s --pass-pipeline='builtin.module(gaus-schedule{sead=2})' 2>&1 | filecheck %s --check-prefix=OPTION
// RUN: not env GAUS_OPT=%t.absent %host %s --pass-pipeline='builtin.module(gaus-verify)' 2>&1 | filecheck %s --check-prefix=MISSING
// RUN: not env GAUS_OPT=false %host %s --pass-pipeline='builtin.module(gaus-verify)' 2>&1 | filecheck %s --check-prefix=DYING

// LATE: schedule-errors.mlir:12:8: error: max-latency=2 cannot be met
// OPTION: error: gaus-schedule: unknown option 'sead'; did you mean 'seed'?
// MISSING: error: GausPlugin.so: cannot start '{{.*}}.absent': No such file or directory; put gaus-opt on PATH
// DYING: error: GausPlugin.so: 'false' exited with status 1 before it had answered
func.func @slow(%a: i32) -> i32 {
  %0 = arith.muli %a, %a {gaus.latency = 3} : i32
  return %0 : i32
}
