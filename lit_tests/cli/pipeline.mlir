// RUN: gaus-opt %s --pass-pipeline='builtin.module(canonicalize,func.func(gaus-schedule{objective=latency},gaus-verify),cse)' | filecheck %s
// RUN: gaus-opt -canonicalize -gaus-schedule -emit-bytecode < %s | gaus-opt -gaus-verify -cse | filecheck %s

// The dead op goes before scheduling, and the twin goes after it.
// CHECK: arith.muli {{.*}}gaus.start = 0
// CHECK-NEXT: arith.addi %0, %0 {gaus.start = 3
// CHECK-NOT: arith
// CHECK: gaus.start
func.func @twice(%a: i32) -> i32 {
  %0 = arith.muli %a, %a {gaus.latency = 3} : i32
  %1 = arith.muli %a, %a {gaus.latency = 3} : i32
  %2 = arith.addi %0, %1 : i32
  %dead = arith.subi %2, %a : i32
  return %2 : i32
}
