// RUN: gaus-opt %s --gaus-schedule=time-limit=0 --gaus-verify | filecheck %s --check-prefix=FIRST
// RUN: gaus-opt %s --gaus-schedule=time-limit=1000 --gaus-verify | filecheck %s

// With no time, every region keeps its first legal schedule. With time, those improve that are
// not within their gap yet.
// FIRST:       func.func @open{{.*}}gaus.cost = 128
// FIRST:       func.func @content{{.*}}gaus.cost = 128
// CHECK:       func.func @open{{.*}}gaus.bound = 56 : i64, gaus.cost = 56
// CHECK:       func.func @content{{.*}}gaus.cost = 128
func.func @open(%a: i32, %b: i8) -> (i32, i32) {
  %0 = arith.muli %a, %a : i32
  %1 = arith.extui %b : i8 to i32
  return %0, %1 : i32, i32
}

func.func @content(%a: i32, %b: i8) -> (i32, i32) attributes {gaus.options = "gap=1"} {
  %0 = arith.muli %a, %a : i32
  %1 = arith.extui %b : i8 to i32
  return %0, %1 : i32, i32
}
