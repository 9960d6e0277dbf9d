"""The elementary functions as combinational logic, for any format. Special values are as in C.

Each is computed to a relative error below 2^−(precision + 1) and then rounded. So it is less than
one ulp off, and a result that is a float, such as 10² or log₂ 8, is exact.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import count
from typing import Any

from gaus_hls.rtl.fixed import TILE, Fixed, either, summed
from gaus_hls.rtl.floats import Format
from gaus_hls.rtl.integers import shifted_left, shifted_right
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, compare, constant, mux
from gaus_hls.rtl.polynomials import Smooth, approximate, mp, rational
from gaus_hls.rtl.reals import Real, Unpacked

_GUARD = 3  # places beyond the precision
_UNIT = Real(Fixed.constant(1))
_PI, _LOG2_E = rational(mp.pi), rational(1 / mp.ln2)


def build(name: str, form: Format, operands: Sequence[Signal]) -> list[Signal]:
    """The results of the op `name` of `math`."""
    x, places = Unpacked(form, operands[0]), form.precision + _GUARD
    if name == "sincos":
        quarters = _quarters(x, places)
        return [_sine(x, places, is_cosine, quarters) for is_cosine in (False, True)]
    return [_FUNCTIONS[name](x, places, *operands[1:])]


@cache
def _slope(function: Smooth) -> Smooth:
    return lambda z: function(z) / z


def _near_zero(function: Smooth, x: Real, argument: Fixed, places: int) -> Real:
    """f(x) = x · (f(x) / x) keeps its relative precision near 0. `argument` is x again."""
    return x.times(Real(approximate(_slope(function), argument, places)), places)


def _like_identity(x: Unpacked, y: Real, is_nan: Signal, is_infinite: Signal = ZERO) -> Signal:
    """Rounds the result of a function that leaves a zero or a subnormal as it is."""
    return mux(x.is_normal, y.rounded(x.form, is_nan, is_infinite, may_underflow=False), x.bits)


# Exponentials


def _two_to(z: Any) -> Any:
    return mp.power(2, z)


def _power_of_two(power: Fixed, places: int) -> Real:
    whole, fraction = power.split()
    # The error of the fit grows as the mantissa does, so one place less will do.
    return Real(approximate(_two_to, fraction, places - 1), whole)


def _power(form: Format, x: Real, places: int) -> Fixed:
    """`x` as an exponent of 2. It is held where the result is long out of range."""
    return x.fixed(form.exponent_bits, places + 1).flipped_if(x.sign)


def _natural_power(form: Format, x: Real, places: int) -> Fixed:
    mantissa = x.mantissa.scaled(_LOG2_E, places + form.exponent_bits)
    return _power(form, x._replace(mantissa=mantissa), places)


def _exp2(x: Unpacked, places: int) -> Signal:
    return _power_of_two(_power(x.form, x.value, places), places).rounded(x.form, x.is_nan)


def _exp(x: Unpacked, places: int) -> Signal:
    return _power_of_two(_natural_power(x.form, x.value, places), places).rounded(x.form, x.is_nan)


def _expm1(x: Unpacked, places: int) -> Signal:
    places += 1
    near = _near_zero(mp.expm1, x.value, x.value.fixed(0, places + 1).flipped_if(x.sign), places)
    far = _power_of_two(_natural_power(x.form, x.value, places), places)
    y = far.plus(_UNIT.signed(ONE), places + 1).instead_if(x.is_below(1), near)
    return _like_identity(x, y, x.is_nan)


def _hyperbolic(x: Unpacked, places: int, subtracts: Signal) -> Real:
    """(e^|x| ± e^−|x|) / 2."""
    power = _natural_power(x.form, x.size, places)
    up, down = _power_of_two(power, places), _power_of_two(~power, places)
    return up.plus(down.signed(subtracts), places + 1).shifted(-1)


def _cosh(x: Unpacked, places: int) -> Signal:
    return _hyperbolic(x, places, ZERO).rounded(x.form, x.is_nan, may_underflow=False)


def _sinh(x: Unpacked, places: int) -> Signal:
    near = _near_zero(mp.sinh, x.size, x.size.fixed(0, places + 1), places)
    y = _hyperbolic(x, places + 1, ONE).instead_if(x.is_below(1), near)
    return _like_identity(x, y.signed(x.sign), x.is_nan)


# Functions that level off


@cache
def _slope_below_one(function: Smooth) -> Smooth:
    return lambda z: function(z) / min(z, 1)


def _sigmoid(function: Smooth, x: Unpacked, places: int) -> Signal:
    """An odd function that rises to 1."""
    limit = next(n for n in count(1) if 1 - function(n) < mp.ldexp(1, -x.form.precision - 1))
    z = x.size.fixed((limit - 1).bit_length(), places + 1).within(0, limit)
    table = Real(approximate(_slope_below_one(function), z, places), sign=x.sign)
    y = _UNIT.instead_if(x.is_below(1), x.size).times(table, places)
    bits = _like_identity(x, y, x.is_nan) if function is mp.tanh else y.rounded(x.form, x.is_nan)
    return mux(x.is_below(limit) | x.is_nan, bits, x.unit(x.sign))


def _log2_erfc(z: Any) -> Any:
    return mp.log(mp.erfc(z), 2)


def _erfc(x: Unpacked, places: int) -> Signal:
    vanishing = -x.form.bias - x.form.precision
    limit = next(n for n in count(1) if mp.erfc(n) < mp.ldexp(1, vanishing))
    top = (limit - 1).bit_length()
    z = x.size.fixed(top, places + top + 3).within(0, limit)
    power = either(x.is_below(limit), approximate(_log2_erfc, z, places + 1), vanishing)
    y = _power_of_two(power, places)
    mirrored = Real((2 - y.fixed(1, places + 1)).within(0.5))
    return y.instead_if(x.sign, mirrored).rounded(x.form, x.is_nan)


# Logarithms. Base 0 stands for e.


@cache
def _log_slope(base: int) -> Smooth:
    """log(1 + u) / u, from the fraction that `_reduced` makes u of."""
    slope, unit = _slope(mp.log1p), mp.log(base or mp.e)
    return lambda z: slope(z if z < 0.5 else (z - 1) / 2) / unit


def _reduced(y: Real, base: int, places: int) -> tuple[Fixed, Fixed, Fixed]:
    """For a normalized y = 2^k · (1 + u) with −¼ ≤ u < ½: log 2^k, u, and log(1 + u) / u."""
    fraction = y.mantissa.modulo(0)
    is_halved, places = fraction.bits[-1], places + (base > 2)
    u = either(is_halved, (fraction - 1).shifted(-1), fraction).within(-0.25, 0.5)
    step = 1 if base == 2 else rational(mp.log(2, base or mp.e))
    whole = (y.exponent + Fixed(is_halved)).scaled(step, places + 3)
    return whole, u, approximate(_log_slope(base), fraction, places)


def _logarithm(y: Real, base: int, places: int) -> Real:
    whole, u, slope = _reduced(y, base, places)
    # Near 1 the leading bits are zeros, so all of the product is kept.
    return Real.of(whole + u.times(slope, u.places + slope.places), 2.0 ** (-u.places - 2))


def _log(base: int, x: Unpacked, places: int) -> Signal:
    is_nan = x.is_nan | (x.sign & ~x.is_zero)
    return _logarithm(x.normal, base, places).rounded(x.form, is_nan, x.is_zero | x.is_infinite)


def _log_of_one_plus(x: Real, places: int) -> Real:
    """Of a normalized `x`."""
    whole, u, slope = _reduced(_UNIT.plus(x, places + 3).normalized(places + 3), 0, places)
    # Below ¼, u is x, which has the bits that the sum lost.
    is_small = (x.exponent + 2).is_negative
    u = either(is_small, x.mantissa.at(places + 1).shifted(-2).flipped_if(x.sign), u)
    y = Real.of(whole + u.times(slope, places + 4), 1 / 8)
    return y._replace(exponent=either(is_small, x.exponent + 2, 0))


def _log1p(x: Unpacked, places: int) -> Signal:
    is_pole = x.sign & x.has_size(1)
    is_nan = x.is_nan | (x.sign & ~x.is_below(1) & ~is_pole)
    return _like_identity(x, _log_of_one_plus(x.value, places), is_nan, is_pole | x.is_infinite)


def _one_minus(x: Unpacked, places: int) -> Real:
    """1 − |x|, normalized, for |x| ≤ 1."""
    rest = (1 - x.size.fixed(1, places + 1)).within(2.0**-x.form.precision)
    return Real(rest).normalized(places)


def _atanh(x: Unpacked, places: int) -> Signal:
    """log1p(2x / (1 − x)) / 2."""
    places += 1
    ratio = x.size.times(_one_minus(x, places).root(-1, places), places).shifted(1)
    y = _log_of_one_plus(ratio.normalized(places + 1), places).shifted(-1).signed(x.sign)
    return _like_identity(x, y, ~x.is_below(1) & ~x.has_size(1), x.has_size(1))


def _asinh(x: Unpacked, places: int) -> Signal:
    """From 1 on, log(x + √(x² + 1))."""
    near = _near_zero(mp.asinh, x.size, x.size.fixed(0, places + 1), places)
    places += 1
    root = x.size.times(x.size, places).plus(_UNIT, places).normalized(places).root(2, places)
    far = _logarithm(root.plus(x.size, places).normalized(places), 0, places)
    far = far._replace(mantissa=far.mantissa.cut(places + 2).within(0.5))
    y = far.instead_if(x.is_below(1), near).signed(x.sign)
    return _like_identity(x, y, x.is_nan, x.is_infinite)


def _acosh(x: Unpacked, places: int) -> Signal:
    """log1p(d + √(d · (x + 1))) with d = x − 1."""
    places += 2
    below, above = (x.size.plus(_UNIT.signed(each), places) for each in (ONE, ZERO))
    d = below.signed(ZERO).normalized(places)
    root = d.times(above, places).normalized(places).root(2, places)
    y = _log_of_one_plus(root.plus(d, places).normalized(places), places - 1)
    is_nan = x.is_nan | x.sign | x.is_below(1)
    return y.zero_if(x.has_size(1)).signed(ZERO).rounded(x.form, is_nan, x.is_infinite, False)


# Powers and roots


def _rsqrt(x: Unpacked, places: int) -> Signal:
    y = x.normal.root(-2, places).zero_if(x.is_infinite).signed(x.sign)
    return y.rounded(x.form, x.is_nan | (x.sign & ~x.is_zero), x.is_zero)


def _cbrt(x: Unpacked, places: int) -> Signal:
    return x.normal.root(3, places).signed(x.sign).rounded(x.form, x.is_nan, x.is_infinite)


def _raised(
    x: Unpacked, places: int, y: Real, is_zero: Signal, is_odd: Signal, is_nan: Signal
) -> Signal:
    """2^(y · log₂ |x|). The logarithm has as many more places as that product has integer bits."""
    form, fine, sign = x.form, places + x.form.exponent_bits, x.sign & is_odd
    product = _logarithm(x.normal, 2, fine).normalized(fine + 1).times(y, fine)
    exponent = either(~(x.is_zero | x.is_infinite), product.exponent, 2 * form.exponent_bits)
    power = _power(form, product._replace(exponent=exponent), places)
    is_nan = (is_nan | x.is_nan) & ~is_zero & ~(x.has_size(1) & ~x.sign)
    bits = _power_of_two(power, places).signed(sign).rounded(form, is_nan)
    return mux((is_zero | x.has_size(1)) & ~is_nan, x.unit(sign), bits)


def _powf(x: Unpacked, places: int, b: Signal) -> Signal:
    y = Unpacked(x.form, b)
    amount = x.form.fraction_bits - y.value.exponent
    whole, has_fraction = shifted_right(y.significand, amount.within(0).bits)
    is_integer = amount.is_negative | ~has_fraction
    is_odd = ~amount.is_negative & ~has_fraction & whole[0]
    is_nan = y.is_nan | (x.sign & ~x.is_zero & ~x.is_special & ~is_integer)
    return _raised(x, places, y.value, y.is_zero, is_odd, is_nan)


def _fpowi(x: Unpacked, places: int, n: Signal) -> Signal:
    size = Fixed.signed(n).negated_if(n[-1]).within(0)
    y = Real(size, sign=n[-1]).normalized(places + x.form.exponent_bits + 1)
    return _raised(x, places, y, ~n.any(), n[0], ZERO)


# Circular functions


def _least_reduced(form: Format) -> int:
    """Below this exponent, sin x and tan x round to x, and cos x to 1."""
    return -form.precision // 2


def _cancelled(form: Format) -> int:
    """Bounds how near a float is to a quarter turn: 2^−17 in f16, 2^−30 in f32, 2^−62 in f64."""
    return max(form.precision + form.exponent_bits - 1, 17)


def _quarters(x: Unpacked, places: int) -> Fixed:
    """|x| · 2/π mod 4, from the window of the bits of 2/π that matters (Payne and Hanek, 1983)."""
    form, least = x.form, _least_reduced(x.form)
    places += _cancelled(form)
    kept, span = places + form.precision + 2, form.bias - least
    with mp.workprec(kept + span):
        bits = int(mp.ldexp(2 / mp.pi, form.bias - form.fraction_bits + kept - 2))
    amount = (x.size.exponent - least).within(0, span + 1)
    window = Fixed(shifted_left(constant(bits, kept + span), amount.bits, kept), kept - 2)
    terms = [
        Fixed(x.significand[low : low + TILE], -low).times(window.modulo(2 - low), places + 1)
        for low in range(0, form.precision, TILE)
    ]
    return summed([each.modulo(2) for each in terms]).modulo(2).cut(places)


def _sin_of_quarters(z: Any) -> Any:
    return mp.sinpi(mp.ldexp(z, -1))


def _sine(x: Unpacked, places: int, is_cosine: bool, quarters: Fixed | None = None) -> Signal:
    quadrant, fraction = (quarters or _quarters(x, places)).split()
    is_falling, is_negative = (quadrant + is_cosine).bits[0], (quadrant + is_cosine).bits[1]
    r = Fixed(fraction.flipped_if(is_falling).bits[:-1], fraction.places)
    size = Real(r.within(2.0 ** -_cancelled(x.form))).normalized(places + 1)
    y = _near_zero(_sin_of_quarters, size, r.cut(places + 1), places)
    bits = y.signed(is_negative if is_cosine else is_negative ^ x.sign).rounded(
        x.form, x.is_special
    )
    is_tiny = x.is_below(2.0 ** _least_reduced(x.form))
    return mux(is_tiny, x.unit(ZERO) if is_cosine else x.bits, bits)


def _tan_factor(z: Any) -> Any:
    """With r = z mod ½ in quarter turns, tan r / r for z < ½, and else 2r · cot r."""
    r = mp.fmod(z, 0.5)
    return mp.tan(mp.pi * r / 2) / r if r == z else 2 * r * mp.cot(mp.pi * r / 2)


def _tan(x: Unpacked, places: int) -> Signal:
    places += 1
    quadrant, fraction = _quarters(x, places).split()
    is_upper, is_odd = fraction.bits[-1], quadrant.bits[0]
    r, inverts = Fixed(fraction.flipped_if(is_upper).bits[:-2], fraction.places), is_upper ^ is_odd
    size = Real(r.within(2.0 ** -_cancelled(x.form))).normalized(places + 1)
    factor = approximate(_tan_factor, r.cut(places + 2) + Fixed(inverts, 1), places)
    y = size.instead_if(inverts, size.root(-1, places).shifted(-1)).times(Real(factor), places)
    bits = y.signed(is_odd ^ x.sign).rounded(x.form, x.is_special)
    return mux(x.is_below(2.0 ** _least_reduced(x.form)), x.bits, bits)


def _turned(angle: Real, quarters: Fixed, subtracts: Signal, places: int) -> Real:
    """`quarters` · π/2 ± `angle`, where that is at least ½."""
    turn = quarters.scaled(_PI / 2, places + 3)
    return Real((turn + angle.fixed(1, places + 3).flipped_if(subtracts)).within(0.5, 4))


def _angle(ratio: Real, is_steep: Signal, is_left: Signal, places: int) -> Real:
    """Of a point above the x axis. `ratio` is its lesser coordinate over its greater."""
    angle = _near_zero(mp.atan, ratio, ratio.fixed(1, places + 1).within(0, 1.01), places)
    quarters = either(~is_steep, Fixed.constant(2), 1)
    turned = _turned(angle, quarters, is_steep ^ is_left, places)
    return angle.instead_if(is_steep | is_left, turned)


def _atan(x: Unpacked, places: int) -> Signal:
    is_steep, places = ~x.is_below(1), places + 1
    y = _angle(x.size.instead_if(is_steep, x.size.root(-1, places)), is_steep, ZERO, places)
    return _like_identity(x, y.signed(x.sign), x.is_nan)


def _atan2(y: Unpacked, places: int, b: Signal) -> Signal:
    is_steep, places = compare("ult", b[:-1], y.bits[:-1]), places + 1
    small, big = (Unpacked(y.form, mux(is_steep, *pair)) for pair in ((b, y.bits), (y.bits, b)))
    ratio = small.normal.times(big.normal.root(-1, places), places)
    angle = _angle(ratio.zero_if(big.is_special & ~small.is_special), is_steep, b[-1], places)
    return angle.signed(y.sign).rounded(y.form, big.is_nan)


def _acos_factor(z: Any) -> Any:
    return mp.acos(z) / mp.sqrt(1 - z)


def _asin_factor(z: Any) -> Any:
    return _slope(mp.asin)(z) if z < 0.5 else _acos_factor(z)


def _acos(x: Unpacked, places: int) -> Signal:
    """acos |x| is √(1 − |x|) times a smooth factor."""
    places += 1
    factor = Real(approximate(_acos_factor, x.size.fixed(0, places), places))
    angle = _one_minus(x, places).root(2, places).times(factor, places)
    y = angle.instead_if(x.sign, _turned(angle, Fixed.constant(2), ONE, places))
    return y.rounded(x.form, ~x.is_below(1) & ~x.has_size(1), may_underflow=False)


def _asin(x: Unpacked, places: int) -> Signal:
    """From ½ on, π/2 − acos x."""
    is_small, places = x.is_below(0.5), places + 2
    factor = Real(approximate(_asin_factor, x.size.fixed(0, places), places))
    angle = _one_minus(x, places).root(2, places).instead_if(is_small, x.size).times(factor, places)
    y = angle.instead_if(~is_small, _turned(angle, Fixed.constant(1), ONE, places))
    return _like_identity(x, y.signed(x.sign), ~x.is_below(1) & ~x.has_size(1))


_FUNCTIONS: dict[str, Callable[..., Signal]] = {
    "acos": _acos,
    "acosh": _acosh,
    "asin": _asin,
    "asinh": _asinh,
    "atan": _atan,
    "atan2": _atan2,
    "atanh": _atanh,
    "cbrt": _cbrt,
    "cos": partial(_sine, is_cosine=True),
    "cosh": _cosh,
    "erf": partial(_sigmoid, mp.erf),
    "erfc": _erfc,
    "exp": _exp,
    "exp2": _exp2,
    "expm1": _expm1,
    "fpowi": _fpowi,
    "log": partial(_log, 0),
    "log10": partial(_log, 10),
    "log1p": _log1p,
    "log2": partial(_log, 2),
    "powf": _powf,
    "rsqrt": _rsqrt,
    "sin": partial(_sine, is_cosine=False),
    "sinh": _sinh,
    "tan": _tan,
    "tanh": partial(_sigmoid, mp.tanh),
}
