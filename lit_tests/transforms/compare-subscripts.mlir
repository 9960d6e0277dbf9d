// RUN: gaus-opt %s --gaus-prepare='rewrites=compare-subscripts' | FileCheck %s

// CHECK-NOT: load
// CHECK: %[[SAME:.*]] = arith.cmpi eq, %arg2, %arg1
// CHECK-NEXT: %[[WORD:.*]] = arith.select %[[SAME]], %arg4, %arg3
// CHECK-NEXT: return %[[WORD]]
func.func @f(%m: memref<8xi32>, %i: index, %j: index, %x: i32, %y: i32) -> i32 {
  memref.store %x, %m[%i] : memref<8xi32>
  memref.store %y, %m[%j] : memref<8xi32>
  %r = memref.load %m[%i] : memref<8xi32>
  return %r : i32
}
