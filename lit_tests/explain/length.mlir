// RUN: gaus-opt %s --split-input-file --gaus-schedule='explain cycle-time=10' 2>&1 >/dev/null | filecheck %s
// RUN: gaus-opt %s --split-input-file --gaus-schedule='explain objective=resources max-latency=9' 2>&1 >/dev/null | filecheck %s --check-prefix=SLACK
// RUN: gaus-opt %s --split-input-file --gaus-schedule='explain objective=latency' 2>&1 >/dev/null | filecheck %s --check-prefix=PROOF

// CHECK: remark: length 6 (bound 6), registers 40 (bound 40)
// CHECK: remark: length 6 is set by the critical path, from a release in cycle 2
// CHECK: note: '@slow' has latency 3, and feeds '@join'
// CHECK-NEXT: @slow()
// CHECK: note: '@join' has latency 1, and ends the path
// CHECK-NEXT: @join(%0, %1)
// CHECK: remark: storage peaks at 40 bits in 2 values, at the end of cycle 4
// CHECK: note: '@wide' keeps 32 bits from cycle 4 until its last use in cycle 5
// CHECK-NEXT: @wide()
// CHECK: note: '@slow' keeps 8 bits from cycle 4 until its last use in cycle 5
// CHECK-NEXT: @slow()
ssp.instance @path of "Problem" {
  library {
    operator_type @Add [latency<1>]
    operator_type @Mul [latency<3>]
  }
  graph {
    %0 = operation<@Add> @wide() {gaus.bits = 32}
    %1 = operation<@Mul> @slow() {gaus.bits = 8, gaus.release = 2}
    operation<@Add> @join(%0, %1)
  }
}

// -----

// CHECK: remark: length 4 is set by a resource: at length 3, 4 operations hold resource 'unit'
// CHECK-COUNT-4: note: {{.*}} holds it for 1 cycle
// CHECK: remark: the critical path takes 1 cycle
// CHECK: remark: 2 units of 'unit' give length 2
ssp.instance @queue of "SharedOperatorsProblem" {
  library { operator_type @Op [latency<1>] }
  resource { resource_type @unit [limit<1>] }
  graph {
    operation<@Op>() uses[@unit]
    operation<@Op>() uses[@unit]
    operation<@Op>() uses[@unit]
    operation<@Op>() uses[@unit]
  }
}

// -----

// CHECK: note: '@a' has latency 0, and the clock adds 1 cycle on the way to '@b'
// CHECK: remark: cycle-time=12.5 gives length 0
ssp.instance @clock of "ChainingProblem" {
  library { operator_type @Gate [latency<0>, incDelay<6.25>, outDelay<6.25>] }
  graph {
    %0 = operation<@Gate> @a()
    operation<@Gate> @b(%0)
  }
}

// -----

// SLACK: remark: length {{[2-9]}} spends slack that max-latency=9 allows
ssp.instance @slack of "SharedOperatorsProblem" {
  library { operator_type @Op [latency<1>] }
  resource { resource_type @unit }
  graph {
    operation<@Op>() uses[@unit]
    operation<@Op>() uses[@unit]
  }
}

// -----

// Each resource alone allows length 2, but every two operations share one.
// CHECK: remark: length 3 is the least found within the resource limits
// PROOF: remark: length 3 is proved to be the least within the resource limits
ssp.instance @triangle of "SharedOperatorsProblem" {
  library { operator_type @Op [latency<1>] }
  resource {
    resource_type @x [limit<1>]
    resource_type @y [limit<1>]
    resource_type @z [limit<1>]
  }
  graph {
    operation<@Op>() uses[@x, @y]
    operation<@Op>() uses[@y, @z]
    operation<@Op>() uses[@z, @x]
  }
}
