// RUN: gaus-opt %s --verify-diagnostics --gaus-verify=library=%S/Inputs/one-multiplier.toml

func.func @beside_a_loop(%x: i32) -> i32 {
  // expected-note @below {{this operation is involved}}
  affine.for %i = 0 to 8 {
    %0 = arith.muli %x, %x {gaus.start = 0} : i32
  } {gaus.ii = 2, gaus.start = 0}
  // expected-error @below {{'arith.muli' starts in cycle 5, but depends on 'affine.for', which ends in cycle 17}}
  %1 = arith.muli %x, %x {gaus.start = 5} : i32
  return {gaus.start = 17} %1 : i32
}
