// RUN: gaus-opt %s --allow-unregistered-dialect --verify-diagnostics --gaus-schedule='library=%S/Inputs/device.toml'
// RUN: not gaus-opt %s --allow-unregistered-dialect --gaus-schedule='library=%S/Inputs/misspelled.toml' 2>&1 | filecheck %s

// CHECK: error: library '{{.*}}misspelled.toml': operators."comb.mul".latncy is not a key; did you mean 'latency'?
hw.module @unknown_op(in %a: i8) {
  // expected-error @+1 {{add this to [operators] in a library=FILE (version = 1): "acme.crc" = { latency = 1, delay = 1.0}}
  %0 = "acme.crc"(%a) : (i8) -> i8
}
