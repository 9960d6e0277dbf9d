# ruff: noqa: E501 (lines of MLIR)

import re
import time

import numpy as np
import pytest

from gaus_hls.sim.reference.elements import element_named
from gaus_pass.mlir import IRError, diagnostic_of
from tests.sim.referring import outputs

FIFO = "memref<1xi32>"


def error_of(text, *arguments, **facts):
    """As 'line: message'."""
    with pytest.raises(IRError) as caught:
        outputs(text, *arguments, **facts)
    line = re.search(r":(\d+):", str(diagnostic_of(caught.value).location))[1]
    return f"{line}: {caught.value}"


def test_ten_million_iterations_through_a_stream_and_fresh_buffers_take_seconds():
    text = f"""func.func @f(%k: i32) -> i32 {{
      %s = memref.alloc() {{gaus.stream = 2}} : {FIFO}
      affine.for %i = 0 to 5000000 {{ affine.store %k, %s[0] : {FIFO} }}
      %r = affine.for %i = 0 to 5000000 iter_args(%sum = %k) -> i32 {{
        %t = memref.alloc() : memref<64xi32>
        %v = affine.load %s[0] : {FIFO}
        affine.store %v, %t[%i mod 64] : memref<64xi32>
        %w = affine.load %t[%i mod 64] : memref<64xi32>
        %n = arith.addi %sum, %w : i32
        affine.yield %n : i32
      }}
      return %r : i32
    }}"""
    began = time.process_time()
    assert outputs(text, 3) == {"result0": 15_000_003}
    assert time.process_time() - began < 8


@pytest.mark.parametrize("kind", ["i1", "i4", "i12", "i24", "i100", "index", "f16", "bf16", "f64"])
@pytest.mark.parametrize("count", [5, 120])  # MLIR prints the longer one as a hex blob.
def test_a_table_of_any_type_is_decoded(kind, count):
    words = [
        n % 3 == 0 if kind == "i1" else (n * 5 % 13 - 6) * (0.25 if "f" in kind else 1)
        for n in range(count)
    ]
    table = f"memref<{count}x{kind}>"
    text = f"""memref.global constant @t : {table} = dense<{str(words).lower()}>
    func.func @f(%o: {table}) {{
      %t = memref.get_global @t : {table}
      memref.copy %t, %o : {table} to {table}
      return
    }}"""
    assert outputs(text, np.zeros(count, int)) == {"arg0": words}


def test_a_resource_and_special_floats_are_decoded():
    text = """memref.global constant @t : memref<2xf32> = dense_resource<blob>
    func.func @f() -> (f32, bf16, i1) {
      %t = memref.get_global @t : memref<2xf32>
      %v = affine.load %t[1] : memref<2xf32>
      %c = arith.constant 0xFF80 : bf16
      %b = arith.constant true
      return %v, %c, %b : f32, bf16, i1
    }
    {-# dialect_resources: {builtin: {blob: "0x040000000000803F00000040"}} #-}"""
    assert list(outputs(text).values()) == [2, -np.inf, True]
    assert element_named(None, "bf16").pack([1 + 2**-8, 1 + 3 * 2**-8]).tolist() == [
        [128, 63],
        [130, 63],
    ]


def around(lines):
    """%u is the unwritten word that line 4 loads, and `lines` start at line 5."""
    return f"""func.func @f(%a: memref<4xi32>, %x: i32, %n: index) -> i32 {{
      %t = memref.alloc() : memref<4xi32>
      %yes = arith.constant true
      %u = affine.load %t[1] : memref<4xi32>
      {lines}
      return {"%r" if "%r =" in lines else "%x"} : i32
    }}"""


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("%r = arith.addi %u, %x : i32", "4: .*never written.* reaches a result"),
        ("affine.store %u, %t[2] : memref<4xi32>\n%v = affine.load %t[2] : memref<4xi32>\naffine.store %v, %a[0] : memref<4xi32>", "4: .* reaches arg0"),
        ("%i = arith.index_cast %u : i32 to index\n%v = memref.load %a[%i] : memref<4xi32>", "4: .* reaches an address"),
        ("%c = arith.cmpi eq, %u, %x : i32\nscf.if %c {}", "4: .* reaches a branch"),
        ("%r = affine.for %i = 0 to 2 iter_args(%p = %x) -> i32 {\n%b = memref.alloca() : memref<i32>\n%v = affine.load %b[] : memref<i32>\naffine.store %x, %b[] : memref<i32>\naffine.yield %v : i32 }", "7: .*never written"),
        ("%v = memref.load %a[%n] : memref<4xi32>", r"5: the subscripts \[40\] lie outside \[4\]"),
        ("%v = memref.subview %a[%n] [2] [1] : memref<4xi32> to memref<2xi32, strided<[1], offset: ?>>", "5: this view of 40 to 41"),
        ("%v = memref.reinterpret_cast %a to offset: [0], sizes: [99], strides: [1] : memref<4xi32> to memref<99xi32>\n%r = memref.load %v[%n] : memref<99xi32>", "6: .*outside"),
        ("%v = arith.remui %x, %x : i32", "5: this divides by zero"),
        ("%s = arith.index_cast %n : index to i32\n%r = arith.shli %x, %s : i32", "6: this shifts by 32 bits or more"),
        ("%f = arith.constant 3.0e9 : f32\n%r = arith.fptosi %f : f32 to i32", "6: this float does not fit in i32"),
        ("scf.while : () -> () { scf.condition(%yes) } do { scf.yield }", "5: this is still running"),
        ("%big = arith.constant 99999999999 : index\n%v = memref.alloc(%big, %big) : memref<?x?xi8>", "6: this needs over 4 GiB"),
        ("%r = func.call @f(%a, %x, %n) : (memref<4xi32>, i32, index) -> i32", "5: a recursive call"),
        ('"some.op"() : () -> ()', "5: the reference run does not know"),
    ],
)  # fmt: skip
def test_what_has_no_meaning_is_an_error_at_its_op(lines, said):
    assert re.match(said, error_of(around(lines), [0] * 4, 0, 40, most_iterations=1000))


