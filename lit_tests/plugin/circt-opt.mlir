// REQUIRES: plugin, circt-opt
// RUN: %host %s --pass-pipeline='builtin.module(gaus-schedule,ssp-roundtrip{verify})' | filecheck %s
// RUN: %host %s --pass-pipeline='builtin.module(gaus-schedule,gaus-apply,ssp-roundtrip{verify})' | filecheck %s

// CIRCT's own verifier accepts the schedule. In CIRCT 1.140 it crashes without a `resource` block.
// CHECK: "ModuloProblem" [II<3>]
ssp.instance of "ModuloProblem" {
  library { operator_type @Mul [latency<3>] }
  resource { resource_type @Multiplier [limit<1>] }
  graph {
    %0 = operation<@Mul> @a(@a [dist<1>]) uses[@Multiplier]
    operation<@Mul> @b(%0) uses[@Multiplier]
  }
}
