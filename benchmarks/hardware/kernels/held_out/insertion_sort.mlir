// Insertion sort, whose inner while loop tests a word that it loads under a guard.
func.func @insertion_sort(%a: memref<100xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %false = arith.constant false
  scf.for %i = %c1 to %n step %c1 {
    %key = memref.load %a[%i] : memref<100xi32>
    %r:2 = scf.while (%j = %i) : (index) -> (index, i32) {
      %inside = arith.cmpi sgt, %j, %c0 : index
      %test:2 = scf.if %inside -> (i1, i32) {
        %before = arith.subi %j, %c1 : index
        %v = memref.load %a[%before] : memref<100xi32>
        %larger = arith.cmpi sgt, %v, %key : i32
        scf.yield %larger, %v : i1, i32
      } else {
        scf.yield %false, %key : i1, i32
      }
      scf.condition(%test#0) %j, %test#1 : index, i32
    } do {
    ^bb0(%j: index, %v: i32):
      memref.store %v, %a[%j] : memref<100xi32>
      %before = arith.subi %j, %c1 : index
      scf.yield %before : index
    }
    memref.store %key, %a[%r#0] : memref<100xi32>
  }
  return
}
