// One Bellman-Ford pass in f32 over a list of edges, which counts the distances that it lowers.
func.func @bellman_ford(%from: memref<140xi8>, %to: memref<140xi8>, %lengths: memref<140xf32>, %distances: memref<60xf32>, %edges: index) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r = affine.for %e = 0 to %edges iter_args(%changes = %zero) -> i32 {
    %source = affine.load %from[%e] : memref<140xi8>
    %target = affine.load %to[%e] : memref<140xi8>
    %length = affine.load %lengths[%e] : memref<140xf32>
    %u = arith.index_castui %source : i8 to index
    %v = arith.index_castui %target : i8 to index
    %near = memref.load %distances[%u] : memref<60xf32>
    %far = memref.load %distances[%v] : memref<60xf32>
    %through = arith.addf %near, %length : f32
    %shorter = arith.cmpf olt, %through, %far : f32
    %n = scf.if %shorter -> i32 {
      memref.store %through, %distances[%v] : memref<60xf32>
      %more = arith.addi %changes, %one : i32
      scf.yield %more : i32
    } else {
      scf.yield %changes : i32
    }
    affine.yield %n : i32
  }
  return %r : i32
}
