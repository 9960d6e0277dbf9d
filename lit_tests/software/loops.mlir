// RUN: gaus-opt %s --gaus-schedule --gaus-verify | filecheck %s
// RUN: gaus-opt %s --gaus-schedule='objective=memory max-latency=20' | filecheck %s --check-prefix=SLACK
// RUN: gaus-opt %s --gaus-schedule | gaus-opt --gaus-verify --gaus-schedule | filecheck %s

// max-latency binds an iteration, not the code around the loop.
// SLACK-LABEL: @vector_add(
// SLACK: gaus.ii = 1 :

// CHECK-LABEL: @vector_add(
// CHECK-SAME: gaus.cycles = 65 :
// CHECK: gaus.cycles = 65 : i64, gaus.ii = 1 : i64, gaus.length = 2 : i64, gaus.start = 0 :
func.func @vector_add(%A: memref<64xi32>, %B: memref<64xi32>, %O: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = affine.load %B[%i] : memref<64xi32>
    %2 = arith.addi %0, %1 : i32
    affine.store %2, %O[%i] : memref<64xi32>
  }
  return
}

// A product comes back after two iterations, by way of the other argument.
// CHECK-LABEL: @swapped(
// CHECK: gaus.ii = 2 :
func.func @swapped(%x: i32, %n: index) -> i32 {
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %x, %b = %x, %k = %x) -> (i32, i32, i32) {
    %0 = arith.muli %a, %k : i32
    scf.yield %b, %0, %k : i32, i32, i32
  }
  return %r#0 : i32
}

// CHECK-LABEL: @short_and_long_recurrence(
// CHECK: gaus.ii = 7 :
func.func @short_and_long_recurrence(%x: i32, %y: f32) -> (i32, f32) {
  %r:2 = affine.for %i = 0 to 8 iter_args(%a = %x, %b = %y) -> (i32, f32) {
    %0 = arith.muli %a, %a : i32
    %1 = arith.mulf %b, %b : f32
    %2 = arith.addf %1, %y : f32
    affine.yield %0, %2 : i32, f32
  }
  return %r#0, %r#1 : i32, f32
}

// CHECK-LABEL: @empty(
// CHECK: gaus.cycles = 3 : i64, gaus.ii = 1 : i64, gaus.length = 0 :
// CHECK: gaus.cycles = 0 : i64, gaus.ii = 1 :
func.func @empty() {
  affine.for %i = 0 to 9 step 4 {}
  affine.for %i = 5 to 5 {}
  return
}

// The last load waits for the port that the inner loop has.
// CHECK-LABEL: @imperfect(
// CHECK: gaus.cycles = 9 : i64, gaus.ii = 1 : i64, gaus.length = 1 : i64, gaus.start = 0 :
// CHECK: affine.load {{.*}}gaus.start = 9 :
// CHECK: affine.store {{.*}}gaus.start = 10 :
// CHECK: gaus.cycles = 44 : i64, gaus.length = 11 :
func.func @imperfect(%A: memref<4x8xi32>, %O: memref<4xi32>, %zero: i32) {
  affine.for %i = 0 to 4 {
    %sum = affine.for %j = 0 to 8 iter_args(%s = %zero) -> i32 {
      %0 = affine.load %A[%i, %j] : memref<4x8xi32>
      %1 = arith.addi %s, %0 : i32
      affine.yield %1 : i32
    }
    %2 = affine.load %A[%i, 0] : memref<4x8xi32>
    %3 = arith.subi %sum, %2 : i32
    affine.store %3, %O[%i] : memref<4xi32>
  }
  return
}

// The nests on one array follow each other, and the third runs beside them.
// CHECK-LABEL: @siblings(
// CHECK-SAME: gaus.cycles = 16 :
// CHECK: gaus.ii = 1 : {{.*}}gaus.start = 0 :
// CHECK: gaus.ii = 1 : {{.*}}gaus.start = 8 :
func.func @siblings(%A: memref<8xi32>, %B: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %A[%i] : memref<8xi32> }
  affine.for %i = 0 to 8 { affine.store %x, %A[7 - %i] : memref<8xi32> }
  affine.for %i = 0 to 8 { affine.store %x, %B[%i] : memref<8xi32> }
  return
}

// Each row gets the time of the longest.
// CHECK-LABEL: @triangle(
// CHECK: gaus.cycles = 7 : i64, gaus.ii = 1 :
// CHECK: gaus.cycles = 56 :
func.func @triangle(%A: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
      affine.store %x, %A[%i, %j] : memref<8x8xi32>
    }
  }
  return
}

// CHECK-LABEL: @unknown_trip_count(
// CHECK-NOT: gaus.cycles
// CHECK: gaus.ii = 1 : {{.*}}gaus.start = 0 :
// CHECK: affine.load {{.*}}gaus.start = 1 :
func.func @unknown_trip_count(%A: memref<?xi32>, %x: i32, %n: index) -> i32 {
  affine.for %i = 0 to %n { affine.store %x, %A[%i] : memref<?xi32> }
  %0 = affine.load %A[0] : memref<?xi32>
  return %0 : i32
}

// CHECK-LABEL: @large(
// CHECK-SAME: gaus.cycles = 1073741824 :
func.func @large(%A: memref<1024x1024x1024xi32>, %x: i32) -> i32 {
  affine.for %i = 0 to 1024 {
    affine.for %j = 0 to 1024 {
      affine.for %k = 0 to 1024 { affine.store %x, %A[%i, %j, %k] : memref<1024x1024x1024xi32> }
    }
  }
  %0 = arith.muli %x, %x : i32
  return %0 : i32
}

// CHECK-LABEL: @opted_out(
// CHECK: gaus.cycles = 16 : i64, gaus.length = 2 : i64, gaus.pipeline = false
func.func @opted_out(%A: memref<8xi32>, %B: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %0 = affine.load %A[%i] : memref<8xi32>
    affine.store %0, %B[%i] : memref<8xi32>
  } {gaus.pipeline = false}
  return
}

// CHECK-LABEL: @wishes(
// CHECK: gaus.ii = 4 :
// CHECK: gaus.ii = 2 :
func.func @wishes(%A: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %A[%i] : memref<8xi32> } {gaus.target_ii = 4}
  affine.for %i = 0 to 8 { affine.store %x, %A[%i] : memref<8xi32> } {pipeline_ii = 2 : ui32}
  return
}

// CHECK-LABEL: @while_is_not_pipelined(
// CHECK-NOT: gaus.ii
// CHECK: scf.condition{{.*}}gaus.length = 0 :
// CHECK: scf.yield {{.*}}gaus.length = 3 :
// CHECK-NEXT: } attributes {gaus.start = 0 :
// CHECK-NEXT: return {gaus.start = 1 :
func.func @while_is_not_pipelined(%x: i32, %limit: i32) -> i32 {
  %r = scf.while (%a = %x) : (i32) -> i32 {
    %c = arith.cmpi slt, %a, %limit : i32
    scf.condition(%c) %a : i32
  } do {
  ^bb0(%b: i32):
    %0 = arith.muli %b, %b : i32
    scf.yield %0 : i32
  }
  return %r : i32
}
