// RUN: gaus-opt %s --split-input-file --gaus-schedule='library=%S/Inputs/operators.toml' --gaus-verify='library=%S/Inputs/operators.toml' | filecheck %s
// RUN: gaus-opt %s --split-input-file --gaus-schedule='library=%S/Inputs/operators.toml' --gaus-apply='library=%S/Inputs/operators.toml' | filecheck %s --check-prefix=APPLY

// A module that only connects a pipeline has no schedule of its own.
// CHECK: hw.module @multiply_add({{.*}}) attributes {gaus.library_digest = "{{[^"]*}}", gaus.scheduled_with = "{{[^"]*}}"} {
// CHECK-NEXT: pipeline.unscheduled{{.*}}gaus.cost = 64 : i64, gaus.length = 3 : i64
// CHECK-NEXT: comb.add {{.*}}gaus.start = 3 : i64
// CHECK-NEXT: comb.mul {{.*}}gaus.start = 0 : i64
// CHECK: pipeline.return {{.*}}gaus.start = 3 : i64

// Two of the multiplier's three registers are inside it, and the last is the stage's.
// APPLY-LABEL: @multiply_add
// APPLY: %[[MOVING:.+]] = comb.xor %stall, %true
// APPLY: pipeline.scheduled "mac"{{.*}}stall(%stall){{.*}}gaus.cost = 64 : i64{{.*}}keep = "me"
// APPLY-NEXT: %[[P:.+]] = pipeline.latency 2 -> (i16)
// APPLY-NEXT: %[[M:.+]] = comb.mul %x, %x : i16
// APPLY-NEXT: %[[R:.+]] = seq.compreg.ce %[[M]], %clk, %[[MOVING]]
// APPLY-NEXT: %[[S:.+]] = seq.compreg.ce {{.*}}%[[R]], %clk, %[[MOVING]]
// APPLY-NEXT: pipeline.latency.return %[[S]]
// APPLY: ^bb3(
// APPLY-NEXT: %[[LEFT:.+]] = pipeline.src %[[P]]
// APPLY-NEXT: %[[RIGHT:.+]] = pipeline.src %y
// APPLY-NEXT: %[[SUM:.+]] = comb.add %[[LEFT]], %[[RIGHT]] : i16
// APPLY-NEXT: pipeline.return %[[SUM]]
hw.module @multiply_add(in %a: i16, in %b: i16, in %clk: !seq.clock, in %rst: i1, in %go: i1, in %stall: i1, out out: i16) {
  %out, %done = pipeline.unscheduled "mac"(%x : i16 = %a, %y : i16 = %b) stall(%stall) clock(%clk) reset(%rst) go(%go) entryEn(%enable) {keep = "me"} -> (out: i16) {
    %sum = comb.add %product, %y : i16
    %product = comb.mul %x, %x : i16
    pipeline.return %sum : i16
  }
  hw.output %out : i16
}

// -----

// Values from outside, constants and the enable take no register.
// CHECK-LABEL: @free_values
// CHECK: pipeline.unscheduled{{.*}}gaus.cost = 8 : i64

// APPLY-LABEL: @free_values
// APPLY-NEXT: %[[ZERO:.+]] = hw.constant 0 : i8
// APPLY-NEXT: pipeline.scheduled
// APPLY: ^bb3(%[[ENABLE:.+]]: i1)
// APPLY: comb.add %{{.+}}, %offset : i8
// APPLY: comb.mux %[[ENABLE]], %{{.+}}, %[[ZERO]]
hw.module @free_values(in %a: i8, in %offset: i8, in %clk: !seq.clock, in %go: i1, out out: i8) {
  %out, %done = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    %zero = hw.constant 0 : i8
    %0 = comb.mul %x, %x : i8
    %1 = comb.add %0, %offset : i8
    %2 = comb.mux %enable, %1, %zero : i8
    pipeline.return %2 : i8
  }
  hw.output %out : i8
}

// -----

// Ops that bring their own registers get no more, and cost nothing.
// CHECK-LABEL: @own_registers
// CHECK: pipeline.unscheduled{{.*}}gaus.cost = 0 : i64, gaus.length = 5 : i64
// CHECK: hw.instance {{.*}}gaus.start = 1 : i64

// APPLY-LABEL: @own_registers
// APPLY: %[[FIRST:.+]] = pipeline.latency 1
// APPLY: ^bb1(
// APPLY-NEXT: %[[SOURCE:.+]] = pipeline.src %[[FIRST]]
// APPLY-NEXT: pipeline.latency 4
// APPLY-NEXT: %[[ROOT:.+]] = hw.instance "root" @root(clk: %clk: !seq.clock, x: %[[SOURCE]]: i8)
// APPLY-NEXT: pipeline.latency.return %[[ROOT]]
hw.module.extern @root(in %clk: !seq.clock, in %x: i8, out y: i8)
hw.module @own_registers(in %a: i8, in %clk: !seq.clock, in %go: i1, out out: i8) {
  %out, %done = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    %0 = pipeline.latency 1 -> (i8) {
      %r = seq.compreg %x, %clk : i8
      pipeline.latency.return %r : i8
    }
    %1 = hw.instance "root" @root(clk: %clk: !seq.clock, x: %0: i8) -> (y: i8) {gaus.latency = 4}
    pipeline.return %1 : i8
  }
  hw.output %out : i8
}

// -----

// CHECK-LABEL: @in_series
// CHECK: pipeline.unscheduled{{.*}}gaus.cost = 16 : i64, gaus.length = 2 : i64
// CHECK: pipeline.unscheduled{{.*}}gaus.cost = 0 : i64, gaus.length = 0 : i64

// APPLY-LABEL: @in_series
// APPLY-NEXT: %[[OUT:.+]], %[[DONE:.+]] = pipeline.scheduled
// APPLY: ^bb2(
// APPLY: pipeline.scheduled(%{{.+}} : i8 = %[[OUT]]) clock(%clk) go(%[[DONE]])
// APPLY-NEXT: pipeline.return
hw.module @in_series(in %a: i8, in %clk: !seq.clock, in %go: i1, out out: i8) {
  %0:2 = pipeline.unscheduled(%x : i8 = %a) clock(%clk) go(%go) entryEn(%enable) -> (out: i8) {
    pipeline.return %x {gaus.release = 2} : i8
  }
  %1:2 = pipeline.unscheduled(%x : i8 = %0#0) clock(%clk) go(%0#1) entryEn(%enable) -> (out: i8) {
    pipeline.return %x : i8
  }
  hw.output %1#0 : i8
}
