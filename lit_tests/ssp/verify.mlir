// RUN: gaus-opt %s --gaus-verify='ii=2 max-latency=9 cycle-time=3' | filecheck %s

// A legal schedule passes unchanged, however wasteful.
// CHECK: @load(@store [dist<4>]) uses[@Port] [t<1>]
// CHECK: @store(%0) uses[@Port] [t<8>]
// CHECK-NOT: gaus.
ssp.instance of "ModuloProblem" [II<2>] {
  library { operator_type @Access [latency<1>] }
  resource { resource_type @Port [limit<1>] }
  graph {
    %0 = operation<@Access> @load(@store [dist<4>]) uses[@Port] [t<1>]
    operation<@Access> @store(%0) uses[@Port] [t<8>]
  }
}
