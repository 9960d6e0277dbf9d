// RUN: gaus-opt %s --split-input-file --gaus-schedule='cycle-time=5 objective=latency' --gaus-verify=cycle-time=5 | filecheck %s

// CHECK-LABEL: @two_to_a_cycle
// CHECK: @a() [t<0>, z<0.000000e+00 : f32>]
// CHECK: @b({{.*}}) [t<0>, z<2.500000e+00 : f32>]
// CHECK: @c({{.*}}) [t<1>, z<0.000000e+00 : f32>]
// CHECK: @d({{.*}}) [t<1>, z<2.500000e+00 : f32>]
ssp.instance @two_to_a_cycle of "ChainingProblem" {
  library { operator_type @Add [latency<0>, incDelay<2.5>, outDelay<2.5>] }
  graph {
    %0 = operation<@Add> @a()
    %1 = operation<@Add> @b(%0)
    %2 = operation<@Add> @c(%1)
    operation<@Add> @d(%2)
  }
}

// -----

// The clock puts a register into the recurrence.
// CHECK-LABEL: @recurrence of "ChainingCyclicProblem" [II<2>]
ssp.instance @recurrence of "ChainingCyclicProblem" {
  library {
    operator_type @Add [latency<0>, incDelay<3.0>, outDelay<3.0>]
    operator_type @Store [latency<1>, incDelay<3.0>, outDelay<0.0>]
  }
  graph {
    %0 = operation<@Add> @add(@store [dist<1>])
    operation<@Store> @store(%0)
  }
}

// -----

// Chaining combines with limits.
// CHECK-LABEL: @with_limits
// CHECK: gaus.length = 3
ssp.instance @with_limits of "SharedOperatorsProblem" {
  library {
    operator_type @Add [latency<0>, incDelay<3.0>, outDelay<3.0>]
    operator_type @Store [latency<1>, incDelay<3.0>, outDelay<0.0>]
  }
  resource { resource_type @Port [limit<1>] }
  graph {
    %0 = operation<@Add>()
    operation<@Store>(%0) uses[@Port]
    operation<@Store>(%0) uses[@Port]
  }
}
