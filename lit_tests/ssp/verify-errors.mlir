// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-verify='ii=2 max-latency=9 cycle-time=3'

ssp.instance of "Problem" {
  library { operator_type @Add [latency<1>] }
  graph {
    // expected-error @below {{has no start time}}
    operation<@Add>()
  }
}

// -----

ssp.instance of "Problem" {
  library { operator_type @Mul [latency<3>] }
  graph {
    // expected-note @below {{involved}}
    %0 = operation<@Mul> @a() [t<0>]
    // expected-error @below {{'@b' starts in cycle 2, but depends on '@a', which ends in cycle 3}}
    operation<@Mul> @b(%0) [t<2>]
  }
}

// -----

// expected-error @below {{the instance has no II}}
ssp.instance of "CyclicProblem" { library {} graph {} }

// -----

// expected-error @below {{the schedule has II 3, not ii=2}}
ssp.instance of "CyclicProblem" [II<3>] { library {} graph {} }

// -----

ssp.instance of "ModuloProblem" [II<2>] {
  library { operator_type @Load [latency<1>] }
  resource { resource_type @Port [limit<1>] }
  graph {
    // expected-error @below {{'Port' has 2 holders in cycle 0 modulo II 2}}
    operation<@Load>() uses[@Port] [t<0>]
    operation<@Load>() uses[@Port] [t<2>]
  }
}

// -----

ssp.instance of "Problem" {
  library { operator_type @Add [latency<1>] }
  graph {
    // expected-error @below {{past max-latency=9}}
    operation<@Add>() [t<9>]
  }
}

// -----

ssp.instance of "ChainingProblem" {
  library { operator_type @Add [latency<0>, incDelay<2.0>, outDelay<2.0>] }
  graph {
    %0 = operation<@Add>() [t<0>, z<0.0>]
    // expected-error @below {{takes 4, longer than cycle-time=3}}
    operation<@Add>(%0) [t<0>, z<2.0>]
  }
}

// -----

ssp.instance of "ChainingProblem" {
  library { operator_type @Add [latency<0>, incDelay<1.0>, outDelay<1.0>] }
  graph {
    // expected-error @below {{has no start time in its cycle}}
    operation<@Add>() [t<0>]
  }
}

// -----

// expected-warning @below {{'gaus.length' is 1, but the schedule ends at 4}}
ssp.instance of "Problem" {
  library { operator_type @Add [latency<1>] }
  graph { operation<@Add>() [t<3>] }
} {gaus.length = 1}
