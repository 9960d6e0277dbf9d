// RUN: echo kept > %t.csv
// RUN: not gaus-sweep %s -j 1 --vary max-latency=1,2 --csv %t.csv 2>&1 | filecheck %s
// RUN: grep kept %t.csv
// RUN: not gaus-sweep %s --vary ii=4..1 2>&1 | filecheck %s --check-prefix=RANGE
// RUN: not gaus-sweep %s --vary ii=1..99999999 2>&1 | filecheck %s --check-prefix=MANY
// RUN: not gaus-sweep %s --vary ii=1 --csv %s 2>&1 | filecheck %s --check-prefix=INPUT
// RUN: not gaus-sweep %s --vary budget.dsp=4 --options flatten=false 2>&1 \
// RUN:   | filecheck %s --check-prefix=BUDGET
// RUN: not gaus-sweep %s --vary ii=1 --options "budget=dsp:4 exclusive=false" 2>&1 \
// RUN:   | filecheck %s --check-prefix=BUDGET

// CHECK: warning: max-latency=1 failed:
// CHECK: warning: max-latency=2 failed:
// CHECK: gaus-sweep: error: no point of the sweep has a schedule
// RANGE: gaus-sweep: error: the range '4..1' must rise
// MANY:  gaus-sweep: error: a sweep has at most 10,000 points
// INPUT: gaus-sweep: error: the CSV would replace
// BUDGET: gaus-sweep: error: a sweep with a budget always sets {{flatten|exclusive}}=true
func.func @square(%a: i32) -> i32 {
  %0 = arith.muli %a, %a : i32
  return %0 : i32
}
