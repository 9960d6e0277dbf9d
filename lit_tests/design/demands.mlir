// RUN: gaus-opt %s --gaus-schedule=ii=3 --gaus-verify=ii=3 | filecheck %s
// RUN: gaus-opt %S/../../examples/handshake.mlir --gaus-schedule | filecheck %s --check-prefix=EXAMPLE

// EXAMPLE:      gaus.name = "address", gaus.start = 3
// EXAMPLE:      gaus.deadline = 8 : i64, gaus.start = 6
// EXAMPLE:      func.func @dot{{.*}}gaus.length = 4

// The innermost option prevails, and a function's latency limit is not its loops'.
// CHECK-LABEL: func.func @options
// CHECK:       } {{.*}}gaus.ii = 2 : i64, gaus.length = 4
// CHECK:       } {{.*}}gaus.ii = 5 : i64, gaus.length = 4
func.func @options(%A: memref<8xi32>, %B: memref<8xi32>, %k: i32)
    attributes {gaus.options = "ii=2 max-latency=100"} {
  affine.for %i = 0 to 8 {
    %0 = arith.muli %k, %k : i32
    affine.store %0, %A[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    %0 = arith.muli %k, %k : i32
    affine.store %0, %B[%i] : memref<8xi32>
  } {gaus.options = "ii=5"}
  return
}

// A module's options reach all in it, here a clock and a limit on units.
// CHECK-LABEL: func.func @clocked
// CHECK-SAME:  gaus.length = 4
// CHECK:       arith.addi {{.*}}gaus.start_in_cycle
module attributes {gaus.options = "cycle-time=2 units=multiplier:1"} {
  func.func @clocked(%a: i32, %b: i32) -> i32 {
    %0 = arith.muli %a, %a : i32
    %1 = arith.muli %b, %b : i32
    %2 = arith.addi %0, %1 : i32
    return %2 : i32
  }
}

// An operation may keep its distance from several, which ssp names by symbol.
// CHECK-LABEL: ssp.instance @protocol
// CHECK:       @request() [t<2>]
// CHECK:       @grant() [t<7>]
// CHECK:       @data() [t<6>]
ssp.instance @protocol of "Problem" {
  library { operator_type @Op [latency<1>] }
  graph {
    operation<@Op> @request()
    operation<@Op> @grant() {gaus.release = 7}
    operation<@Op> @data() {gaus.after = [{op = @request, min = 4, max = 4}, {op = @grant, min = -1, max = -1}]}
  }
}

// CHECK-LABEL: hw.module @datapath
// CHECK:       comb.xor {{.*}}gaus.start = 2
hw.module @datapath(in %a: i8, in %b: i8, out x: i8, out y: i8) {
  %x = comb.and %a, %b {gaus.name = "first"} : i8
  %y = comb.xor %a, %b {gaus.after = {op = "first", min = 2}} : i8
  hw.output %x, %y : i8, i8
}
