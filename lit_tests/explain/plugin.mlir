// REQUIRES: plugin
// RUN: rm -f %t.json %t.html
// RUN: %host %s --pass-pipeline='builtin.module(gaus-schedule{explain summary report=%t.html})' 2>&1 >/dev/null | filecheck %s
// RUN: filecheck %s --check-prefix=PAGE < %t.html
// RUN: %host %s --pass-pipeline='builtin.module(func.func(gaus-schedule{report=%t.json}))' -o %t
// RUN: filecheck %s --check-prefix=NESTED < %t.json
// RUN: %python %S/../plugin/Inputs/parity.py %S %host

// CHECK-DAG: @power affine.for plugin.mlir:16 {{.*}} recurrence
// CHECK-DAG: plugin.mlir:16:8: remark: II 4 is set by a recurrence of 4 cycles
// CHECK-DAG: plugin.mlir:17:10: note: 'arith.muli' has latency 4
// PAGE: <th>plugin.mlir:17<td> %y = arith.muli
// NESTED-DAG: "@power affine.for"
// NESTED-DAG: "@other func.func"
func.func @power(%k: i32) -> i32 {
  %r = affine.for %i = 0 to 8 iter_args(%x = %k) -> i32 {
    %y = arith.muli %x, %k {gaus.latency = 4} : i32
    affine.yield %y : i32
  }
  return %r : i32
}
func.func @other() {
  return
}
