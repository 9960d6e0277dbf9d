// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule

hw.module @no_library_named(in %a: i1) {
  // expected-error @+1 {{'ssp.operator_type' needs an 'operator_lib' on an op around this one}}
  %0 = comb.and %a, %a {ssp.operator_type = @gate} : i1
}

// -----

// expected-error @+1 {{there is no ssp.library @device}}
hw.module @no_such_library(in %a: i1) attributes {operator_lib = @device} {
  %0 = comb.and %a, %a {ssp.operator_type = @gate} : i1
}

// -----

ssp.library @device {}
hw.module @no_such_type(in %a: i1) attributes {operator_lib = @device} {
  // expected-error @+1 {{ssp.library @device lacks @gate; add: operator_type @gate [latency<1>]}}
  %0 = comb.and %a, %a {ssp.operator_type = @gate} : i1
}

// -----

ssp.library @device {
  // expected-error @+1 {{this operator type needs a latency}}
  operator_type @gate
}
hw.module @no_latency(in %a: i1) attributes {operator_lib = @device} {
  %0 = comb.and %a, %a {ssp.operator_type = @gate} : i1
}

// -----

hw.module @not_a_symbol(in %a: i1) {
  // expected-error @+1 {{'ssp.operator_type' must be a symbol such as @name, not "gate"}}
  %0 = comb.and %a, %a {ssp.operator_type = "gate"} : i1
}
