// RUN: gaus-opt %s --gaus-schedule --gaus-apply | gaus-opt | filecheck %s

// The store gets the induction variable from the first stage, not from the iter_arg.
// CHECK-LABEL: @vector_add(
// CHECK: loopschedule.pipeline II = 1 trip_count = 64 iter_args(%[[I:\w+]] =
// CHECK: arith.cmpi slt, %[[I]]
// CHECK: %[[S0:\w+]]:4 = loopschedule.pipeline.stage start = 0
// CHECK: %[[A:\w+]] = memref.load %arg0[%[[I]]]
// CHECK: %[[B:\w+]] = memref.load %arg1[%[[I]]]
// CHECK: %[[NEXT:\w+]] = arith.addi %[[I]]
// CHECK: loopschedule.register %[[I]], %[[A]], %[[B]], %[[NEXT]]
// CHECK: loopschedule.pipeline.stage start = 1
// CHECK: %[[SUM:\w+]] = arith.addi %[[S0]]#1, %[[S0]]#2
// CHECK: memref.store %[[SUM]], %arg2[%[[S0]]#0]
// CHECK: loopschedule.terminator iter_args(%[[S0]]#3), results()
func.func @vector_add(%A: memref<64xi32>, %B: memref<64xi32>, %O: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = affine.load %B[%i] : memref<64xi32>
    %2 = arith.addi %0, %1 : i32
    affine.store %2, %O[%i] : memref<64xi32>
  }
  return
}

// With no iteration, the result is the initial value.
// CHECK-LABEL: @may_not_run(
// CHECK: %[[R:\w+]] = loopschedule.pipeline II = 3 iter_args
// CHECK: stage start = 0
// CHECK-NEXT: arith.muli
// CHECK: stage start = 1
// CHECK: %[[S2:\w+]] = loopschedule.pipeline.stage start = 2
// CHECK: results(%[[S2]])
// CHECK: %[[RAN:\w+]] = arith.cmpi slt, %arg0, %arg1
// CHECK: %[[RESULT:\w+]] = arith.select %[[RAN]], %[[R]], %arg3
// CHECK: return {{.*}}%[[RESULT]]
func.func @may_not_run(%from: index, %to: index, %step: index, %x: i32) -> i32 {
  %r = scf.for %i = %from to %to step %step iter_args(%a = %x) -> i32 {
    %0 = arith.muli %a, %a : i32
    scf.yield %0 : i32
  }
  return %r : i32
}

// CHECK-LABEL: @triangle(
// CHECK: affine.for %[[ROW:\w+]] = 0 to 8
// CHECK: %[[FIRST:\w+]] = arith.addi %[[ROW]]
// CHECK: loopschedule.pipeline II = 1 iter_args(%{{\w+}} = %[[FIRST]])
// CHECK: arith.floordivsi
// CHECK: %[[EVEN:\w+]] = arith.cmpi eq
// CHECK: scf.if %[[EVEN]] {
// CHECK-NEXT: memref.store
func.func @triangle(%A: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.for %j = affine_map<(d) -> (d + 1)>(%i) to 8 {
      affine.if affine_set<(d) : (d mod 2 == 0)>(%j) {
        affine.store %x, %A[%i, %j] : memref<8x8xi32>
      }
    }
  }
  return
}

// CHECK-LABEL: @opted_out(
// CHECK-NOT: loopschedule
// CHECK: affine.for
func.func @opted_out() {
  affine.for %i = 0 to 8 {} {gaus.pipeline = false}
  return
}
