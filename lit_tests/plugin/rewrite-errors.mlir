// REQUIRES: plugin
// RUN: not %host %s --pass-pipeline='builtin.module(func.func(gaus-prepare))' 2>&1 | filecheck %s --check-prefix=NESTED
// RUN: not %host %s --pass-pipeline='builtin.module(gaus-apply)' 2>&1 | filecheck %s --check-prefix=UNSCHEDULED

// NESTED: rewrite-errors.mlir:7:1: error: gaus-prepare may replace 'func.func'; run the pass on the module
// UNSCHEDULED: rewrite-errors.mlir:8:8: error: {{.*}}gaus-schedule
func.func @double(%a: i32) -> i32 {
  %0 = arith.addi %a, %a : i32
  return %0 : i32
}
