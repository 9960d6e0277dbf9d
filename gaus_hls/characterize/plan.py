"""Which operators are measured, at which widths and depths, and which ops each stands for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

WIDTHS = (4, 8, 16, 32, 64)


class Measured(NamedTuple):
    """In `types`, {} is the width."""

    op: str
    types: str
    stands_for: str
    #: For each width, the latencies to measure. 0 is without a register.
    latencies: Mapping[int, Sequence[int]] = dict.fromkeys(WIDTHS, (0,))


_INTEGERS, _FLOATS = "i{0} i{0} i{0}", "f{0} f{0} f{0}"
_DIVISIONS = "ceildivsi ceildivui divsi divui floordivsi remsi remui"
_CONVERSIONS = {32: (1, 2, 4), 64: (1, 3, 5)}


def _named(**dialects: str) -> str:
    return " ".join(f"{each}.{name}" for each, names in dialects.items() for name in names.split())


#: Those that cores are made of, which are therefore measured first.
COMBINATIONAL = (
    Measured(
        "addi",
        _INTEGERS,
        _named(
            arith="addi addui_extended subi subui_extended",
            comb="add sub",
            index="add sub",
            affine="apply",
        ),
    ),
    Measured("cmpi", "i{0} i{0} i1", _named(arith="cmpi", comb="icmp", index="cmp")),
    Measured(
        "maxsi",
        _INTEGERS,
        _named(
            arith="maxsi maxui minsi minui",
            index="maxs maxu mins minu",
            affine="max min",
            math="absi",
        ),
    ),
    Measured(
        "shrsi",
        _INTEGERS,
        _named(arith="shli shrsi shrui", comb="shl shrs shru", index="shl shrs shru"),
    ),
    Measured("ctlz", "i{0} i{0}", _named(math="ctlz cttz"), dict.fromkeys((8, 32, 64), (0,))),
    Measured("ctpop", "i{0} i{0}", _named(math="ctpop"), dict.fromkeys((8, 32, 64), (0,))),
)
PIPELINED = (
    Measured(
        "muli",
        _INTEGERS,
        _named(arith="muli", comb="mul", index="mul"),
        {18: (0, 1), 32: (0, 1, 2, 3), 64: (0, 1, 2, 3, 4)},
    ),
    Measured(
        "mulsi_extended",
        _INTEGERS,
        _named(arith="mulsi_extended mului_extended"),
        {16: (0, 1, 2), 32: (0, 1, 2, 3, 4)},
    ),
    Measured(
        "divsi",
        _INTEGERS,
        _named(
            arith=_DIVISIONS,
            comb="divs divu mods modu",
            index="ceildivs ceildivu divs divu floordivs rems remu",
        ),
        {8: (2, 5, 10), 16: (4, 9, 18), 32: (8, 17, 34), 64: (33, 66)},
    ),
    Measured("addf", _FLOATS, _named(arith="addf subf"), {32: (1, 2, 3, 4, 6, 8), 64: (2, 4, 8)}),
    Measured("mulf", _FLOATS, _named(arith="mulf"), {32: (1, 2, 3, 4, 6), 64: (2, 4, 8)}),
    Measured("divf", _FLOATS, _named(arith="divf"), {32: (8, 16, 32), 64: (62,)}),
    Measured("sqrt", "f{0} f{0}", _named(math="sqrt"), {32: (8, 15, 30), 64: (58,)}),
    Measured(
        "maximumf",
        _FLOATS,
        _named(arith="cmpf maximumf maxnumf minimumf minnumf"),
        {32: (1, 2), 64: (1, 2)},
    ),
    Measured("sitofp", "i{0} f{0}", _named(arith="sitofp uitofp"), _CONVERSIONS),
    Measured("fptosi", "f{0} i{0}", _named(arith="fptosi fptoui"), _CONVERSIONS),
    Measured("truncf", "f64 f32", _named(arith="convertf extf truncf"), {64: (1, 2, 4)}),
)


class Sampled(NamedTuple):
    """A unit that is measured at one depth. Its other figures are derived from that."""

    op: str
    types: str = "f{0} f{0}"
    #: The widths to measure. Most functions of f64 need more multipliers than a small chip has.
    measured: Sequence[int] = (32,)
    #: The related op that calibrates it, if it is not measured.
    like: str | None = None
    dialect: str = "math"


def _like(op: str, names: str, types: str = "f{0} f{0}") -> list[Sampled]:
    return [Sampled(each, types, (), op) for each in names.split()]


SAMPLED = (
    Sampled("exp", measured=(32, 64)),
    Sampled("roundeven", measured=(32, 64)),
    Sampled("fma", "f{0} " + _FLOATS, (32, 64)),
    Sampled("clampf", "f{0} " + _FLOATS),
    Sampled("powf", _FLOATS),
    *map(Sampled, ("atan", "erf", "floor", "log", "rsqrt", "sin", "tanh")),
    *_like("exp", "exp2 expm1 cosh sinh"),
    *_like("erf", "erfc"),
    *_like("log", "log2 log10 log1p acosh asinh atanh"),
    *_like("rsqrt", "cbrt"),
    *_like("sin", "cos sincos tan"),
    *_like("atan", "acos asin"),
    *_like("atan", "atan2", _FLOATS),
    *_like("floor", "ceil round trunc"),
    *_like("powf", "fpowi", "f{0} i64 f{0}"),
    *_like("powf", "ipowi", _INTEGERS),
    Sampled("remf", _FLOATS, (), "powf", "arith"),
)
SAMPLED_WIDTHS = (16, 32, 64)
