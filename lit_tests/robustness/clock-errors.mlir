// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-schedule='library=%S/Inputs/registered.toml cycle-time=2'

func.func @slow_logic(%x: i32) -> i32 {
  // expected-error @below {{'arith.addi' alone takes 3, longer than cycle-time=2; cycle-time=3 }}
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}

// -----

func.func @slow_behind_its_last_register(%x: i32) -> i32 {
  // expected-error @below {{'arith.divsi' alone takes 2.75, longer than cycle-time=2; cycle-time=2.75 }}
  %0 = arith.divsi %x, %x : i32
  return %0 : i32
}
