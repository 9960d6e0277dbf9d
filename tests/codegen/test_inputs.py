"""MLIR as other compilers emit it."""

import pytest

from gaus_pass.mlir import IRError
from tests.codegen.simulating import runs_right, simulated

pytestmark = pytest.mark.usefixtures("check_hardware")

ON_VECTORS = {
    "reduction": """
      %s = "vector.reduction"(%v, %n) <{kind = #vector.kind<maxsi>}> : (vector<4xi32>, i32) -> i32
      %r = "vector.broadcast"(%s) : (i32) -> vector<4xi32>""",
    "shuffle": """
      %k = arith.constant dense<[3, -1, 4, 100]> : vector<4xi32>
      %r = "vector.shuffle"(%v, %k) <{mask = array<i64: 7, 0, 5, 2>}>
        : (vector<4xi32>, vector<4xi32>) -> vector<4xi32>""",
    "lanes": """
      %e = "vector.extract"(%v, %i) <{static_position = array<i64: -9223372036854775808>}>
        : (vector<4xi32>, index) -> i32
      %r = "vector.insert"(%e, %v) <{static_position = array<i64: 2>}>
        : (i32, vector<4xi32>) -> vector<4xi32>""",
    "transpose": """
      %s = "vector.shape_cast"(%v) : (vector<4xi32>) -> vector<2x2xi32>
      %t = "vector.transpose"(%s) <{permutation = array<i64: 1, 0>}>
        : (vector<2x2xi32>) -> vector<2x2xi32>
      %r = "vector.shape_cast"(%t) : (vector<2x2xi32>) -> vector<4xi32>""",
    "a column that ends early": """
      %r = "vector.transfer_read"(%a, %i, %i, %n) <{in_bounds = [false],
        operandSegmentSizes = array<i32: 1, 2, 1, 0>, permutation_map = affine_map<(i, j) -> (i)>}>
        : (memref<4x4xi32>, index, index, i32) -> vector<4xi32>""",
    "masks": """
      %m = "vector.create_mask"(%i) : (index) -> vector<4xi1>
      "vector.transfer_write"(%v, %a, %z, %z, %m) <{in_bounds = [true],
        operandSegmentSizes = array<i32: 1, 1, 2, 1>, permutation_map = affine_map<(i, j) -> (j)>}>
        : (vector<4xi32>, memref<4x4xi32>, index, index, vector<4xi1>) -> ()
      %c = "vector.step"() : () -> vector<4xindex>
      %d = arith.index_cast %c : vector<4xindex> to vector<4xi32>
      %r = arith.select %m, %v, %d : vector<4xi1>, vector<4xi32>""",
    "a sum that a loop carries": """
      %r = affine.for %j = 0 to 4 iter_args(%s = %v) -> vector<4xi32> {
        %w = affine.vector_load %a[%j, 0] : memref<4x4xi32>, vector<4xi32>
        %t = arith.addi %s, %w : vector<4xi32>
        affine.yield %t : vector<4xi32>
      }""",
}


@pytest.mark.parametrize("name", ON_VECTORS)
def test_vectors_give_the_words_of_native_code(check_hardware, name):
    text = f"""func.func @k(%a: memref<4x4xi32>, %b: memref<4x4xi32>, %n: i32) {{
      %z = arith.constant 0 : index
      affine.for %i = 0 to 4 {{
        %v = "vector.load"(%a, %i, %z) : (memref<4x4xi32>, index, index) -> vector<4xi32>
        {ON_VECTORS[name]}
        affine.vector_store %r, %b[%i, 0] : memref<4x4xi32>, vector<4xi32>
      }}
      return
    }}"""
    assert check_hardware(text, flags=["--allow-unregistered-dialect"]).fault is None
    runs_right(text, prepares=True)


def test_the_memories_that_a_function_returns_become_outputs():
    text = """func.func @k(%x: memref<4xi32>)
        -> (memref<4xi32>, i32, memref<4xi32>, memref<4xi32>) {
      %y = memref.alloc() : memref<4xi32>
      affine.for %i = 0 to 4 {
        %v = affine.load %x[3 - %i] : memref<4xi32>
        affine.store %v, %y[%i] : memref<4xi32>
      }
      %n = affine.load %y[1] : memref<4xi32>
      return %y, %n, %x, %y : memref<4xi32>, i32, memref<4xi32>, memref<4xi32>
    }"""
    verdict, verilog = runs_right(text, prepares=True)
    given, left = list(verdict.data.calls[0][0]), verdict.outputs[0]
    assert [list(left[f"arg{n}"]) for n in (1, 2, 3)] == [given[::-1], given, given[::-1]]
    assert all(port in verilog for port in ("result0_d0", "ap_return", "result2_d0", "result3_d0"))
    with pytest.raises(IRError, match="only if it allocates that for this one result"):
        simulated(text)


LOOP_WITH_TWO_ENTRIES = """func.func @k(%a: memref<8xi32>, %n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %end = arith.constant 9 : i32
  %u = llvm.mlir.undef : i32
  %low = arith.andi %n, %one : i32
  cf.switch %low : i32, [default: ^odd(%one, %u : i32, i32), 0: ^even(%one : i32)]
^odd(%i: i32, %unused: i32):
  %j = arith.addi %i, %i : i32
  cf.br ^even(%j : i32)
^even(%k: i32):
  %l = arith.addi %k, %one : i32
  %goes = arith.cmpi slt, %l, %end : i32
  cf.cond_br %goes, ^odd(%l, %l : i32, i32), ^done
^done:
  return %l : i32
}"""


@pytest.mark.parametrize("prepares", [False, True])
def test_a_loop_with_two_entries_is_built_block_by_block(prepares):
    runs_right(LOOP_WITH_TWO_ENTRIES, prepares=prepares, runs=4)


def test_a_loop_of_branches_that_counts_takes_an_iteration_in_each_cycle(check_hardware):
    text = """func.func @k(%a: memref<40xi32>) {
      %c = arith.constant 39 : i32
      %one = arith.constant 1 : i32
      cf.br ^body(%c : i32)
    ^body(%i: i32):
      %at = arith.index_cast %i : i32 to index
      memref.store %i, %a[%at] : memref<40xi32>
      %j = arith.subi %i, %one : i32
      %ends = arith.cmpi slt, %j, %one : i32
      cf.cond_br %ends, ^done, ^body(%j : i32)
    ^done:
      return
    }"""
    outcome = check_hardware(text)
    assert outcome.right and outcome.promised == 39


def test_a_resource_becomes_a_table():
    text = """memref.global "private" constant @w : memref<2xi16> = dense_resource<taps>
    func.func @k() -> i16 {
      %w = memref.get_global @w : memref<2xi16>
      %v = affine.load %w[1] : memref<2xi16>
      return %v : i16
    }
    {-# dialect_resources: { builtin: { taps: "0x020000000100FEFF" } } #-}"""
    assert runs_right(text)[0].outputs[0]["result0"] == -2
    with pytest.raises(IRError, match="does not hold the data"):
        simulated(text.partition("{-#")[0])
