// RUN: gaus-opt %s --split-input-file --verify-diagnostics --gaus-verify

func.func @flow(%A: memref<8xi32> {gaus.ports = 2}) {
  affine.for %i = 1 to 8 {
    // expected-error @below {{but depends on 'affine.store %arg0', which ends in cycle 1 (distance 1, II 1)}}
    %0 = affine.load %A[%i - 1] {gaus.start = 0} : memref<8xi32>
    // expected-note @below {{this operation is involved}}
    affine.store %0, %A[%i] {gaus.start = 1} : memref<8xi32>
  } {gaus.ii = 1, gaus.start = 0}
  return {gaus.start = 100}
}

// -----

func.func @anti(%A: memref<8xi32>, %x: i32) {
  // expected-note @below {{this operation is involved}}
  %0 = affine.load %A[3] {gaus.start = 1} : memref<8xi32>
  // expected-error @below {{'affine.store %arg0' starts in cycle 0, but depends on 'affine.load %arg0'}}
  affine.store %x, %A[3] {gaus.start = 0} : memref<8xi32>
  return {gaus.start = 2}
}

// -----

func.func @output(%A: memref<8xi32>, %x: i32, %i: index, %j: index) {
  // expected-note @below {{this operation is involved}}
  memref.store %x, %A[%i] {gaus.start = 1} : memref<8xi32>
  // expected-error @below {{starts in cycle 0, but depends on 'memref.store %arg0'}}
  memref.store %x, %A[%j] {gaus.start = 0} : memref<8xi32>
  return {gaus.start = 2}
}

// -----

func.func @ports(%A: memref<8xi32>) {
  // expected-error @below {{resource '%arg0' has 2 holders in cycle 0, but its limit is 1}}
  %0 = affine.load %A[0] {gaus.start = 0} : memref<8xi32>
  // expected-note @below {{this operation is involved}}
  %1 = affine.load %A[1] {gaus.start = 0} : memref<8xi32>
  return {gaus.start = 1}
}

// -----

// expected-error @below {{'gaus.ports' must be an integer from 0 to}}
func.func @ports_as_text(%A: memref<8xi32> {gaus.ports = "two"}) {
  return
}