@pytest.mark.parametrize(
    "lines",
    [
        "%v = arith.divsi %x, %u : i32\naffine.store %v, %t[0] : memref<4xi32>",
        "%r = arith.select %yes, %x, %u : i32",
        "%r = arith.andi %u, %x : i32",
    ],
)
def test_an_unwritten_word_that_reaches_nothing_is_harmless(lines):
    assert outputs(around(lines), [0] * 4, 0, 40)["result0"] == 0


def test_an_index_has_64_bits_but_in_a_port():
    text = """func.func @f(%a: memref<1xindex>, %x: index) -> index {
      %own = memref.alloca() : memref<index>
      %square = arith.muli %x, %x : index
      affine.store %square, %own[] : memref<index>
      %d = affine.load %a[0] : memref<1xindex>
      %q = arith.divsi %square, %d : index
      affine.store %q, %a[0] : memref<1xindex>
      %r = arith.addi %q, %q : index
      return %r : index
    }"""
    assert outputs(text, [-100], 70, index_bits=8) == {"arg0": [-49], "result0": -98}
    assert re.match(
        "7: the index 200 .* 8 bits.*index_bits", error_of(text, [50], 100, index_bits=8)
    )
    assert re.match(
        "1: for result0, the index 200 .*index_bits", error_of(text, [100], 100, index_bits=8)
    )
    assert re.match(
        "1: for arg1, the index 128 .*index_bits", error_of(text, [100], 128, index_bits=8)
    )


def exchange(first):
    """A task that asks, one that reads the answers' memory, and one that answers."""
    return f"""func.func @f(%a: memref<4xi32>, %o: memref<4xi32>) attributes {{gaus.dataflow}} {{
      %ask = memref.alloc() {{gaus.stream = 2}} : {FIFO}
      %back = memref.alloc() {{gaus.stream = 2}} : {FIFO}
      affine.for %i = 0 to 4 {{ {first}
        %x = affine.load %a[%i] : memref<4xi32>
        affine.store %x, %ask[0] : {FIFO}
        %y = affine.load %back[0] : {FIFO}
        affine.store %y, %a[%i] : memref<4xi32>
      }}
      memref.copy %a, %o : memref<4xi32> to memref<4xi32>
      affine.for %i = 0 to 4 {{
        %x = affine.load %ask[0] : {FIFO}
        %y = arith.muli %x, %x : i32
        affine.store %y, %back[0] : {FIFO}
      }}
      return
    }}"""


def test_a_stream_may_lead_back_to_an_earlier_task():
    assert outputs(exchange(""), [1, 2, 3, 4], [0] * 4)["arg1"] == [1, 4, 9, 16]


def test_tasks_that_wait_for_each_other_are_a_deadlock():
    text = exchange(f"%early = affine.load %back[0] : {FIFO}")
    assert error_of(text, [0] * 4, [0] * 4).startswith("4: deadlock")


@pytest.mark.parametrize(
    ("space", "order"), [("ST", [0, 1, 2, 3]), ("S", [0, 2, 1, 3]), ("T", [0, 2, 1, 3])]
)
def test_allos_spatial_dimensions_choose_among_fifos(space, order):
    fifos = f'memref<2x2xi32, "stream:8;{space}">'
    text = f"""func.func @f(%a: memref<4xi32>) {{
      %s = memref.alloc() : {fifos}
      affine.for %k = 0 to 2 {{ affine.for %p = 0 to 2 {{
        %v = affine.load %a[%p * 2 + %k] : memref<4xi32>
        affine.store %v, %s[%p, %k] : {fifos} }} }}
      affine.for %i = 0 to 4 {{
        %v = affine.load %s[%i floordiv 2, 0] : {fifos}
        affine.store %v, %a[%i] : memref<4xi32> }}
      return
    }}"""
    assert outputs(text, range(4))["arg0"] == order


def test_frontends_arrays_of_streams_and_reads_without_a_result():
    text = """!T = tensor<2x!dataflow.stream<f32, 4>>
    func.func @f(%in: !hls.stream<f32, 1>, %out: !T) {
      "x.get"(%in) : (!hls.stream<f32, 1>) -> ()
      affine.for %i = 0 to 3 {
        %v = "x.get"(%in) : (!hls.stream<f32, 1>) -> f32
        "x.put"(%out, %v, %i) <{map = affine_map<(d0) -> ((d0 + 1) mod 2)>}> : (!T, f32, index) -> ()
      }
      return
    }"""
    found = outputs(
        text, [[5, 6, 7, 8]], [[], []], stream_roles={"x.get": "read", "x.put": "write"}
    )
    assert found == {"arg0": [], "arg1_0": [7], "arg1_1": [6, 8]}


def test_allos_unsigned_values_are_cast_without_a_sign():
    text = """func.func @f(%a: memref<i8>, %u: i8, %s: i8) -> (index, index, index) attributes {itypes = "uus"} {
      %v = affine.load %a[] {unsigned} : memref<i8>
      %0 = arith.index_cast %v : i8 to index
      %1 = arith.index_cast %u : i8 to index
      %2 = arith.index_cast %s : i8 to index
      return %0, %1, %2 : index, index, index
    }"""
    assert list(outputs(text, -1, -2, -3).values()) == [255, 255, 254, -3]
