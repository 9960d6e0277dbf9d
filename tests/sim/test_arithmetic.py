"""What MLIR's native code cannot check: wide integers, rounding modes, and newer ops."""
# ruff: noqa: E501 (lines of MLIR)

import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

from gaus_hls.sim.reference.elements import element_named
from tests.sim.referring import applied

MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
FORMATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}


def rounded(exact, kind, mode="to_nearest_even"):
    """By the definition, in rationals."""
    (precision, top), size = FORMATS[kind], abs(Fraction(exact))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    ulp = Fraction(2) ** (max(exponent - (Fraction(2) ** exponent > size), 1 - top) - precision + 1)
    is_inward = mode in ("toward_zero", "upward" if exact < 0 else "downward")
    nearest = {"to_nearest_even": round, "to_nearest_away": lambda q: (2 * q + 1) // 2}
    size = nearest.get(mode, math.floor if is_inward else math.ceil)(size / ulp) * ulp
    largest = (2 - Fraction(2) ** (1 - precision)) * 2**top
    size = size if size <= largest else largest if is_inward else math.inf
    return float(size) * (-1 if exact < 0 else 1)


def finite(kind, count, seed):
    """Of any size, near one, and with few bits, which makes ties."""
    element, rng = element_named(None, kind), np.random.default_rng(seed)
    any_bits = element.unpack(rng.integers(0, 256, (count, element.size), np.uint8))
    any_bits = any_bits[np.isfinite(any_bits)]
    few = np.ldexp(rng.integers(1, 4, count), -rng.integers(0, 2, count) * element.precision)
    words = element.unpack(element.pack([*any_bits, *rng.uniform(-2, 2, count), *few]))
    return np.resize(words[words != 0], 3 * count)


@pytest.mark.parametrize("kind", FORMATS)
def test_each_rounding_mode_of_each_op_is_exact(kind):
    functions = {"addf": operator.add, "subf": operator.sub, "mulf": operator.mul}
    functions = {f"arith.{name} %x, %y": f for name, f in functions.items()}
    functions |= {
        "arith.divf %x, %y": operator.truediv,
        "math.fma %x, %y, %x": lambda a, b: a * b + a,
    }
    cases = [(op, mode) for op in functions for mode in MODES]
    xs, ys = finite(kind, 40, 0), finite(kind, 40, 1)
    found = applied(
        [(f"%r = {op} {mode} : {kind}", kind) for op, mode in cases], [kind] * 2, xs, ys
    )
    pairs = [(Fraction(x), Fraction(y)) for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]
    for (op, mode), words in zip(cases, found, strict=True):
        assert words.tolist() == [rounded(functions[op](*e), kind, mode) for e in pairs], (op, mode)


def test_a_sum_that_cancels_is_minus_zero_only_downward():
    ops = [(f"%r = arith.subf %x, %x {mode} : f32", "f32") for mode in MODES]
    assert [np.signbit(e[0]) for e in applied(ops, ["f32"], np.ones(1))] == [0, 1, 0, 0, 0]


@pytest.mark.parametrize("kind", ["f16", "bf16", "f32"])
def test_each_rounding_mode_of_truncf_is_exact(kind):
    near = finite(kind, 60, 2).astype(float)
    xs = np.array([*finite("f64", 40, 3), *near * (1 + 2.0 ** -FORMATS[kind][0]), *near * 1.5])
    ops = [(f"%r = arith.truncf %x {mode} : f64 to {kind}", kind) for mode in MODES]
    for mode, words in zip(MODES, applied(ops, ["f64"], np.append(xs, -np.inf)), strict=True):
        assert words.tolist() == [*(rounded(x, kind, mode) for x in xs.tolist()), -np.inf], mode


@pytest.mark.parametrize("width", [3, 64, 65, 129, 1024])
def test_integers_of_any_width_divide_and_convert(width):
    rng, t, half = random.Random(width), f"i{width}", 1 << width - 1

    def draw():
        return rng.choice([1, -1]) * (rng.getrandbits(rng.randint(1, width - 1)) or 1)

    functions = {
        "arith.floordivsi %x, %y": operator.floordiv,
        "arith.ceildivsi %x, %y": lambda a, b: -(-a // b),
        "arith.ceildivui %x, %y": lambda a, b: -(-(a % (2 * half)) // (b % (2 * half))),
        "math.ipowi %x, %y": lambda a, b: pow(a, abs(b), 2 * half) * (b > 0 or abs(a) == 1),
    }
    ops = [(f"%r = {op} : {t}", t) for op in functions]
    ops += [(f"%t, %r = arith.subui_extended %x, %y : {t}, i1", "i1")]
    ops += [(f"%r = arith.sitofp %x : {t} to {kind}", kind) for kind in FORMATS]
    half_of = f"%t = arith.constant 1 : {t}\n%ta = arith.shrsi %x, %t : {t}"
    ops += [
        (f"{half_of}\n%tb = arith.sitofp %ta : {t} to f64\n%r = arith.fptosi %tb : f64 to {t}", t)
    ]
    pairs = [(draw(), draw()) for _ in range(40)]
    found = [each.tolist() for each in applied(ops, [t, t], *np.array(pairs, object).T)]
    wanted = [[(f(*pair) + half) % (2 * half) - half for pair in pairs] for f in functions.values()]
    wanted.append([a % (2 * half) < b % (2 * half) for a, b in pairs])
    wanted += [[rounded(a, kind) for a, _ in pairs] for kind in FORMATS]
    assert found == [*wanted, [int(float(a >> 1)) for a, _ in pairs]]


def test_the_other_ops_on_floats():
    xs, nan = np.array([0.5, -3, 1e-40, np.nan], np.float32), math.nan
    limits = "%ta = arith.constant -1.0 : f32\n%tb = arith.constant 0.25 : f32\n"
    cases = {
        limits + "%r = math.clampf %x to [%ta, %tb] : f32": [0.25, -1, xs[2], nan],
        limits + "%r = arith.maxnumf %x, %ta : f32": [0.5, -1, xs[2], -1],
        "%r = arith.flush_denormals %x : f32": [0.5, -3, 0, nan],
        "%t = arith.constant -2 : i8\n%r = math.fpowi %x, %t : f32, i8": [4, 1 / 9, np.inf, nan],
        "%t, %r = math.sincos %x : f32": np.cos(xs.astype(float)),
        "%r = math.rsqrt %x : f32": [2**0.5, nan, float(xs[2]) ** -0.5, nan],
        "%r = math.erf %x : f32": list(map(math.erf, xs)),
        "%tb = arith.mulf %x, %x : f32\n%ta = math.log %tb : f32\n%t = math.isinf %ta : f32\n%r = arith.uitofp %t : i1 to f32": [
            0,
            0,
            1,
            0,
        ],
        "%t = math.isnormal %x : f32\n%r = arith.uitofp %t : i1 to f32": [1, 1, 0, 0],
    }
    found = applied([(op, "f32") for op in cases], ["f32"], xs)
    np.testing.assert_array_equal(found, np.array(list(cases.values()), np.float32))
