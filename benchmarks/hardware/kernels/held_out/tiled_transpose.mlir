// A transposition in tiles of 6 by 7, of a matrix whose sizes are arguments.
func.func @tiled_transpose(%in: memref<31x29xi16>, %out: memref<29x31xi16>, %rows: index, %columns: index) {
  affine.for %ti = 0 to affine_map<()[n] -> (n ceildiv 6)>()[%rows] {
    affine.for %tj = 0 to affine_map<()[n] -> (n ceildiv 7)>()[%columns] {
      affine.for %i = affine_map<(d) -> (d * 6)>(%ti) to min affine_map<(d)[n] -> (d * 6 + 6, n)>(%ti)[%rows] {
        affine.for %j = affine_map<(d) -> (d * 7)>(%tj) to min affine_map<(d)[n] -> (d * 7 + 7, n)>(%tj)[%columns] {
          %v = affine.load %in[%i, %j] : memref<31x29xi16>
          affine.store %v, %out[%j, %i] : memref<29x31xi16>
        }
      }
    }
  }
  return
}
