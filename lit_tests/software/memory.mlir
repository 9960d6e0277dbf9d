// RUN: gaus-opt %s --gaus-schedule=library=%S/Inputs/free-ports.toml | filecheck %s

// From its load to the end of its store, each body takes 5 cycles. So a flow dependence of
// distance d gives II ⌈5/d⌉, and none gives II 1.

// CHECK-LABEL: @previous(
// CHECK: gaus.ii = 5 :
func.func @previous(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i - 1] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @two_back(
// CHECK: gaus.ii = 3 :
func.func @two_back(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i - 2] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @in_place(
// CHECK: gaus.ii = 1 :
func.func @in_place(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// An anti dependence runs with the schedule.
// CHECK-LABEL: @ahead(
// CHECK: gaus.ii = 1 :
func.func @ahead(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i + 1] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @even_and_odd(
// CHECK: gaus.ii = 1 :
func.func @even_and_odd(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[2 * %i - 1] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[2 * %i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @step_skips(
// CHECK: gaus.ii = 1 :
func.func @step_skips(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 step 2 {
    %0 = affine.load %A[%i - 1] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @step_meets(
// CHECK: gaus.ii = 5 :
func.func @step_meets(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 step 2 {
    %0 = affine.load %A[%i - 2] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @too_few_trips(
// CHECK: gaus.ii = 1 :
func.func @too_few_trips(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 4 {
    %0 = affine.load %A[%i - 2] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @ring(
// CHECK: gaus.ii = 2 :
func.func @ring(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i mod 3] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i mod 3] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @pairs(
// CHECK: gaus.ii = 5 :
func.func @pairs(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i floordiv 2] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i floordiv 2] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @applied(
// CHECK: gaus.ii = 3 :
func.func @applied(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %back = affine.apply affine_map<(d) -> (d - 2)>(%i)
    %0 = affine.load %A[%back] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @other_row(
// CHECK: gaus.ii = 1 :
func.func @other_row(%A: memref<64x64xi32>, %k: i32, %n: index) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[symbol(%n) - 1, %i - 1] : memref<64x64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[symbol(%n), %i] : memref<64x64xi32>
  }
  return
}

// CHECK-LABEL: @same_symbol(
// CHECK: gaus.ii = 3 :
func.func @same_symbol(%A: memref<64xi32>, %k: i32, %n: index) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i + symbol(%n) - 2] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i + symbol(%n)] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @symbolic_distance(
// CHECK: gaus.ii = 5 :
func.func @symbolic_distance(%A: memref<64xi32>, %k: i32, %n: index) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i - symbol(%n)] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @distance_past_the_bound(
// CHECK: gaus.ii = 1 :
func.func @distance_past_the_bound(%A: memref<64xi32>, %k: i32, %n: index) {
  affine.for %i = 0 to %n {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i + symbol(%n)] : memref<64xi32>
  }
  return
}

// The product is unknown, but the same in every iteration.
// CHECK-LABEL: @product_of_symbols(
// CHECK: gaus.ii = 1 :
func.func @product_of_symbols(%A: memref<64xi32>, %k: i32, %n: index, %m: index) {
  affine.for %i = 2 to 20 {
    %base = arith.muli %n, %m {gaus.latency = 0} : index
    %at = arith.addi %base, %i : index
    %0 = memref.load %A[%at] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    memref.store %2, %A[%at] : memref<64xi32>
  }
  return
}

// The stride may be 0.
// CHECK-LABEL: @symbolic_stride(
// CHECK: gaus.ii = 5 :
func.func @symbolic_stride(%A: memref<64xi32>, %k: i32, %n: index) {
  affine.for %i = 2 to 20 {
    %at = arith.muli %n, %i : index
    %0 = memref.load %A[%at] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    memref.store %2, %A[%at] : memref<64xi32>
  }
  return
}

// A step cannot be 0.
// CHECK-LABEL: @symbolic_step(
// CHECK: gaus.ii = 1 :
func.func @symbolic_step(%A: memref<64xi32>, %k: i32, %n: index, %m: index) {
  scf.for %i = %n to %m step %n {
    %0 = memref.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    memref.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @through_i32(
// CHECK: gaus.ii = 3 :
func.func @through_i32(%A: memref<64xi32>, %k: i32) {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  scf.for %i = %c2 to %k step %c1 : i32 {
    %less = arith.subi %i, %c2 : i32
    %back = arith.index_cast %less : i32 to index
    %at = arith.index_cast %i : i32 to index
    %0 = memref.load %A[%back] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    memref.store %2, %A[%at] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @wraps_around(
// CHECK: gaus.ii = 2 :
func.func @wraps_around(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 2 to 20 {
    %low = arith.index_cast %i : index to i2
    %at = arith.index_castui %low : i2 to index
    %0 = memref.load %A[%at] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    memref.store %2, %A[%at] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @histogram(
// CHECK: gaus.ii = 5 :
func.func @histogram(%A: memref<64xi32>, %k: i32, %B: memref<64xindex>) {
  affine.for %i = 2 to 20 {
    %at = affine.load %B[%i] : memref<64xindex>
    %0 = memref.load %A[%at] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    memref.store %2, %A[%at] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @two_arguments(
// CHECK: gaus.ii = 1 :
func.func @two_arguments(%A: memref<64xi32>, %k: i32, %B: memref<64xi32>) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i - 1] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %B[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @aliasing_arguments(
// CHECK: gaus.ii = 5 :
func.func @aliasing_arguments(%A: memref<64xi32>, %k: i32, %B: memref<64xi32>) attributes {gaus.may_alias} {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %B[%i] : memref<64xi32>
  }
  return
}

// A cast keeps the subscripts.
// CHECK-LABEL: @cast(
// CHECK: gaus.ii = 3 :
func.func @cast(%A: memref<64xi32>, %k: i32) {
  %B = memref.cast %A : memref<64xi32> to memref<?xi32>
  affine.for %i = 2 to 20 {
    %0 = affine.load %B[%i - 2] : memref<?xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @subview(
// CHECK: gaus.ii = 5 :
func.func @subview(%A: memref<64xi32>, %k: i32) {
  %B = memref.subview %A[1] [32] [1] : memref<64xi32> to memref<32xi32, strided<[1], offset: 1>>
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %B[%i] : memref<32xi32, strided<[1], offset: 1>>
  }
  return
}

// CHECK-LABEL: @within_one_subview(
// CHECK: gaus.ii = 1 :
func.func @within_one_subview(%A: memref<64xi32>, %k: i32) {
  %B = memref.subview %A[1] [32] [1] : memref<64xi32> to memref<32xi32, strided<[1], offset: 1>>
  affine.for %i = 2 to 20 {
    %0 = affine.load %B[%i] : memref<32xi32, strided<[1], offset: 1>>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %B[%i] : memref<32xi32, strided<[1], offset: 1>>
  }
  return
}

// All subscripts name one element.
// CHECK-LABEL: @broadcast(
// CHECK: gaus.ii = 5 :
func.func @broadcast(%A: memref<64xi32, strided<[0]>>, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i] : memref<64xi32, strided<[0]>>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32, strided<[0]>>
  }
  return
}

// CHECK-LABEL: @selected(
// CHECK: gaus.ii = 5 :
func.func @selected(%A: memref<64xi32>, %k: i32, %B: memref<64xi32>, %c: i1) {
  %C = arith.select %c, %B, %A : memref<64xi32>
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i - 1] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %C[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @unknown_origin(
// CHECK: gaus.ii = 5 :
func.func @unknown_origin(%A: memref<64xi32>, %k: i32) {
  %B = call @find() : () -> memref<64xi32>
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %B[%i] : memref<64xi32>
  }
  return
}

func.func private @find() -> memref<64xi32>

// CHECK-LABEL: @one_global_twice(
// CHECK: gaus.ii = 3 :
func.func @one_global_twice(%unused: i1, %k: i32) {
  %B = memref.get_global @table : memref<64xi32>
  %C = memref.get_global @table : memref<64xi32>
  affine.for %i = 2 to 20 {
    %0 = affine.load %B[%i - 2] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %C[%i] : memref<64xi32>
  }
  return
}

memref.global @table : memref<64xi32>

// CHECK-LABEL: @one_port(
// CHECK: gaus.ii = 2 :
func.func @one_port(%A: memref<64xi32> {gaus.ports = 1}, %k: i32) {
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @port_of_an_allocation(
// CHECK: gaus.ii = 2 :
func.func @port_of_an_allocation(%unused: i1, %k: i32) {
  %A = memref.alloca() {gaus.ports = 1} : memref<64xi32>
  affine.for %i = 2 to 20 {
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    %2 = arith.addi %1, %k : i32
    affine.store %2, %A[%i] : memref<64xi32>
  }
  return
}

// CHECK-LABEL: @swapped_buffers(
// CHECK: gaus.ii = 5 :
func.func @swapped_buffers(%A: memref<64xi32>, %B: memref<64xi32>, %k: i32) {
  affine.for %i = 0 to 20 iter_args(%from = %A, %to = %B) -> (memref<64xi32>, memref<64xi32>) {
    %0 = affine.load %from[0] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    affine.store %1, %to[0] : memref<64xi32>
    affine.yield %to, %from : memref<64xi32>, memref<64xi32>
  }
  return
}

// CHECK-LABEL: @block_argument(
// CHECK: memref.load {{.*}}gaus.start = 1 :
func.func @block_argument(%A: memref<64xi32>, %i: index, %k: i32) -> i32 {
  cf.br ^next(%A : memref<64xi32>)
^next(%B: memref<64xi32>):
  memref.store %k, %A[%i] : memref<64xi32>
  %0 = memref.load %B[%i] : memref<64xi32>
  return %0 : i32
}

// Only every third iteration reads and writes.
// CHECK-LABEL: @guarded(
// CHECK: gaus.ii = 2 :
func.func @guarded(%A: memref<64xi32>, %k: i32) {
  affine.for %i = 0 to 20 {
    affine.if affine_set<(d) : (d mod 3 == 0)>(%i) {
      %0 = affine.load %A[0] : memref<64xi32>
      %1 = arith.muli %0, %k : i32
      affine.store %1, %A[0] : memref<64xi32>
    }
  }
  return
}
