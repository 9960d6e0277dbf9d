// RUN: gaus-opt %s --gaus-schedule='cycle-time=5' | filecheck %s

ssp.library @device {
  operator_type @slow [latency<4>]
  operator_type @gate [latency<0>, incDelay<2.0>, outDelay<2.0>]
}
ssp.library @other {
  operator_type @slow [latency<7>]
}

// An op that names no type falls back on the built-in library.
// CHECK-LABEL: @latencies
// CHECK: pipeline.unscheduled{{.*}}gaus.length = 14 : i64
hw.module @latencies(in %a: i32, in %clk: !seq.clock, in %go: i1) {
  %0:2 = pipeline.unscheduled(%x : i32 = %a) clock(%clk) go(%go) entryEn(%enable) {operator_lib = @device} -> (out: i32) {
    %1 = comb.add %x, %x {ssp.operator_type = @slow} : i32
    %2 = comb.add %1, %1 {ssp.operator_type = @other::@slow} : i32
    %3 = comb.mul %2, %2 : i32
    pipeline.return %3 : i32
  }
}

// CHECK-LABEL: @delays
// CHECK-SAME: gaus.length = 1 : i64
hw.module @delays(in %a: i1) attributes {operator_lib = @device} {
  %0 = comb.and %a, %a {ssp.operator_type = @gate} : i1
  %1 = comb.and %0, %0 {ssp.operator_type = @gate} : i1
  %2 = comb.and %1, %1 {ssp.operator_type = @gate} : i1
}
