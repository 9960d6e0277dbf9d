// Three Gauss-Seidel sweeps of a five-point stencil, in place.
func.func @seidel(%a: memref<19x23xi32>) {
  %c5 = arith.constant 5 : i32
  %c9 = arith.constant 9 : i32
  affine.for %t = 0 to 3 {
    affine.for %i = 1 to 18 {
      affine.for %j = 1 to 22 {
        %n = affine.load %a[%i - 1, %j] : memref<19x23xi32>
        %w = affine.load %a[%i, %j - 1] : memref<19x23xi32>
        %c = affine.load %a[%i, %j] : memref<19x23xi32>
        %e = affine.load %a[%i, %j + 1] : memref<19x23xi32>
        %s = affine.load %a[%i + 1, %j] : memref<19x23xi32>
        %ns = arith.addi %n, %s : i32
        %we = arith.addi %w, %e : i32
        %ring = arith.addi %ns, %we : i32
        %own = arith.muli %c, %c5 : i32
        %sum = arith.addi %ring, %own : i32
        %mean = arith.divsi %sum, %c9 : i32
        affine.store %mean, %a[%i, %j] : memref<19x23xi32>
      }
    }
  }
  return
}
