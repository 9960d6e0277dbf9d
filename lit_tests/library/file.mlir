// RUN: gaus-opt %s --split-input-file --gaus-schedule='library=%S/Inputs/device.toml objective=latency' | filecheck %s

// Three products take turns on one unit.
// CHECK-LABEL: @limit
// CHECK-SAME: gaus.length = 4 : i64
hw.module @limit(in %a: i8) {
  %0 = comb.mul %a, %a : i8
  %1 = comb.mul %a, %a : i8
  %2 = comb.mul %a, %a : i8
}

// -----

// CHECK-LABEL: @by_type
// CHECK-SAME: gaus.length = 6 : i64
hw.module @by_type(in %a: i64) {
  %0 = comb.mul %a, %a : i64
  %1 = comb.mul %a, %a : i64
}

// -----

// CHECK-LABEL: @by_width
// CHECK-SAME: gaus.length = 2 : i64
hw.module @by_width(in %a: i8) {
  %0 = comb.sub %a, %a : i8
  %1 = comb.concat %0, %0 : i8, i8
  %2 = comb.sub %1, %1 : i16
  %3 = comb.replicate %2 : (i16) -> i64
  %4 = comb.sub %3, %3 : i64
}

// -----

// What the file leaves out stays as built in, and an op's own latency prevails over both.
// CHECK-LABEL: @layers
// CHECK-SAME: gaus.length = 18 : i64
hw.module @layers(in %a: i8) {
  %0 = comb.divu %a, %a : i8
  %1 = comb.mul %0, %0 {gaus.latency = 10} : i8
}
