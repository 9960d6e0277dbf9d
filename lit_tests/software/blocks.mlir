// RUN: gaus-opt %s --gaus-schedule --gaus-verify | filecheck %s

// %c waits 3 cycles for the product, and the product is born in its last cycle.
// CHECK-LABEL: @straight_line(
// CHECK-SAME: gaus.cost = 128 : i64, gaus.cycles = 4 : i64, gaus.length = 3 :
// CHECK: arith.muli {{.*}}gaus.start = 0 :
// CHECK: arith.addi {{.*}}gaus.start = 3 :
// CHECK: return {gaus.start = 3 :
func.func @straight_line(%a: i32, %b: i32, %c: i32) -> i32 {
  %0 = arith.muli %a, %b : i32
  %1 = arith.addi %0, %c : i32
  return %1 : i32
}

// Each block counts from 0, and its terminator carries its length.
// CHECK-LABEL: @block_by_block(
// CHECK: cf.cond_br {{.*}}gaus.length = 3 :
// CHECK: arith.muli {{.*}}gaus.start = 0 :
// CHECK: arith.muli {{.*}}gaus.start = 3 :
// CHECK: cf.br {{.*}}gaus.length = 6 :
// CHECK: return {{.*}}gaus.length = 0 :
func.func @block_by_block(%a: i32, %c: i1) -> i32 {
  %0 = arith.muli %a, %a : i32
  cf.cond_br %c, ^more, ^end(%0 : i32)
^more:
  %1 = arith.muli %0, %0 : i32
  %2 = arith.muli %1, %1 : i32
  cf.br ^end(%2 : i32)
^end(%r: i32):
  return %r : i32
}

// The second call takes an unknown time, so there is no total.
// CHECK-LABEL: @calls_keep_their_order(
// CHECK-NOT: gaus.cycles
// CHECK: affine.store {{.*}}gaus.start = 0 :
// CHECK: call @log{{.*}}gaus.start = 1 :
// CHECK: call @log{{.*}}gaus.start = 5 :
// CHECK: affine.load {{.*}}gaus.start = 6 :
func.func @calls_keep_their_order(%A: memref<4xi32>, %B: memref<4xi32>, %x: i32) -> i32 {
  affine.store %x, %A[0] : memref<4xi32>
  call @log() {gaus.latency = 4} : () -> ()
  call @log() : () -> ()
  %0 = affine.load %B[0] : memref<4xi32>
  return %0 : i32
}

// CHECK: func.func private @log(){{$}}
func.func private @log()

// The product is speculated; the store waits for the condition.
// CHECK-LABEL: @predication(
// CHECK: scf.if
// CHECK-NEXT: arith.muli {{.*}}gaus.start = 0 :
// CHECK-NEXT: affine.store {{.*}}gaus.start = 2 :
// CHECK: } {gaus.start = 3 :
func.func @predication(%A: memref<4xi32>, %x: i32) -> i32 {
  %c = arith.cmpi slt, %x, %x {gaus.latency = 2} : i32
  %r = scf.if %c -> i32 {
    %0 = arith.muli %x, %x : i32
    affine.store %x, %A[0] : memref<4xi32>
    scf.yield %0 : i32
  } else {
    scf.yield %x : i32
  }
  return %r : i32
}

// CHECK-LABEL: @opposite_branches_are_independent(
// CHECK-SAME: gaus.length = 1 :
func.func @opposite_branches_are_independent(%A: memref<4xi32> {gaus.ports = 2}, %x: i32, %c: i1) {
  scf.if %c {
    affine.store %x, %A[0] : memref<4xi32>
  } else {
    affine.store %x, %A[0] : memref<4xi32>
  }
  return
}

// CHECK-LABEL: @pure_calls_overlap(
// CHECK-SAME: gaus.length = 4 :
func.func @pure_calls_overlap(%x: i32) {
  %0 = call @hash(%x) {gaus.latency = 4, gaus.pure} : (i32) -> i32
  %1 = call @hash(%x) {gaus.latency = 4, gaus.pure} : (i32) -> i32
  return
}

func.func private @hash(i32) -> i32
