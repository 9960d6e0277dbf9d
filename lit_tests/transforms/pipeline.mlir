// RUN: gaus-opt %s --gaus-prepare='rewrites="pipeline"' | FileCheck %s

// CHECK: } attributes {gaus.pipeline}
func.func @f(%next: memref<8xindex>, %first: index) {
  %c0 = arith.constant 0 : index
  %last = scf.while (%i = %first) : (index) -> index {
    %goes = arith.cmpi ne, %i, %c0 : index
    scf.condition(%goes) %i : index
  } do {
  ^bb0(%i: index):
    %j = memref.load %next[%i] : memref<8xindex>
    scf.yield %j : index
  }
  return
}
