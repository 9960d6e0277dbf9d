"""The judge's rounding modes are themselves checked against SoftFloat."""

import pytest

from tests.codegen.test_lowering import each_word
from tests.differential.stimulus import any_word

MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("op", "kind", "result"),
    [
        ("arith.truncf %x {} : f64 to f32", "f64", "f32"),
        ("arith.truncf %x {} : f32 to f16", "f32", "f16"),
        ("arith.addf %x, %y {} : f32", "f32", "f32"),
        ("arith.mulf %x, %y {} : f32", "f32", "f32"),
    ],
)
def test_each_mode_rounds_as_native_code_does(check_hardware, op, kind, result, mode):
    text = each_word(f"%r = {op.format(mode)}", kind, result)
    assert check_hardware(text, draw=any_word).fault is None


@pytest.mark.parametrize(
    ("mode", "expected"), [*zip(MODES, [0x3C00, 0x3C00, 0x3C01, 0x3C00, 0x3C01], strict=True)]
)
def test_a_tie_goes_where_its_mode_says(check_hardware, mode, expected):
    text = each_word(f"%r = arith.truncf %x {mode} : f32 to f16", "f32", "f16", count=1)
    assert check_hardware(text, arguments={0: 1 + 2**-11}).words[2] == [expected]
