// RUN: gaus-opt %s --gaus-schedule=summary -o %t 2>&1 | filecheck %s
// RUN: filecheck %s --check-prefix=IR < %t

// A name stays on its line in the table, and survives in the IR.
// CHECK:      region at ops II wanted length objective cost bound set by
// CHECK-NEXT: @<é"\n> ssp.instance summary.mlir:10 1 3 3 3 registers 0 0 recurrence
// CHECK-NEXT: @plain ssp.instance summary.mlir:14 1 - - 1 registers 0 0 critical-path
// CHECK-NOT:  remark
// IR: ssp.instance @"<\C3\A9\22\0A>"
ssp.instance @"<é\22\n>" of "CyclicProblem" {
  library { operator_type @Op [latency<3>] }
  graph { operation<@Op> @a(@a [dist<1>]) }
} {gaus.target_ii = 3}
ssp.instance @plain of "Problem" {
  library { operator_type @Op [latency<1>] }
  graph { operation<@Op>() }
}
