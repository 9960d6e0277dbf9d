func.func @byte_product(%a: memref<64x64xi8>, %b: memref<64x64xi8>, %c: memref<64x64xi32>) {
  %z = arith.constant 0 : i32
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 64 {
      %s = affine.for %k = 0 to 64 iter_args(%t = %z) -> i32 {
        %x = affine.load %a[%i, %k] : memref<64x64xi8>
        %y = affine.load %b[%k, %j] : memref<64x64xi8>
        %p = arith.extsi %x : i8 to i32
        %q = arith.extsi %y : i8 to i32
        %m = arith.muli %p, %q : i32
        %u = arith.addi %t, %m : i32
        affine.yield %u : i32
      }
      affine.store %s, %c[%i, %j] : memref<64x64xi32>
    }
  }
  return
}
