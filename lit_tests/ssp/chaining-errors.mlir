// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule=cycle-time=5

ssp.instance of "ChainingProblem" {
  library {
    // expected-error @below {{operator type @Add needs incDelay and outDelay}}
    operator_type @Add [latency<0>, incDelay<1.0>]
  }
  graph {}
}

// -----

ssp.instance of "ChainingProblem" {
  library {
    // expected-error @below {{the incoming and outgoing delay must be equal}}
    operator_type @Add [latency<0>, incDelay<1.0>, outDelay<2.0>]
  }
  graph {}
}

// -----

ssp.instance of "ChainingProblem" {
  library {
    // expected-error @below {{a delay must be finite and at least 0, not inf}}
    operator_type @Add [latency<1>, incDelay<0x7F800000 : f32>, outDelay<2.0>]
  }
  graph {}
}

// -----

ssp.instance of "ChainingProblem" {
  library { operator_type @Div [latency<0>, incDelay<6.0>, outDelay<6.0>] }
  graph {
    // expected-error @below {{cycle-time=6}}
    operation<@Div>()
  }
}

// -----

ssp.instance of "ChainingCyclicProblem" {
  library { operator_type @Add [latency<0>, incDelay<1.0>, outDelay<1.0>] }
  graph {
    %0 = operation<@Add>()
    // expected-error @below {{only an auxiliary dependence can have a distance}}
    operation<@Add>(%0 [dist<1>])
  }
}
