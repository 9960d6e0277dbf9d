// REQUIRES: plugin, circt-opt
// RUN: %host %s --pass-pipeline='builtin.module(gaus-schedule,ssp-roundtrip{verify})' | filecheck %s

// CIRCT's own verifier accepts the schedule.
// CHECK: "CyclicProblem" [II<3>]
ssp.instance of "CyclicProblem" {
  library { operator_type @Mul [latency<3>] }
  graph { operation<@Mul> @a(@a [dist<1>]) }
}
