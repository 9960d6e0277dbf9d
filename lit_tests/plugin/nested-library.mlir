// REQUIRES: plugin
// RUN: %host %s --pass-pipeline='builtin.module(func.func(gaus-schedule))' | filecheck %s
// RUN: not %host %s --pass-pipeline='builtin.module(func.func(gaus-schedule{pool=adder:2}))' 2>&1 | filecheck %s --check-prefix=POOL

// It sees no other function, and so cannot share units with one.
// POOL: error: option 'pool' needs all kernels at once

// A nested pass sees the library beside its function.
"ssp.library"() <{sym_name = "ops"}> ({
  "ssp.operator_type"() <{sym_name = "slow", sspProperties = [#ssp.latency<7>]}> : () -> ()
}) : () -> ()

// CHECK: return {gaus.start = 7 : i64}
func.func @uses_library(%a: i32) -> i32 attributes {operator_lib = @ops} {
  %0 = arith.addi %a, %a {ssp.operator_type = @slow} : i32
  return %0 : i32
}
