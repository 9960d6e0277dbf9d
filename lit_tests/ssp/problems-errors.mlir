// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule

// expected-error @below {{unknown problem class 'ModulProblem'; did you mean 'ModuloProblem'?}}
ssp.instance of "ModulProblem" { library {} graph {} }

// -----

ssp.instance of "Problem" {
  library {}
  graph {
    // expected-error @below {{not linked to an operator type}}
    operation<>()
  }
}

// -----

ssp.instance of "Problem" {
  library {
    // expected-error @below {{operator type @Add has no latency}}
    operator_type @Add
  }
  graph { operation<@Add>() }
}

// -----

ssp.instance of "Problem" {
  library {
    // expected-error @below {{occupancy must be an integer from 1}}
    operator_type @Add [latency<1>] {gaus.occupancy = 0}
  }
  graph { operation<@Add>() }
}

// -----

ssp.instance of "SharedOperatorsProblem" {
  library { operator_type @Add [latency<1>] }
  resource { resource_type @Adder [limit<1>] }
  graph {
    // expected-error @below {{unknown resource type @Ader; did you mean '@Adder'?}}
    operation<@Add>() uses[@Ader]
  }
}

// -----

ssp.instance of "SharedOperatorsProblem" {
  library { operator_type @Wire [latency<0>] }
  resource { resource_type @Bus [limit<1>] }
  graph {
    // expected-error @below {{latency 0 cannot use the limited resource @Bus}}
    operation<@Wire>() uses[@Bus]
  }
}

// -----

ssp.instance of "Problem" {
  library { operator_type @Add [latency<1>] }
  graph {
    // expected-error @below {{a Problem has no distances}}
    operation<@Add> @a(@a [dist<1>])
  }
}

// -----

ssp.instance of "CyclicProblem" {
  library { operator_type @Add [latency<1>] }
  graph {
    // expected-error @below {{cycle of distance 0}}
    operation<@Add> @a(@a)
  }
}

// -----

ssp.instance of "Problem" {
  library { operator_type @Add [latency<1>] }
  graph {
    // expected-error @below {{'gaus.bits' must be an integer, not "wide"}}
    operation<@Add>() {gaus.bits = "wide"}
  }
}

// -----

// expected-error @below {{ssp counts in 32 bits}}
ssp.instance of "Problem" {
  library { operator_type @Add [latency<1>] }
  graph { operation<@Add>() {gaus.release = 5000000000} }
}

// -----

// expected-warning @below {{II}}
ssp.instance of "CyclicProblem" {
  library { operator_type @Mul [latency<3>] }
  graph { operation<@Mul> @a(@a [dist<1>]) }
} {gaus.target_ii = 1}
