// RUN: gaus-opt %s --split-input-file --gaus-apply='cycle-time=2' | filecheck %s
// RUN: gaus-opt %s --split-input-file --gaus-apply='stall=true' --export-verilog | filecheck %s --check-prefix=VERILOG
// RUN: gaus-opt %s --split-input-file --gaus-apply='wrap=false' | filecheck %s --check-prefix=KEPT

// KEPT-NOT: pipeline.scheduled
// KEPT: hw.module @by_hand(in %a : i8, in %b : i8, out y : i8)
// KEPT-NOT: pipeline.scheduled

// A schedule written by hand is built as it stands.
// CHECK: hw.module @by_hand(in %a : i8, in %b : i8, out y : i8, in %clk : !seq.clock, in %rst : i1, in %go : i1, out done : i1)
// CHECK-NEXT: %y, %done = pipeline.scheduled(%[[A:.+]] : i8 = %a, %[[B:.+]] : i8 = %b) clock(%clk) reset(%rst) go(%go)
// CHECK-NEXT: %[[SUM:.+]] = comb.add %[[A]], %[[B]] : i8
// CHECK: ^bb2(
// CHECK-NEXT: %[[LATER:.+]] = pipeline.src %[[SUM]]
// CHECK-NEXT: comb.xor %[[LATER]], %[[LATER]] : i8
// CHECK: hw.output %y, %done

// VERILOG-LABEL: module by_hand(
// VERILOG: stall,
// VERILOG: <= a + b;
hw.module @by_hand(in %a: i8, in %b: i8, out y: i8) {
  %1 = comb.xor %0, %0 {gaus.start = 2} : i8
  %0 = comb.add %a, %b {gaus.start = 0} : i8
  hw.output {gaus.start = 2} %1 : i8
}

// -----

// Ports keep their names and attributes, and the new ones give way.
// CHECK: hw.module @awkward_ports(in %go : i8 {my.mark}, out "y[0]" : i8, out done : i8, in %clk : !seq.clock, in %rst : i1, in %pipeline_go : i1, out pipeline_done : i1)
// VERILOG-LABEL: module awkward_ports(
hw.module @awkward_ports(in %go: i8 {my.mark}, out "y[0]": i8, out done: i8) {
  %0 = hw.wire %go {gaus.start = 0} : i8
  hw.output {gaus.start = 1} %0, %go : i8, i8
}

// -----

// A module that is instantiated, or has state, stays as it is when its logic takes one cycle.
// CHECK: hw.module @inner(in %a : i8, out y : i8)
// CHECK: hw.module @outer(in %clk : !seq.clock, out y : i8)
// CHECK-NOT: pipeline.scheduled
// VERILOG-LABEL: module outer(
hw.module @inner(in %a: i8, out y: i8) {
  %0 = comb.add %a, %a {gaus.start = 0} : i8
  hw.output {gaus.start = 0} %0 : i8
}
hw.module @outer(in %clk: !seq.clock, out y: i8) {
  %0 = hw.instance "inner" @inner(a: %1: i8) -> (y: i8)
  %1 = seq.compreg %0, %clk : i8
  hw.output %1 : i8
}
