// A bus wants its data two to three cycles after the address, while the other function saves area.
//   gaus-opt examples/handshake.mlir --gaus-schedule=summary
func.func @write(%address: memref<i32>, %data: memref<i32>, %a: i32, %x: i32) {
  memref.store %a, %address[] {gaus.name = "address"} : memref<i32>
  %square = arith.muli %x, %x : i32
  %cube = arith.muli %square, %x : i32
  memref.store %cube, %data[] {gaus.after = {op = "address", min = 2, max = 3}, gaus.deadline = 8} : memref<i32>
  return
}

func.func @dot(%a: i32, %b: i32, %c: i32, %d: i32) -> i32
    attributes {gaus.options = "objective=resources max-latency=4"} {
  %ab = arith.muli %a, %b : i32
  %cd = arith.muli %c, %d : i32
  %sum = arith.addi %ab, %cd : i32
  return %sum : i32
}
