"""Checks the logic of each function of `math` against the C library's `long double`.

python -m tests.rtl.functions COUNT [TYPE | FUNCTION]...

Each takes COUNT random operands and the edges. One of a single f16 or bf16 takes every value.
"""

import ctypes
import ctypes.util
import itertools
import sys
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
import softfloatpy

from dialect_adapters.software.ir.operations import Opcode
from gaus_hls.rtl import operators
from gaus_hls.rtl.netlist import port
from tests.differential.words import FLOATS, width_of
from tests.rtl.evaluating import compiled

LONG = np.longdouble
HAS_LONG_DOUBLE = np.finfo(LONG).nmant > 52


class _Long(ctypes.c_longdouble):
    """ctypes would round the base class to a Python float."""


def _in_libm(name):
    def each(xs):
        function = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name)
        function.argtypes, function.restype = [ctypes.c_longdouble], _Long
        return np.frombuffer(b"".join(bytes(function(x)) for x in xs.astype(float).tolist()), LONG)

    return each


APPROXIMATE = {
    name: getattr(np, name.replace("a", "arc", name[0] == "a"))
    for name in (
        *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "atan2"),
        *(f"{a}{f}{h}" for a in ("", "a") for f in ("sin", "cos", "tan") for h in ("", "h")),
    )
} | {
    "erf": _in_libm("erfl"),
    "erfc": _in_libm("erfcl"),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "powf": np.power,
    "fpowi": np.power,
}
EXACT = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "roundeven": np.rint,
    "round": lambda x: np.trunc(x + np.copysign(LONG(0.5), x)),
    "remf": np.fmod,
    "fma": None,
}
OPERANDS = {"atan2": 2, "fpowi": 2, "powf": 2, "remf": 2, "fma": 3}
#: Every pair but one, for which SoftFloat has no answer.
UNITS = [(n, t) for t in FLOATS for n in APPROXIMATE | EXACT if (n, t) != ("fma", "bf16")]


def numbers_of(words, kind):
    words = np.asarray(words, np.uint64)
    if kind == "bf16":
        return numbers_of(words << 16, "f32")
    size = width_of(kind) // 8
    with np.errstate(all="ignore"):
        return words.astype(f"u{size}").view(f"f{size}").astype(LONG)


def words_of(numbers, kind):
    """A bf16 is rounded towards zero."""
    if kind == "bf16":
        return words_of(numbers, "f32") >> 16
    size = width_of(kind) // 8
    with np.errstate(all="ignore"):
        return np.asarray(numbers).astype(f"f{size}").view(f"u{size}").astype(np.uint64)


