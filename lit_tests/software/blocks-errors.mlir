// RUN: gaus-opt %s --split-input-file --verify-diagnostics --allow-unregistered-dialect --gaus-schedule

func.func @undescribed(%x: i32) {
  // expected-error @below {{"my.op" = { latency = 1}}
  "my.op"(%x) : (i32) -> ()
  return
}

// -----

func.func @reduction(%n: index, %x: i32) -> i32 {
  %r = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x) -> i32 {
    // expected-error @below {{'scf.reduce' with a body is not supported; use iter_args}}
    scf.reduce(%x : i32) {
    ^bb0(%a: i32, %b: i32):
      scf.reduce.return %a : i32
    }
  }
  return %r : i32
}
