// RUN: gaus-opt %s --gaus-schedule='pool=mul:5,div:2 explain' -o %t 2>&1 | filecheck %s --check-prefix=WHY
// RUN: gaus-opt %t --gaus-verify=pool=mul:5,div:2 | filecheck %s
// RUN: gaus-opt %t --gaus-schedule | filecheck %s --check-prefix=FREE
// RUN: gaus-opt %S/../../examples/chip.mlir --gaus-schedule=pool=multiplier:8 --gaus-apply | filecheck %s --check-prefix=EXAMPLE

// FREE-NOT: gaus.units
// EXAMPLE:  func.func @horner{{.*}}gaus.units = {multiplier = 4 : i64}
// EXAMPLE:  loopschedule.pipeline II = 2

// WHY:   remark: the kernel's share of the pool is 4 of 'mul': 1 cycle, a slowdown of 1.00 on 1 with the whole pool; an even split gives 2
// CHECK: gaus.units = {mul = 4 : i64}
ssp.instance @wide of "Problem" {
  library { operator_type @Op [latency<1>] }
  resource { resource_type @mul }
  graph {
    operation<@Op>() uses[@mul]
    operation<@Op>() uses[@mul]
    operation<@Op>() uses[@mul]
    operation<@Op>() uses[@mul]
  }
}

// A share never lifts a kernel's own limit.
// CHECK: ssp.instance @capped of "ModuloProblem" [II<2>]
// CHECK: gaus.units = {div = 1 : i64, mul = 1 : i64}
ssp.instance @capped of "ModuloProblem" {
  library { operator_type @Op [latency<1>] }
  resource {
    resource_type @mul
    resource_type @div [limit<1>]
  }
  graph {
    operation<@Op>() uses[@mul, @div]
    operation<@Op>() uses[@mul, @div]
  }
}

// CHECK:     ssp.instance @idle
// CHECK-NOT: gaus.units
ssp.instance @idle of "Problem" {
  library { operator_type @Op [latency<1>] }
  graph { operation<@Op>() }
}