@cache
def _near_quarter_turns(kind):
    """For each exponent, the float nearest to a multiple of π/2, by a continued fraction."""
    (e, m), found = FLOATS[kind], []
    with mpmath.workprec(1400):
        turns = Fraction(int(mpmath.ldexp(2 / mpmath.pi, 1300)), 2**1300)
    for exponent in range(-m, 2 ** (e - 1) - m):
        rest, size = (turns * Fraction(2) ** exponent % 1).as_integer_ratio()
        before, best = 0, 1
        while (following := size // rest * best + before) < 2 ** (m + 1):
            before, best, size, rest = best, following, rest, size % rest
        found.append(np.ldexp(LONG(best), exponent))
    return found


def edges(kind, is_short=False):
    """Where a function has a special value, overflows, vanishes or changes its method."""
    e, m = FLOATS[kind]
    bias, sign = 2 ** (e - 1) - 1, 1 << e + m
    powers = np.array([1 - bias - m, 1 - bias, -1, 0, 1, m, m + 1, bias, bias + 1], LONG)
    numbers = [0, 1.5, 2.5, 3, np.nan, *np.exp2(powers)]
    if not is_short:
        limits = np.array([bias + 1, bias + 2, bias - 1, bias + m - 1, bias + m, m + 2], LONG)
        numbers += [*limits, *limits * np.log(2), *np.exp2(np.arange(-bias - m, bias, dtype=LONG))]
        numbers += [*np.arange(0, 32, 1 / 16), *np.arange(40.0) ** 3, *10.0 ** np.arange(23)]
        numbers += _near_quarter_turns(kind)
    words = words_of(numbers, kind)
    near = np.concatenate([words - 1, words, words + 1]) % sign
    return np.unique(np.concatenate([near, near + sign]))


def _drawn(kind, count, rng):
    """A fifth each: any bits, of moderate size, within ±12, near ±1, and with few bits set."""
    (e, m), signs = FLOATS[kind], rng.choice([-1, 1], count)
    numbers = [
        signs * np.exp2(rng.uniform(-m - 3, e + 1, count)),
        rng.uniform(-12, 12, count),
        signs * (1 + rng.uniform(-1, 1, count) * np.exp2(rng.uniform(-m, 0, count))),
        rng.integers(-64, 64, count) * np.exp2(rng.integers(-4, 3, count)),
    ]
    anything = rng.integers(0, 2 ** width_of(kind), count, np.uint64)
    return np.choose(rng.integers(0, 5, count), [anything, *(words_of(e, kind) for e in numbers)])


def operands_of(name, kind, count, seed=0):
    """A row of words for each operand. The exponent of `fpowi` is an i32."""
    rng, arity, e = np.random.default_rng(seed), OPERANDS.get(name, 1), FLOATS[kind][0]
    if arity == 1 and width_of(kind) == 16:
        return np.arange(2**16, dtype=np.uint64)[None]
    rows = [_drawn(kind, count, rng) for _ in range(arity)]
    x, is_aimed = numbers_of(rows[0], kind), rng.random(count) < 0.5
    columns = [edges(kind, arity > 1)] * arity
    with np.errstate(all="ignore"):
        if name in ("powf", "fpowi"):  # Results all over the range.
            aimed = rng.uniform(-1.3, 1.1, count) * 2 ** (e - 1) / np.log2(np.abs(x))
            rows[1] = np.where(is_aimed, words_of(aimed, kind), rows[1])
        if name == "fpowi":
            whole = np.nan_to_num(numbers_of(rows[1], kind)).clip(-(2**31), 2**31 - 1)
            rows[1] = whole.astype(np.int32).view(np.uint32).astype(np.uint64)
            columns[1] = [n % 2**32 for n in (*range(-4, 5), 2**31, 2**31 - 1, 2**24 + 1)]
        if name == "fma":  # Sums that cancel, and addends all along the product.
            shifts = rng.choice([0, 1], count) * rng.integers(-120, 60, count)
            aimed = words_of(np.ldexp(-x * numbers_of(rows[1], kind), shifts), kind)
            rows[2] = np.where(is_aimed, aimed ^ rng.integers(0, 4, count, np.uint64), rows[2])
    return np.hstack([rows, np.array(list(itertools.product(*columns)), np.uint64).T])


def _fused(kind, operands):
    number, size = getattr(softfloatpy, f"Float{kind[1:]}"), width_of(kind) // 8
    fused = getattr(softfloatpy, f"{kind}_mul_add")
    found = (
        fused(*(number.from_bytes(e.to_bytes(size)) for e in row)) for row in operands.T.tolist()
    )
    return numbers_of([int.from_bytes(each.to_bytes()) for each in found], kind)


def errors(name, kind, operands, words):
    """In ulps. Any is infinite where the right result is a float, or has another sign."""
    (e, m), xs = FLOATS[kind], [numbers_of(each, kind) for each in operands]
    bias, got = 2 ** (e - 1) - 1, numbers_of(words, kind)
    if name == "fpowi":
        xs[1] = operands[1].astype(np.uint32).view(np.int32).astype(LONG)
    with np.errstate(all="ignore"):
        wanted = _fused(kind, operands) if name == "fma" else (APPROXIMATE | EXACT)[name](*xs)
        limit = np.ldexp(LONG(1), bias + 1)  # An infinity counts as the next power of two.
        one, other = got.clip(-limit, limit), wanted.clip(-limit, limit)
        exponent = np.where(other == 0, -bias, np.frexp(other)[1] - 1).clip(1 - bias)
        found = np.ldexp(np.abs(one - other), m - exponent).astype(float)
        is_float = np.ldexp(other, m - exponent) % 1 == 0
    found[(np.signbit(got) != np.signbit(wanted)) | (is_float & (found > 0))] = np.inf
    found[np.isnan(got) | np.isnan(wanted)] = np.inf
    found[np.isnan(got) & np.isnan(wanted)] = 0
    return found


@cache
def logic_of(name, kind):
    widths = [width_of(kind)] * OPERANDS.get(name, 1)
    inputs = list(map(port, [widths[0], 32] if name == "fpowi" else widths))
    request = operators.request(Opcode(name), inputs, (kind, kind))
    return compiled(inputs, *operators.build(request.core, inputs))


def worst(name, kind, operands, words=None):
    """The largest error, and where it is."""
    words = logic_of(name, kind)(*operands) if words is None else words
    at = (found := errors(name, kind, operands, words)).argmax()
    given = ", ".join(f"{each:#x}" for each in operands[:, at])
    return found[at], f"{name}({given}) is {words[at]:#x} in {kind}"


if __name__ == "__main__":
    total, chosen, fails = int(sys.argv[1]), set(sys.argv[2:]), False
    kinds, names = chosen & FLOATS.keys(), chosen - FLOATS.keys()
    for name, kind in UNITS:
        if kind in (kinds or FLOATS) and name in (names or [name]):
            error, place = worst(name, kind, operands := operands_of(name, kind, total))
            print(f"{error:5.3f} ulps in {operands.shape[1]:>9,} values: {place}", flush=True)
            fails |= error >= 1
    sys.exit(int(fails))
