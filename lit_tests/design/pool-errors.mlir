// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-verify=pool=multiplier:2 --gaus-schedule=pool=multiplier:2
// RUN: not gaus-opt %S/../../examples/chip.mlir --gaus-schedule=pool=multiplier:2 2>&1 | filecheck %s --check-prefix=FEW
// RUN: not gaus-opt %S/../../examples/chip.mlir --gaus-schedule='pool=multiplier:6 ii=2' 2>&1 | filecheck %s --check-prefix=TIGHT
// RUN: not gaus-opt %s --gaus-schedule=pool=40 2>&1 | filecheck %s --check-prefix=FORM

// FEW:   chip.mlir:5:1: error: the kernels need at least 3 of 'multiplier', but the pool holds 2
// TIGHT: error: no division of pool=multiplier:6 was found in which every kernel meets its constraints
// FORM:  error: gaus-schedule: option 'pool' must be NAME:COUNT

// expected-error @below {{the kernels have 3 units of 'multiplier', but the pool holds 2}}
func.func @greedy(%a: i8) attributes {gaus.units = {multiplier = 3}} {
  %0 = arith.muli %a, %a {gaus.start = 0} : i8
  return {gaus.start = 0}
}

// -----

// expected-error @below {{this kernel uses 'multiplier', but its 'gaus.units' has no share of the pool}}
func.func @without(%a: i8) {
  %0 = arith.muli %a, %a {gaus.start = 0} : i8
  return {gaus.start = 0}
}

// -----

func.func @overdrawn(%a: i8) attributes {gaus.units = {multiplier = 1}} {
  // expected-error @below {{resource 'multiplier'}}
  %0 = arith.muli %a, %a {gaus.start = 0} : i8
  %1 = arith.muli %a, %a {gaus.start = 0} : i8
  return {gaus.start = 0}
}

// -----

// expected-error @below {{'gaus.units' must be like}}
func.func @form() attributes {gaus.units = 2} { return {gaus.start = 0} }

// -----

// expected-warning @below {{nothing uses the unit 'multiplier'}}
module {}
