// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule

// expected-error @below {{in 'gaus.options': unknown option 'objectve'; did you mean 'objective'?}}
func.func @misspelled() attributes {gaus.options = "objectve=memory"} { return }

// -----

// expected-error @below {{in 'gaus.options': only the whole pass takes the option 'pool'}}
func.func @whole() attributes {gaus.options = "pool=multiplier:2"} { return }

// -----

// expected-error @below {{'gaus.options' must be a string}}
func.func @typed() attributes {gaus.options = {ii = 2}} { return }

// -----

func.func @tight(%a: i32) attributes {gaus.options = "max-latency=2"} {
  // expected-error @below {{max-latency=3 works in this region's own options}}
  %0 = arith.muli %a, %a : i32
  return
}

// -----

func.func @no_region(%a: i32) {
  // expected-warning @below {{'gaus.options' is ignored: nothing in this op is scheduled}}
  %0 = arith.muli %a, %a {gaus.options = "effort=2"} : i32
  return
}

// -----

func.func @no_owner(%A: memref<8xi32>, %a: i32, %taken: i1) {
  // expected-warning @below {{max-latency is ignored here; put it on an op that gets a 'gaus.length'}}
  scf.if %taken {
    affine.for %i = 0 to 8 {
      affine.store %a, %A[%i] : memref<8xi32>
    }
  } {gaus.options = "max-latency=2"}
  return
}

// -----

func.func @unknown(%a: i32) {
  %0 = arith.muli %a, %a {gaus.name = "request"} : i32
  // expected-error @below {{no operation of this region is named 'requst'; did you mean 'request'?}}
  %1 = arith.muli %a, %a {gaus.after = {op = "requst", min = 1}} : i32
  return
}

// -----

func.func @twice(%a: i32) {
  %0 = arith.muli %a, %a {gaus.name = "x"} : i32
  // expected-error @below {{2 operations of this region are named 'x'}}
  %1 = arith.muli %a, %a {gaus.name = "x", gaus.after = {op = "x", min = 1}} : i32
  return
}

// -----

func.func @form(%a: i32) {
  // expected-error @below {{'gaus.after' must be}}
  %0 = arith.muli %a, %a {gaus.name = "x", gaus.after = {op = "x", minimum = 1}} : i32
  return
}

// -----

func.func @reversed(%a: i32) {
  // expected-error @below {{in 'gaus.after', min = 3 is more than max = 2}}
  %0 = arith.muli %a, %a {gaus.name = "x", gaus.after = {op = "x", min = 3, max = 2}} : i32
  return
}

// -----

func.func @too_close(%a: i32) {
  // expected-error @below {{the separations along 'x' -> 'y' -> 'x' contradict each other by 1 cycle}}
  %0 = arith.muli %a, %a {gaus.name = "x"} : i32
  %1 = arith.muli %0, %a {gaus.name = "y", gaus.after = {op = "x", max = 2}} : i32
  return
}

// -----

// expected-warning @below {{'gaus.after' is ignored: this op is not scheduled}}
func.func @unscheduled() attributes {gaus.after = {op = "x", min = 1}} { return }
