// RUN: not gaus-opt %s --gaus-schedule='summary max-latency=1' 2>&1 | filecheck %s
// RUN: not gaus-opt %s --gaus-schedule='summary max-latency=1 report=%t.txt' 2>&1 | filecheck %s --check-prefix=KIND

// A run that fails prints no table.
// CHECK: error: max-latency=1 cannot be met
// CHECK-NOT: set by
// KIND: gaus-opt: error: gaus-schedule: option 'report' must end in .json or .html
ssp.instance @slow of "Problem" {
  library { operator_type @Op [latency<3>] }
  graph { operation<@Op>() }
}
