// RUN: gaus-opt %s --gaus-schedule='library=%S/Inputs/registered.toml cycle-time=2' | filecheck %s --check-prefix=FAST
// RUN: gaus-opt %s --gaus-schedule='library=%S/Inputs/registered.toml cycle-time=2.5' | filecheck %s --check-prefix=SLOW

// The product leaves its register after 1.0 ns, and needs 1.5 ns to enter it again. A clock of 2 ns
// puts a second register into that loop.
// FAST: gaus.ii = 2 :
// SLOW: gaus.ii = 1 :
func.func @self_recurrence(%x: i32) -> i32 {
  %r = affine.for %i = 0 to 8 iter_args(%a = %x) -> i32 {
    %0 = arith.muli %a, %x : i32
    affine.yield %0 : i32
  }
  return %r : i32
}
