// RUN: gaus-opt %s --split-input-file --pass-pipeline='builtin.module(lower-scf-to-calyx,gaus-schedule,gaus-verify)' | filecheck %s
// RUN: gaus-opt %s --split-input-file --pass-pipeline='builtin.module(lower-scf-to-calyx,gaus-schedule,gaus-apply,canonicalize)' | filecheck %s --check-prefix=APPLIED

// CHECK-LABEL: calyx.component @straight
// CHECK:      calyx.enable @bb0_0 {gaus.start = 0 : i64}
// CHECK-NEXT: calyx.enable @bb0_1 {gaus.start = 0 : i64}
// CHECK-NEXT: calyx.enable @bb0_2 {gaus.start = 4 : i64}
// CHECK-NEXT: calyx.enable @ret_assign_0 {gaus.start = 8 : i64}
// CHECK-NEXT: gaus.length = 9 : i64

// APPLIED-LABEL: calyx.component @straight
// APPLIED:      calyx.control
// APPLIED-NEXT:   calyx.seq {
// APPLIED-NEXT:     calyx.enable @merged_0
// APPLIED-NEXT:     calyx.enable @bb0_2
// APPLIED-NEXT:     calyx.enable @ret_assign_0
// APPLIED-NEXT:   }
// APPLIED-NOT:  gaus.
func.func @straight(%a: i32, %b: i32, %c: i32, %d: i32) -> i32 {
  %ab = arith.muli %a, %b : i32
  %cd = arith.muli %c, %d : i32
  %all = arith.muli %ab, %cd : i32
  return %all : i32
}

// -----

// The loads share a start, and so do the products. The counter moves once the body has read it.
// CHECK-LABEL: calyx.component @loop
// CHECK:      calyx.repeat 8
// CHECK:          calyx.enable @bb0_0 {gaus.start = 0 : i64}
// CHECK-NEXT:     calyx.enable @bb0_1 {gaus.start = 0 : i64}
// CHECK-NEXT:     calyx.enable @bb0_2 {gaus.start = 1 : i64}
// CHECK-NEXT:     calyx.enable @bb0_3 {gaus.start = 1 : i64}
// CHECK-NEXT:     calyx.enable @bb0_5 {gaus.start = 5 : i64}
// CHECK-NEXT:   gaus.length = 6 : i64
// CHECK-NEXT:   calyx.enable @incr_for_0_induction_var {gaus.start = 6 : i64}
// CHECK-NEXT: gaus.length = 7 : i64

// APPLIED-LABEL: calyx.component @loop
// APPLIED:      calyx.repeat 8
// APPLIED-NEXT:   calyx.seq {
// APPLIED-NEXT:     calyx.enable @merged_0
// APPLIED-NEXT:     calyx.enable @merged_1
// APPLIED-NEXT:     calyx.enable @bb0_5
// APPLIED-NEXT:     calyx.enable @incr_for_0_induction_var
func.func @loop(%k: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %A = memref.alloc() : memref<8xi32>
  %B = memref.alloc() : memref<8xi32>
  %O = memref.alloc() : memref<8xi32>
  scf.for %i = %c0 to %c8 step %c1 {
    %a = memref.load %A[%i] : memref<8xi32>
    %b = memref.load %B[%i] : memref<8xi32>
    %ak = arith.muli %a, %k : i32
    %bk = arith.muli %b, %k : i32
    %sum = arith.addi %ak, %bk : i32
    memref.store %sum, %O[%i] : memref<8xi32>
  }
  return
}
