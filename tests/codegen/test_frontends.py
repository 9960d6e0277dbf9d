"""What the ops and marks of other compilers mean, by the words that their hardware must give."""

import numpy as np
import pytest

from tests.codegen.simulating import runs_right
from tests.codegen.test_lowering import pytestmark  # noqa: F401


def words(verdict, name):
    return verdict.outputs[0][name].data.ravel().tolist()


def test_each_s_of_an_allo_stream_chooses_a_fifo():
    grid, fifos = "memref<3x2xi32>", 'memref<3x2xi32, "stream:4;ST">'
    text = f"""func.func @f(%a: {grid}, %b: {grid}) attributes {{dataflow, itypes = "ss"}} {{
      %f = memref.alloc() : {fifos}
      affine.for %t = 0 to 2 {{ affine.for %s = 0 to 3 {{
        %v = affine.load %a[%s, %t] : {grid}
        affine.store %v, %f[%s, %t] : {fifos}
      }} }}
      affine.for %s = 0 to 3 {{ affine.for %t = 0 to 2 {{
        %v = affine.load %f[2 - %s, %t] : {fifos}
        affine.store %v, %b[%s, %t] : {grid}
      }} }}
      return
    }}"""
    verdict, _ = runs_right(text, prepares=True, data={0: np.arange(6).reshape(3, 2)})
    assert words(verdict, "arg1") == [4, 5, 2, 3, 0, 1]


@pytest.mark.parametrize(
    ("op", "result", "expected"),
    [
        ("arith.extsi %v : i8 to i32", "i32", [200, 3]),
        ("arith.sitofp %v : i8 to f32", "f32", [200.0, 3.0]),
        ("arith.index_cast %v : i8 to index", "index", [200, 3]),
    ],
)
@pytest.mark.parametrize("prepares", [False, True])
def test_a_word_that_allo_marks_unsigned_is_extended_with_zeros(op, result, expected, prepares):
    text = f"""func.func @f(%a: memref<2xi8>, %o: memref<2x{result}>) {{
      affine.for %i = 0 to 2 {{
        %v = affine.load %a[%i] {{unsigned}} : memref<2xi8>
        %w = {op}
        affine.store %w, %o[%i] : memref<2x{result}>
      }}
      return
    }}"""
    verdict, _ = runs_right(text, prepares=prepares, data={0: np.array([-56, 3])})
    assert words(verdict, "arg1") == expected


def test_allos_parallel_mark_promises_nothing():
    text = """func.func @f(%at: memref<6xindex>, %h: memref<2xi32> {gaus.ports = 2}) {
      %one = arith.constant 1 : i32
      affine.for %i = 0 to 6 {
        %j = affine.load %at[%i] : memref<6xindex>
        %n = memref.load %h[%j] : memref<2xi32>
        %m = arith.addi %n, %one : i32
        memref.store %m, %h[%j] : memref<2xi32>
      } {parallel = 1 : i32}
      return
    }"""
    verdict, _ = runs_right(text, data={0: np.array([0, 0, 0, 1, 1, 0]), 1: np.zeros(2, int)})
    assert words(verdict, "arg1") == [4, 2]


def test_stream_hls_has_arrays_of_streams():
    array, grid = "tensor<2x!dataflow.stream<i32, 4>>", "memref<3x2xi32>"
    text = f"""func.func @f(%a: {grid}, %b: {grid}) attributes {{gaus.dataflow}} {{
      %s = "dataflow.aofs"() : () -> {array}
      affine.for %i = 0 to 3 {{ affine.for %j = 0 to 2 {{
        %v = affine.load %a[%i, %j] : {grid}
        "dataflow.aofs_write"(%s, %v, %j) <{{map = affine_map<(j) -> (j)>}}>
          : ({array}, i32, index) -> ()
      }} }}
      affine.for %i = 0 to 3 {{ affine.for %j = 0 to 2 {{
        %v = "dataflow.aofs_read"(%s, %j) <{{map = affine_map<(j) -> (1 - j)>}}>
          : ({array}, index) -> i32
        affine.store %v, %b[%i, %j] : {grid}
      }} }}
      return
    }}"""
    verdict, _ = runs_right(text, prepares=True, data={0: np.arange(6).reshape(3, 2)})
    assert words(verdict, "arg1") == [1, 0, 3, 2, 5, 4]


def test_hidas_read_may_drop_its_word():
    stream = "!hls.stream<i16, 2>"
    text = f"""func.func @f(%x: i16, %y: i16) -> i16 {{
      %s = "hls.dataflow.stream"() {{depth = 2 : i32}} : () -> {stream}
      "hls.dataflow.stream_write"(%s, %x) : ({stream}, i16) -> ()
      "hls.dataflow.stream_write"(%s, %y) : ({stream}, i16) -> ()
      "hls.dataflow.stream_read"(%s) : ({stream}) -> ()
      %v = "hls.dataflow.stream_read"(%s) : ({stream}) -> i16
      return %v : i16
    }}"""
    verdict, _ = runs_right(text, prepares=True, data={0: np.array(5), 1: np.array(9)})
    assert words(verdict, "result0") == [9]
