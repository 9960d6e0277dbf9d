// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule='max-latency=2 cycle-time=5'

// The longest instance decides the value.
ssp.instance @short of "Problem" {
  library { operator_type @Op [latency<2>] }
  graph {
    %0 = operation<@Op> @a()
    // expected-error @+1 {{max-latency=2 cannot be met: the critical path '@a' -> '@b' ends in cycle 4; max-latency=4 works in this region, and max-latency=9 works for the whole input}}
    operation<@Op> @b(%0)
  }
}
ssp.instance @long of "Problem" {
  library { operator_type @Op [latency<9>] }
  graph { operation<@Op>() }
}

// -----

ssp.instance @queue of "SharedOperatorsProblem" {
  library { operator_type @Op [latency<1>] }
  resource { resource_type @unit [limit<1>] }
  graph {
    // expected-error @+1 {{3 operations hold resource 'unit' for 3 cycles in all, within 2 cycles, and its limit is 1; max-latency=3 works}}
    operation<@Op>() uses[@unit]
    operation<@Op>() uses[@unit]
    operation<@Op>() uses[@unit]
  }
}

// -----

// A slower clock alone would only lead to the next error.
ssp.instance @clock of "ChainingProblem" {
  library { operator_type @Op [latency<3>, incDelay<8.0>, outDelay<0.0>] }
  graph {
    // expected-error @+1 {{'@a' alone takes 8, longer than cycle-time=5; cycle-time=8 fits every operation, but then max-latency=2 cannot be met: the critical path '@a' ends in cycle 3; max-latency=3 works}}
    operation<@Op> @a()
  }
}

// -----

ssp.instance @deadline of "Problem" {
  library { operator_type @Op [latency<1>] }
  graph {
    %0 = operation<@Op> @a()
    // expected-error @+1 {{'@b' has deadline 0, but cannot start before cycle 1: it ends the path '@a' -> '@b'}}
    operation<@Op> @b(%0) {gaus.deadline = 0}
  }
}

// -----

ssp.instance @cycle of "Problem" {
  library { operator_type @Op [latency<1>] }
  graph {
    // expected-error @+1 {{dependence cycle of distance 0: '@a' -> '@b' -> '@a'}}
    %0 = operation<@Op> @a(@b)
    operation<@Op> @b(%0)
  }
}
