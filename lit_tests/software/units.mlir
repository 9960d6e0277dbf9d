// RUN: gaus-opt %s --gaus-schedule='library=%S/Inputs/one-multiplier.toml cycle-time=4' | filecheck %s

// Two products of occupancy 2 share the multiplier, and the third waits until the loop is done.
// CHECK-LABEL: @shared_with_a_loop(
// CHECK: gaus.cycles = 33 : i64, gaus.ii = 4 : {{.*}}gaus.start = 0 :
// CHECK: arith.muli {{.*}}gaus.start = 33 :
func.func @shared_with_a_loop(%x: i32, %y: i32) -> i32 {
  affine.for %i = 0 to 8 {
    %0 = arith.muli %x, %x : i32
    %1 = arith.muli %y, %y : i32
  }
  %2 = arith.muli %x, %y : i32
  return %2 : i32
}

// The body may use the whole clock period, so no sum is chained into it.
// CHECK-LABEL: @inputs_come_from_registers(
// CHECK: arith.addi {{.*}}gaus.start = 0 :
// CHECK: gaus.ii = 1 : {{.*}}gaus.start = 1 :
func.func @inputs_come_from_registers(%A: memref<8xi32>, %x: i32) {
  %0 = arith.addi %x, %x : i32
  affine.for %i = 0 to 8 { affine.store %0, %A[%i] : memref<8xi32> }
  return
}

// Six sums of 0.8 ns do not fit in one cycle, also where the chain runs on into the next iteration.
// CHECK-LABEL: @chained_recurrence(
// CHECK: gaus.ii = 2 :
func.func @chained_recurrence(%x: i32) -> i32 {
  %r = affine.for %i = 0 to 8 iter_args(%a = %x) -> i32 {
    %0 = arith.addi %a, %x : i32
    %1 = arith.addi %0, %x : i32
    %2 = arith.addi %1, %x : i32
    %3 = arith.addi %2, %x : i32
    %4 = arith.addi %3, %x : i32
    %5 = arith.addi %4, %x : i32
    affine.yield %5 : i32
  }
  return %r : i32
}

// The loaded value settles some way into cycle 1, so the next iteration starts in cycle 2.
// CHECK-LABEL: @carried_without_pipelining(
// CHECK: gaus.cycles = 16 : i64, gaus.length = 1 :
func.func @carried_without_pipelining(%Next: memref<8xindex>, %head: index) -> index {
  %r = affine.for %i = 0 to 8 iter_args(%at = %head) -> index {
    %0 = memref.load %Next[%at] : memref<8xindex>
    affine.yield %0 : index
  } {gaus.pipeline = false}
  return %r : index
}
