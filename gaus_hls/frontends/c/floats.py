"""The functions of math.h that MLIR has no op for."""

import math

import numpy as np

from gaus_hls.frontends.c.ssa import SsaBuilder, SsaValue

_CLASSES = {"isnan": "ugt", "isinf": "eq", "isinf_sign": "eq", "isfinite": "ult"}


def bits(builder: SsaBuilder, value: SsaValue) -> SsaValue:
    return builder.bitcast(value, f"i{value.bits}")


def _layout(value: SsaValue) -> tuple[int, int]:
    """The bits of its fraction, and the bias of its exponent."""
    found = np.finfo(f"f{value.bits // 8}")
    return found.nmant, found.maxexp - 1


def _size(builder: SsaBuilder, value: SsaValue) -> SsaValue:
    return builder.binary("andi", bits(builder, value), (1 << value.bits - 1) - 1)


def _is(builder: SsaBuilder, value: SsaValue, predicate: str, number: float) -> SsaValue:
    """Compares its magnitude, where that of a NaN is the greatest."""
    other = bits(builder, builder.constant(number, value.type))
    return builder.compare(predicate, _size(builder, value), other)


def classified(builder: SsaBuilder, name: str, value: SsaValue) -> SsaValue | None:
    if name in ("signbit", "signbitf"):
        return builder.compare("slt", bits(builder, value), 0)
    return _is(builder, value, _CLASSES[name], math.inf) if name in _CLASSES else None


def scaled(builder: SsaBuilder, value: SsaValue, exponent: SsaValue) -> SsaValue:
    """`ldexp`. Only the last of its products can round to a subnormal that is not zero."""
    fraction, bias = _layout(value)
    for is_last in (False, False, True):
        part = builder.binary("maxsi", builder.binary("minsi", exponent, bias), 1 - bias)
        if not is_last:
            early = builder.constant(2 - bias + fraction, exponent.type)
            part = builder.select(builder.compare("slt", exponent, 1 - bias), early, part)
        field = builder.resize(builder.binary("addi", part, bias), f"i{value.bits}")
        power = builder.bitcast(builder.binary("shli", field, fraction), value.type)
        if power.number != 1:
            value = builder.on_floats("mulf", value.type, value, power)
        exponent = builder.binary("subi", exponent, part)
    return value


def with_exponent(builder: SsaBuilder, value: SsaValue) -> tuple[SsaValue, SsaValue]:
    """`frexp`."""
    (fraction, bias), size = _layout(value), _size(builder, value)
    zeros = builder.floating("math.ctlz", size.type, size)
    shift = builder.binary("maxsi", builder.binary("subi", zeros, value.bits - 1 - fraction), 0)
    normal = builder.binary("shli", size, shift)
    field = builder.binary("subi", builder.binary("shrui", normal, fraction), shift)
    exponent = builder.resize(builder.binary("subi", field, bias - 1), "i32")
    sign = builder.binary("xori", bits(builder, value), size)
    rest = builder.binary("ori", builder.binary("andi", normal, (1 << fraction) - 1), sign)
    rest = builder.bitcast(builder.binary("ori", rest, bias - 1 << fraction), value.type)
    is_plain = builder.binary(
        "andi", _is(builder, value, "ult", math.inf), _is(builder, value, "ne", 0)
    )
    zero = builder.constant(0, "i32")
    return builder.select(is_plain, rest, value), builder.select(is_plain, exponent, zero)


def with_whole(builder: SsaBuilder, value: SsaValue) -> tuple[SsaValue, SsaValue]:
    """`modf`."""
    type_ = value.type
    whole = builder.on_floats("math.trunc", type_, value)
    rest = builder.on_floats("subf", type_, value, whole)
    rest = builder.select(_is(builder, value, "eq", math.inf), builder.constant(0, type_), rest)
    return builder.on_floats("math.copysign", type_, rest, value), whole


def excess(builder: SsaBuilder, one: SsaValue, other: SsaValue) -> SsaValue:
    """`fdim`."""
    return builder.select(
        builder.on_floats("cmpf", "i1", one, other, detail="ole"),
        builder.constant(0, one.type),
        builder.on_floats("subf", one.type, one, other),
    )


def length(builder: SsaBuilder, one: SsaValue, other: SsaValue) -> SsaValue:
    """`hypotf`. In doubles, the squares are exact."""
    wide = [builder.on_floats("extf", "f64", each) for each in (one, other)]
    total = builder.on_floats(
        "addf", "f64", *(builder.on_floats("mulf", "f64", e, e) for e in wide)
    )
    found = builder.on_floats("truncf", "f32", builder.on_floats("math.sqrt", "f64", total))
    for each in (one, other):
        is_infinite = _is(builder, each, "eq", math.inf)
        found = builder.select(is_infinite, builder.constant(math.inf, "f32"), found)
    return found
