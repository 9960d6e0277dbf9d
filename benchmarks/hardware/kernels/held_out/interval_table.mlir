// The costs of an optimal search tree: a table over intervals, filled by their length.
func.func @interval_table(%weights: memref<20xi32>, %cost: memref<20x20xi32>) -> i32 {
  %most = arith.constant 2147483647 : i32
  affine.for %length = 1 to 20 {
    affine.for %i = 0 to affine_map<(d) -> (20 - d)>(%length) {
      %best = affine.for %k = affine_map<(d) -> (d)>(%i) to affine_map<(d, e) -> (d + e)>(%i, %length) iter_args(%b = %most) -> i32 {
        %left = affine.load %cost[%i, %k] : memref<20x20xi32>
        %right = affine.load %cost[%k + 1, %i + %length] : memref<20x20xi32>
        %sum = arith.addi %left, %right : i32
        %least = arith.minsi %b, %sum : i32
        affine.yield %least : i32
      }
      %to = affine.load %weights[%i + %length] : memref<20xi32>
      %from = affine.load %weights[%i] : memref<20xi32>
      %weight = arith.subi %to, %from : i32
      %total = arith.addi %best, %weight : i32
      affine.store %total, %cost[%i, %i + %length] : memref<20x20xi32>
    }
  }
  %r = affine.load %cost[0, 19] : memref<20x20xi32>
  return %r : i32
}
