// RUN: gaus-opt %s --gaus-prepare='rewrites="simplify"' | FileCheck %s

// CHECK-LABEL: @diamond
// CHECK: scf.if
// CHECK: affine.store
// CHECK: } else {
// CHECK: affine.store
// CHECK-NOT: cf.
func.func @diamond(%a: memref<2xi32>, %c: i1, %x: i32) {
  cf.cond_br %c, ^one, ^other
^one:
  affine.store %x, %a[0] : memref<2xi32>
  cf.br ^end
^other:
  affine.store %x, %a[1] : memref<2xi32>
  cf.br ^end
^end:
  return
}

// A counter that could wrap around before it passes its bound keeps its while loop.
// CHECK-LABEL: @may_wrap
// CHECK: scf.while
func.func @may_wrap(%first: i8, %n: i8) -> i8 {
  %step = arith.constant 2 : i8
  %r = scf.while (%i = %first) : (i8) -> i8 {
    %goes = arith.cmpi slt, %i, %n : i8
    scf.condition(%goes) %i : i8
  } do {
  ^bb0(%i: i8):
    %j = arith.addi %i, %step : i8
    scf.yield %j : i8
  }
  return %r : i8
}

// CHECK-LABEL: @pool
// CHECK-DAG: memref.alloca() : memref<4xf32>
// CHECK-DAG: memref.alloca() : memref<4xi16>
// CHECK-NOT: memref.view
func.func @pool(%x: f32, %y: i32, %i: index) -> (f32, i16) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %pool = memref.alloc() : memref<24xi8>
  %floats = memref.view %pool[%c0][] : memref<24xi8> to memref<4xf32>
  %words = memref.view %pool[%c16][] : memref<24xi8> to memref<2xi32>
  %halves = memref.view %pool[%c16][] : memref<24xi8> to memref<4xi16>
  affine.store %x, %floats[%i] : memref<4xf32>
  affine.store %y, %words[%i] : memref<2xi32>
  %f = affine.load %floats[1] : memref<4xf32>
  %h = affine.load %halves[3] : memref<4xi16>
  return %f, %h : f32, i16
}
