"""A seeded sample of each mode, and the fuzzer's own parts."""

import re

import pytest

from tests.differential.fuzzing import as_hardware, as_prepared, as_rewritten
from tests.differential.grammar.kernels import random_kernel
from tests.differential.rewrites import as_rewritten_at_random
from tests.differential.shrinking import shrunk
from tests.differential.system import as_a_system

pytestmark = pytest.mark.usefixtures("needs_mlir")


def failures(verdicts):
    return {each.kernel.seed: each.fault for each in verdicts if each.fails}


@pytest.mark.usefixtures("check_hardware")
@pytest.mark.parametrize("first", [0, 25])
def test_random_kernels_give_the_words_of_native_code(first):
    assert not failures(as_hardware([random_kernel(first + n) for n in range(25)]))


@pytest.mark.usefixtures("check_hardware")
@pytest.mark.parametrize("first", [200, 208])
def test_random_kernels_give_their_words_through_other_ports(first):
    assert not failures(as_a_system([random_kernel(first + n, most_ops=60) for n in range(8)]))


@pytest.mark.parametrize(("mode", "count"), [(as_prepared, 6), (as_rewritten_at_random, 30)])
def test_random_kernels_keep_their_words_when_rewritten(mode, count):
    assert not failures(mode([random_kernel(100 + n, most_ops=60) for n in range(count)]))


def test_a_wrong_rewrite_is_noticed_and_its_kernel_shrunk():
    def judge(kernels):
        return as_rewritten(kernels, lambda each: each.text.replace("arith.xori", "arith.ori"))

    text = """func.func @kernel(%a: memref<8xi32>, %k: i32) {
  affine.for %i = 0 to 8 {
    %v = affine.load %a[%i] : memref<8xi32>
    %w = arith.xori %v, %k : i32
    affine.store %w, %a[%i] : memref<8xi32>
  }
  %p = arith.muli %k, %k : i32
  affine.store %p, %a[0] : memref<8xi32>
  return
}"""
    [verdict] = judge([random_kernel(0)._replace(text=text, options="", library=None, stalls=0)])
    assert verdict.fails and verdict.kind == "wrong"
    left = re.findall(r"(?:arith|affine)\.(\w+)", shrunk(verdict, judge).kernel.text)
    assert left == ["for", "constant", "xori", "store"]


def test_a_kernel_that_leaves_its_memory_fails_as_undefined():
    text = """func.func @kernel(%a: memref<8xi32>) -> i32 {
      %v = affine.load %a[8] : memref<8xi32>
      return %v : i32
    }"""
    [verdict] = as_hardware([random_kernel(0)._replace(text=text)])
    assert verdict.fails and verdict.fault.startswith("undefined")
