"""What each op on floats computes. A float is held as its bits, and computed as a double.

A double has over twice the precision of each narrower type, so a sum, product, quotient or root
that is rounded twice is still right (Figueroa, "When is double rounding innocuous?", 1995).
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from gaus_hls.sim.reference.elements import ElementType
from gaus_hls.sim.reference.emitter import Var

EVEN, DOWNWARD, UPWARD, TOWARD_ZERO, AWAY = range(5)  # MLIR's rounding modes
_TO_INTEGRAL = ("rint", "floor", "ceil", "trunc", "round")
_BASIC = {"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv"}
_RATIONAL: dict[str, Callable[..., Any]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "fma": lambda a, b, c: a * b + c,
}
_TRIGONOMETRIC = [f"{a}{f}{h}" for a in ("", "a") for f in ("cos", "sin", "tan") for h in ("", "h")]
#: No standard fixes the last bits of these.
APPROXIMATE = {
    *_TRIGONOMETRIC,
    *("atan2", "cbrt", "erf", "erfc", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2"),
    *("fpowi", "powf", "rsqrt", "sincos"),
}
_IN_LIBM = {"remf": "fmod", "roundeven": "rint", "powf": "pow"} | {
    name: name for name in (*_TO_INTEGRAL[1:], "sqrt", "fma")
}
_PREDICATES = ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"]
_PREDICATES += ["ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"]


def compute(name: str, xs: Sequence[Var], element: ElementType, mode: int) -> list[Var] | None:
    """The results of an op whose first operand is a float, unless it converts that."""
    a, b, sign = xs[0], xs[-1], 1 << element.width - 1
    magnitude, infinity = a & sign - 1, sign - (1 << element.precision - 1)
    is_subnormal = magnitude.test("ult", 1 << element.precision - 1)
    on_bits: dict[str, Callable[[], Var]] = {
        "negf": lambda: a ^ sign,
        "absf": lambda: magnitude,
        "copysign": lambda: magnitude | b & sign,
        "isnan": lambda: magnitude.test("ugt", infinity),
        "isinf": lambda: magnitude.test("eq", infinity),
        "isfinite": lambda: magnitude.test("ult", infinity),
        "isnormal": lambda: magnitude.test("ult", infinity) & ~is_subnormal,
        "flush_denormals": lambda: is_subnormal.select(a & sign, a),
        "clampf": lambda: _extreme(
            "maximumf", _extreme("minimumf", a, b, infinity), xs[1], infinity
        ),
    }
    if name in on_bits:
        return [on_bits[name]()]
    if name.startswith(("max", "min")):
        return [_extreme(name, a, b, infinity)]
    if name == "fpowi":
        # As a double, a large exponent would be even.
        size = _libm("pow", widen(magnitude, element), _to_double(b, True, 62))
        found = [b.resize(1).select(_libm("copysign", size, widen(a, element)), size)]
    else:
        found = _on_doubles(name, [widen(each, element) for each in xs], element, mode)
    return [narrow(each, element, mode) for each in found] or None


def compare(predicate: int, a: Var, b: Var, element: ElementType) -> Var:
    return widen(a, element).test(_PREDICATES[predicate], widen(b, element))


def widen(bits: Var, element: ElementType) -> Var:
    if element.name == "f64":
        return bits.cast("bitcast", "double")
    single = bits.resize(32).op("shl", 32 - element.width)
    if element.name == "f16":  # With these fields, an f32 is 2^112 times too small.
        special = (bits & 0x7C00).test("eq", 0x7C00).select(single.like(0x7F800000), 0)
        single = single.op("ashr", 3) & 0x8FFFE000 | special
    double = single.cast("bitcast", "float").cast("fpext", "double")
    return double.op("fmul", 2.0**112) if element.name == "f16" else double


def narrow(x: Var, element: ElementType, mode: int = EVEN) -> Var:
    """The bits of a double, rounded. A NaN loses its sign and its payload."""
    width, precision = element.width, element.precision
    if width == 64:
        bits = x.cast("bitcast", "i64")
    else:
        y = x if (width, mode) == (32, EVEN) else _rounded(x, element, mode)
        y = y.op("fmul", 2.0**-112) if element.name == "f16" else y
        bits = y.cast("fptrunc", "float").cast("bitcast", "i32")
        if element.name == "f16":
            bits = bits & 0x80000000 | bits.op("shl", 3) & 0x7FFF0000
        bits = bits.op("lshr", 32 - width).resize(width)
    return x.test("ord", x).select(bits, (1 << width - 1) - (1 << precision - 2))


def from_integer(a: Var, is_signed: bool, element: ElementType) -> Var:
    return narrow(_to_double(a, is_signed, 62 if element.width == 64 else 53), element)


def to_integer(a: Var, element: ElementType, is_signed: bool, width: int) -> tuple[Var, Var]:
    """The integer, and whether it fits."""
    whole, bits = _libm("trunc", widen(a, element)), width - is_signed
    limit = 2.0**bits if bits < 1024 else math.inf
    fits = whole.test("oge", -limit if is_signed else 0) & whole.test("olt", limit)
    # From 65 to 128 bits, LLVM would call a library that may not be there.
    kind = "i64" if width <= 64 else f"i{max(width, 256)}"
    return fits.select(whole, 0).cast("fptosi" if is_signed else "fptoui", kind).resize(width), fits


def _libm(name: str, *xs: Var) -> Var:
    return xs[0].code.call(xs[0].type, name, *xs)


def _on_doubles(name: str, xs: Sequence[Var], element: ElementType, mode: int) -> list[Var]:
    a = xs[0]
    if name == "sincos":
        return [_libm("sin", a), _libm("cos", a)]
    if name == "rsqrt":
        return [a.like(1).op("fdiv", _libm("sqrt", a))]
    if (name, element.name, mode) == ("fma", "f32", EVEN):
        return [_libm("fmaf", *(x.cast("fptrunc", "float") for x in xs)).cast("fpext", "double")]
    if name not in (*_BASIC, *_IN_LIBM, *APPROXIMATE):
        return []
    found = a.op(_BASIC[name], xs[1]) if name in _BASIC else _libm(_IN_LIBM.get(name, name), *xs)
    if name in _RATIONAL and (mode != EVEN or (name == "fma" and element.width < 64)):
        given = (each.cast("bitcast", "i64") for each in (found, *xs))
        which = list(_RATIONAL).index(name)
        exact = a.code.call_back(_exactly, which, mode, element.width, *given)
        found = exact.cast("bitcast", "double")
    return [found]


def _exactly(which: int, mode: int, width: int, *words: int) -> int:
    """Corrects the nearest double for `mode`. For a narrower type it rounds to odd instead."""
    name = list(_RATIONAL)[which]
    nearest, *xs = struct.unpack(f"{len(words)}d", struct.pack(f"{len(words)}q", *words))
    if not all(map(math.isfinite, xs)) or (name == "divf" and not xs[1]):
        return words[0]
    exact = _RATIONAL[name](*map(Fraction, xs))
    if not exact and mode == DOWNWARD and name not in ("mulf", "divf"):
        # Such a sum is −0 unless both its terms are +0, which mirrors the rule for nearest.
        negated = (-x if n != 1 or name != "fma" else x for n, x in enumerate(xs))
        nearest = -_RATIONAL[name](*negated)
    elif exact != nearest:
        other = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
        inner, outer = sorted((nearest, other), key=abs)
        if width < 64:
            nearest = nearest if words[0] & 1 else other
        elif mode == AWAY:
            is_tie = math.isfinite(outer) and 2 * exact == Fraction(inner) + Fraction(outer)
            nearest = outer if is_tie else nearest
        else:
            nearest = outer if mode == (UPWARD if exact > 0 else DOWNWARD) else inner
    return struct.unpack("q", struct.pack("d", nearest))[0]


def _rounded(x: Var, element: ElementType, mode: int) -> Var:
    """The value of that type that `x` rounds to, as a double."""
    bias = (1 << element.width - element.precision - 1) - 1
    exponent = (x.cast("bitcast", "i64").op("lshr", 52) & 0x7FF).pick("ugt", 1024 - bias)
    ulp = (exponent - (element.precision - 1)).op("shl", 52).cast("bitcast", "double")
    y = _libm(_TO_INTEGRAL[mode], x.op("fdiv", ulp)).op("fmul", ulp)
    largest = (2 - 2.0 ** (1 - element.precision)) * 2.0**bias
    for sign, beyond, inward in ((1, "ogt", DOWNWARD), (-1, "olt", UPWARD)):
        edge = sign * (largest if mode in (inward, TOWARD_ZERO) else math.inf)
        overflows = y.test(beyond, sign * largest) & x.test("one", sign * math.inf)
        y = overflows.select(y.like(edge), y)
    return y


def _to_double(a: Var, is_signed: bool, kept: int) -> Var:
    """Rounds to odd at `kept` bits, so that the next rounding is as if of the integer."""
    if a.width <= kept:
        return a.resize(64, "sext" if is_signed else "zext").cast("sitofp", "double")
    is_negative = a.test("slt" if is_signed else "ult", 0)
    size = is_negative.select(-a, a)
    zeros = a.code.call(a.type, f"llvm.ctlz.{a.type}", size, a.code.constant(0, "i1"))
    shift = (a.like(a.width - kept) - zeros).pick("sgt", 0)
    top = size.op("lshr", shift)
    odd = top.resize(64) | top.op("shl", shift).test("ne", size).resize(64)
    signed = is_negative.select(-odd, odd).cast("sitofp", "double")
    return _libm("ldexp", signed, shift.resize(32))


def _extreme(name: str, a: Var, b: Var, infinity: int) -> Var:
    """The order of the keys is that of the floats, with −0 before +0."""
    one, other = (x ^ x.op("ashr", a.width - 1).op("lshr", 1) for x in (a, b))
    chosen = one.test("sgt" if name.startswith("max") else "slt", other).select(a, b)
    for x, y in ((a, b), (b, a)):
        is_nan = x.op("shl", 1).test("ugt", infinity << 1)
        chosen = is_nan.select(y if name.endswith("numf") else x, chosen)
    return chosen
