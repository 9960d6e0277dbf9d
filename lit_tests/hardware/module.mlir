// RUN: gaus-opt %s --split-input-file --gaus-schedule='library=%S/Inputs/operators.toml cycle-time=2' --gaus-verify='library=%S/Inputs/operators.toml cycle-time=2' | filecheck %s

// Ops may come in any order. Two adders fit a cycle; %a, %b and one sum cross the boundary.
// CHECK-LABEL: @out_of_order
// CHECK-SAME: gaus.cost = 24 : i64, gaus.length = 1 : i64
// CHECK-NEXT: comb.add {{.*}}gaus.start = 1 : i64, gaus.start_in_cycle = 1.0
// CHECK-NEXT: comb.add {{.*}}gaus.start = 0 : i64, gaus.start_in_cycle = 1.0
// CHECK-NEXT: comb.add {{.*}}gaus.start = 1 : i64, gaus.start_in_cycle = 0.0
// CHECK-NEXT: comb.add {{.*}}gaus.start = 0 : i64, gaus.start_in_cycle = 0.0
// CHECK-NEXT: hw.output {gaus.start = 1 : i64
hw.module @out_of_order(in %a: i8, in %b: i8, out y: i8) {
  %4 = comb.add %3, %b : i8
  %2 = comb.add %1, %b : i8
  %3 = comb.add %2, %a : i8
  %1 = comb.add %a, %b : i8
  hw.output %4 : i8
}

// -----

// Only the bits that differ and are used wait, 3·4 + 3·2 of them, and 16 end the product.
// CHECK-LABEL: @narrow_values_wait
// CHECK-SAME: gaus.bound = 34 : i64, gaus.cost = 34 : i64, gaus.length = 3 : i64
hw.module @narrow_values_wait(in %a: i16, in %b: i2, out p: i16, out low: i4, out wide: i64) {
  %p = comb.mul %a, %a : i16
  %low = comb.extract %a from 0 : (i16) -> i4
  %wide = comb.replicate %b : (i2) -> i64
  hw.output %p, %low, %wide : i16, i4, i64
}

// -----

// A register cuts the loop, and is not scheduled itself.
// CHECK-LABEL: @accumulator
// CHECK-SAME: gaus.cost = 0 : i64, gaus.length = 0 : i64
// CHECK-NEXT: seq.compreg %0, %clk : i8
// CHECK-NEXT: comb.add {{.*}}gaus.start = 0 : i64
hw.module @accumulator(in %clk: !seq.clock, in %a: i8, out y: i8) {
  %sum = seq.compreg %next, %clk : i8
  %next = comb.add %sum, %a : i8
  hw.output %sum : i8
}

// -----

// An instance is a boundary, unless something gives it a latency.
// CHECK-LABEL: @instances
// CHECK-SAME: gaus.length = 2 : i64
// CHECK-NEXT: hw.instance "boundary" @unit(x: %timed.y: i8) -> (y: i8){{$}}
// CHECK-NEXT: hw.instance "timed" {{.*}}gaus.start = 0 : i64
hw.module.extern @unit(in %x: i8, out y: i8)
hw.module @instances(out y: i8) {
  %0 = hw.instance "boundary" @unit(x: %1: i8) -> (y: i8)
  %1 = hw.instance "timed" @unit(x: %0: i8) -> (y: i8) {gaus.latency = 2}
  hw.output %0 : i8
}

// -----

// A value that only a nested op uses is held to the end all the same: 3·1 + 8 bits.
// CHECK-LABEL: @nested_use
// CHECK-SAME: gaus.cost = 11 : i64
hw.module @nested_use(in %a: i8, in %c: i1) {
  %p = comb.mul %a, %a : i8
  sv.initial {
    sv.if %c {
      sv.verbatim "$display({{0}});"(%p) : i8
    }
  }
}

// -----

// Each result has a lifetime of its own: the narrow field waits, and the wide one does not.
// CHECK-LABEL: @two_results
// CHECK-SAME: gaus.cost = 36 : i64
hw.module @two_results(in %s: !hw.struct<tag: i2, data: i30>, out tag: i2, out square: i30) {
  %tag, %data = hw.struct_explode %s : !hw.struct<tag: i2, data: i30>
  %square = comb.mul %data, %data : i30
  hw.output %tag, %square : i2, i30
}

// -----

// Constants are free, and the end waits for an op that nothing uses.
// CHECK-LABEL: @constant_and_dead_code
// CHECK-SAME: gaus.cost = 0 : i64, gaus.length = 3 : i64
// CHECK: hw.output {gaus.start = 3 : i64
hw.module @constant_and_dead_code(in %a: i8, out y: i64) {
  %c = hw.constant 7 : i64
  %unused = comb.mul %a, %a : i8
  hw.output %c : i64
}

// -----

// CHECK-LABEL: @empty
// CHECK-SAME: gaus.cost = 0 : i64, gaus.length = 0 : i64
hw.module @empty() {
}
