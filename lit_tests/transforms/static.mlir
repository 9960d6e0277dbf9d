// RUN: gaus-opt %s --gaus-prepare='rewrites=static' | FileCheck %s

// CHECK: gaus.options = "seed=1 dynamic=false"
func.func @f() attributes {gaus.options = "seed=1"} {
  return
}
