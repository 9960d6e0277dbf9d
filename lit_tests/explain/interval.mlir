// RUN: gaus-opt %s --split-input-file --gaus-schedule='explain cycle-time=10' 2>&1 >/dev/null | filecheck %s

// A memory port, its users, and one step and all steps towards II 1.
// CHECK: remark: II 3 (recurrence bound 1, resource bound 3), length 4 (bound 4)
// CHECK-NEXT: affine.for
// CHECK: remark: II 3 is set by 1 port on '%arg0', held by 3 operations for 3 cycles in all
// CHECK: note: 'affine.load %arg0' holds it for 1 cycle
// CHECK-NEXT: %a = affine.load
// CHECK: note: 'affine.load %arg0' holds it for 1 cycle
// CHECK-NEXT: %b = affine.load
// CHECK: note: 'affine.load %arg0' holds it for 1 cycle
// CHECK-NEXT: %c = affine.load
// CHECK: remark: 2 ports on '%arg0' give II 2
// CHECK: remark: 3 ports on '%arg0' give II 1
// CHECK: remark: length {{.*}} is set by the critical path
func.func @ports(%A: memref<66xi32> {gaus.ports = 1}, %B: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %a = affine.load %A[%i] : memref<66xi32>
    %b = affine.load %A[%i + 1] : memref<66xi32>
    %c = affine.load %A[%i + 2] : memref<66xi32>
    %ab = arith.xori %a, %b : i32
    %abc = arith.xori %ab, %c : i32
    affine.store %abc, %B[%i] : memref<64xi32>
  }
  return
}

// -----

// A recurrence through memory, op by op. The advice aims at the target that was missed.
// CHECK: warning: target II 3 cannot be met: the recurrence
// CHECK: remark: II 5 (wanted 3, recurrence bound 5, resource bound 1)
// CHECK: remark: II 5 is set by a recurrence of 5 cycles over distance 1
// CHECK: note: 'affine.load %arg0' has latency 1, and feeds 'arith.muli'
// CHECK-NEXT: %a = affine.load
// CHECK: note: 'arith.muli' has latency 3, and feeds 'affine.store %arg0'
// CHECK-NEXT: %b = arith.muli
// CHECK: note: 'affine.store %arg0' has latency 1, and must end before 'affine.load %arg0' at distance 1
// CHECK-NEXT: affine.store %b
// CHECK: remark: latency 1 for 'arith.muli' gives II 3
// CHECK: remark: multiplying every dependence distance by 2 gives II 3
func.func @recurrence(%A: memref<64xi32> {gaus.ports = 2}, %k: i32) {
  affine.for %i = 1 to 64 {
    %a = affine.load %A[%i - 1] : memref<64xi32>
    %b = arith.muli %a, %k {gaus.latency = 3} : i32
    affine.store %b, %A[%i] : memref<64xi32>
  } {gaus.target_ii = 3}
  return
}

// -----

// CHECK: remark: II 2 is set by a recurrence of 2 cycles over distance 1
// CHECK: note: '@first' has latency 1, and the clock adds 1 cycle on the way to '@second'
// CHECK: remark: cycle-time=12 gives II 1
ssp.instance @clock of "ChainingCyclicProblem" {
  library {
    operator_type @Slow [latency<1>, incDelay<1.0>, outDelay<6.0>]
    operator_type @Gate [latency<0>, incDelay<6.0>, outDelay<6.0>]
  }
  graph {
    %0 = operation<@Slow> @first(@second [dist<1>])
    operation<@Gate> @second(%0)
  }
}

// -----

// CHECK: remark: II 4 is as requested
// CHECK: remark: requesting no II gives II 1
ssp.instance @requested of "CyclicProblem" {
  library { operator_type @Op [latency<1>] }
  graph { operation<@Op>() }
} {gaus.target_ii = 4}

// -----

// CHECK: remark: II 1 is the least possible
ssp.instance @least of "CyclicProblem" {
  library { operator_type @Op [latency<1>] }
  graph { operation<@Op>() }
}

// -----

// Each bound allows II 2, at which the two pinned operations fall into one slot.
// CHECK: remark: II 3 is proved to be the least: at II 2, no schedule keeps both
// CHECK: remark: an II below 2 is ruled out by 1 unit of 'unit'
// CHECK: remark: 2 units of 'unit' give II 1
// RUN: gaus-opt %s --split-input-file --gaus-schedule='explain scheduler=list' 2>&1 >/dev/null | filecheck %s --check-prefix=LIST
// LIST: remark: II 3 is the least found; no II below 2 is possible, and more effort may close the gap
ssp.instance @conflict of "ModuloProblem" {
  library { operator_type @Op [latency<1>] }
  resource { resource_type @unit [limit<1>] }
  graph {
    operation<@Op>() uses[@unit] {gaus.deadline = 0}
    operation<@Op>() uses[@unit] {gaus.release = 2, gaus.deadline = 2}
  }
}
