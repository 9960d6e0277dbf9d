// RUN: gaus-opt %s --split-input-file --gaus-schedule --gaus-verify | filecheck %s

// The narrow value waits, and not the wide one. Old times go; attributes of others stay.
// CHECK-LABEL: @two_sinks
// CHECK: @wide() [t<2>] {gaus.bits = 32 : i64, mine = "x"}
// CHECK: @slow() [t<0>]
// CHECK: @join({{.*}}) [t<3>]
// CHECK: @aside(@slow) [t<3>]
// CHECK: {gaus.bound = 33 : i64, gaus.cost = 33 : i64, gaus.length = 4 : i64}
ssp.instance @two_sinks of "Problem" [II<7>] {
  library {
    operator_type @Add [latency<1>]
    operator_type @Mul [latency<3>]
  }
  graph {
    %0 = operation<@Add> @wide() [t<9>, z<1.0>] {gaus.bits = 32, mine = "x"}
    %1 = operation<@Mul> @slow()
    operation<@Add> @join(%0, %1) {gaus.deadline = 3}
    operation<@Add> @aside(@slow)
  }
}

// -----

// CHECK-LABEL: @recurrence of "CyclicProblem" [II<2>]
ssp.instance @recurrence of "CyclicProblem" [II<9>] {
  library { operator_type @Op [latency<2>] }
  graph {
    %0 = operation<@Op> @first(@"sec\22ond é" [dist<2>])
    operation<@Op> @"sec\22ond é"(%0)
  }
}

// -----

// CHECK-LABEL: @one_slow_unit
// CHECK-DAG: [t<0>]
// CHECK-DAG: [t<2>]
// CHECK-DAG: [t<4>]
// CHECK: gaus.length = 5
ssp.instance @one_slow_unit of "SharedOperatorsProblem" {
  library { operator_type @Div [latency<1>] {gaus.occupancy = 2} }
  resource {
    resource_type @Divider [limit<1>]
    resource_type @Free [limit<0>]
  }
  graph {
    operation<@Div>() uses[@Free, @Divider]
    operation<@Div>() uses[@Divider]
    operation<@Div>() uses[@Divider, @Free]
  }
}

// -----

// Types may lie outside the instance.
// CHECK-LABEL: @ports of "ModuloProblem" [II<2>]
ssp.library @Operators { operator_type @Load [latency<1>] }
ssp.resource @Units { resource_type @Port [limit<2>] }
ssp.instance @ports of "ModuloProblem" {
  library {}
  graph {
    operation<@Operators::@Load>() uses[@Units::@Port]
    operation<@Operators::@Load>() uses[@Units::@Port]
    operation<@Operators::@Load>() uses[@Units::@Port]
  }
}

// -----

// CHECK-LABEL: @overrides of "CyclicProblem" [II<3>]
// CHECK: @pinned() [t<4>]
// CHECK: @after({{.*}}) [t<9>]
ssp.instance @overrides of "CyclicProblem" {
  library { operator_type @Op [latency<1>] }
  graph {
    %0 = operation<@Op> @pinned() {gaus.release = 4, gaus.deadline = 4, gaus.latency = 5}
    operation<@Op> @after(%0)
  }
} {gaus.target_ii = 3}

// -----

// CHECK-LABEL: @empty of "Problem"
// CHECK: gaus.length = 0
// CHECK-LABEL: @empty_loop of "ModuloProblem" [II<1>]
ssp.instance @empty of "Problem" { library {} graph {} }
ssp.instance @empty_loop of "ModuloProblem" { library {} graph {} }
