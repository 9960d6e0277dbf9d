// An edge detector of three called tasks, with a line buffer and streams between them.
func.func private @read(%image: memref<15x22xi8>, %pixels: memref<330xi8> {gaus.stream = 3}) {
  affine.for %k = 0 to 330 {
    %v = affine.load %image[%k floordiv 22, %k mod 22] : memref<15x22xi8>
    affine.store %v, %pixels[%k] : memref<330xi8>
  }
  return
}

func.func private @gradient(%pixels: memref<330xi8> {gaus.stream = 3}, %slopes: memref<294xi16> {gaus.stream = 6}) {
  %zero = arith.constant 0 : i16
  %line = memref.alloca() : memref<22xi16>
  affine.for %i = 0 to 15 {
    %last = affine.for %j = 0 to 22 iter_args(%left = %zero) -> i16 {
      %pixel = affine.load %pixels[%i * 22 + %j] : memref<330xi8>
      %v = arith.extui %pixel : i8 to i16
      affine.if affine_set<(i, j) : (i - 1 >= 0, j - 1 >= 0)>(%i, %j) {
        %up = affine.load %line[%j] : memref<22xi16>
        %dx = arith.subi %v, %left : i16
        %dy = arith.subi %v, %up : i16
        %ax = math.absi %dx : i16
        %ay = math.absi %dy : i16
        %slope = arith.addi %ax, %ay : i16
        affine.store %slope, %slopes[%i * 21 + %j - 22] : memref<294xi16>
      }
      affine.store %v, %line[%j] : memref<22xi16>
      affine.yield %v : i16
    }
  }
  return
}

func.func private @mark(%slopes: memref<294xi16> {gaus.stream = 6}, %edges: memref<14x21xi1>, %threshold: i16) {
  affine.for %i = 0 to 14 {
    affine.for %j = 0 to 21 {
      %slope = affine.load %slopes[%i * 21 + %j] : memref<294xi16>
      %steep = arith.cmpi sgt, %slope, %threshold : i16
      affine.store %steep, %edges[%i, %j] : memref<14x21xi1>
    }
  }
  return
}

func.func @edge_tasks(%image: memref<15x22xi8>, %edges: memref<14x21xi1>, %threshold: i16) attributes {gaus.dataflow} {
  %pixels = memref.alloc() {gaus.stream = 3} : memref<330xi8>
  %slopes = memref.alloc() {gaus.stream = 6} : memref<294xi16>
  func.call @read(%image, %pixels) : (memref<15x22xi8>, memref<330xi8>) -> ()
  func.call @gradient(%pixels, %slopes) : (memref<330xi8>, memref<294xi16>) -> ()
  func.call @mark(%slopes, %edges, %threshold) : (memref<294xi16>, memref<14x21xi1>, i16) -> ()
  return
}
