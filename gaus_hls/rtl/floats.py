"""IEEE 754 operators as combinational logic, with subnormals and every rounding mode.

Every NaN that they make is the positive quiet one without a payload.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from gaus_hls.rtl import integers
from gaus_hls.rtl.integers import (
    leading_zeros,
    negated_if,
    shifted_left,
    shifted_right,
    subtract_if_it_fits,
)
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, binary, compare, concat, constant, mux


class Rounding(IntEnum):
    """As `arith` numbers them."""

    NEAREST_EVEN, DOWNWARD, UPWARD, TOWARD_ZERO, NEAREST_AWAY = range(5)


class Format(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    #: How a result of this format is rounded.
    rounding: Rounding = Rounding.NEAREST_EVEN

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    def encoded(self, number: float) -> int:
        """The bits of a positive normal number."""
        mantissa, exponent = math.frexp(number)
        return (exponent + self.bias - 2 << self.fraction_bits) + int(mantissa * 2**self.precision)


FORMATS = {"bf16": Format(8, 7), "f16": Format(5, 10), "f32": Format(8, 23), "f64": Format(11, 52)}


class Parts:
    """Its size is `significand` · 2^(`exponent` − bias − fraction bits). Exponents are signed."""

    def __init__(self, form: Format, bits: Signal, exponent_width: int = 0) -> None:
        field, fraction = bits[form.fraction_bits : -1], bits[: form.fraction_bits]
        self.sign, self.is_normal = bits[-1], field.any()
        self.significand = concat(self.is_normal, fraction)
        stated = concat(field[1:], field[0] | ~self.is_normal)
        self.exponent = stated.resized(exponent_width or form.exponent_bits + 2)
        self.is_zero = ~self.is_normal & ~fraction.any()
        self.is_special = field.all()
        self.is_nan = self.is_special & fraction.any()

    def normalized(self) -> tuple[Signal, Signal]:
        """The exponent and the significand, whose top bit is then set."""
        zeros = leading_zeros(self.significand)
        return self.exponent - zeros.resized(self.exponent.width), shifted_left(
            self.significand, zeros
        )


def add(form: Format, a: Signal, b: Signal) -> Signal:
    swaps, subtracts = compare("ult", a[:-1], b[:-1]), a[-1] ^ b[-1]
    big, small = Parts(form, mux(swaps, b, a)), Parts(form, mux(swaps, a, b))
    gap = (big.exponent - small.exponent)[: form.exponent_bits]
    aligned, sticky = shifted_right(concat(small.significand, constant(0, 2)), gap)
    addend = concat(ZERO, aligned, sticky) ^ subtracts.repeated(form.precision + 4)
    total = (concat(ZERO, big.significand, constant(0, 3), ONE) + concat(addend, subtracts))[1:]
    # A one at the place of the least exponent stops the count there.
    floor, _ = shifted_right(constant(1 << total.width - 1, total.width), big.exponent)
    zeros = leading_zeros(total | floor)
    exponent = (big.exponent + 1) - zeros.resized(big.exponent.width)
    cancels = subtracts & compare("eq", a[:-1], b[:-1])
    sign = big.sign | cancels if form.rounding is Rounding.DOWNWARD else big.sign & ~cancels
    is_nan = big.is_nan | (small.is_special & subtracts)
    return rounded(form, sign, exponent, shifted_left(total, zeros), big.is_special, is_nan)


def multiply(form: Format, a: Signal, b: Signal) -> Signal:
    x, y, size = Parts(form, a), Parts(form, b), form.precision
    product = binary("mul", x.significand.resized(2 * size), y.significand.resized(2 * size))
    # The shift is found beside the multiplication. Two subnormals give zero whatever it is.
    zeros = leading_zeros(mux(x.is_normal, y.significand, x.significand)).resized(x.exponent.width)
    room = x.exponent + y.exponent - form.bias  # how far the exponent can fall
    is_tiny = compare("slt", room, zeros)
    amount = constant(size - 1, room.width) - mux(is_tiny, room, zeros)
    amount = mux(amount[-1], 0, amount)  # Only a zero has so many leading zeros.
    window, sticky = shifted_right(concat(product, ZERO), amount)
    exponent = mux(is_tiny, 1, room - zeros + 1)
    is_nan = x.is_nan | y.is_nan | (x.is_special & y.is_zero) | (x.is_zero & y.is_special)
    exponent, significand = _raised(exponent, window[: size + 2], sticky)
    return rounded(
        form, x.sign ^ y.sign, exponent, significand, x.is_special | y.is_special, is_nan
    )


def divide(form: Format, a: Signal, b: Signal) -> Signal:
    x, y = Parts(form, a), Parts(form, b)
    (above, dividend), (below, divisor) = x.normalized(), y.normalized()
    rest, bits = concat(ZERO, dividend), []
    for _ in range(form.precision + 2):
        fits, rest = subtract_if_it_fits(rest, divisor)
        bits.append(fits)
        rest <<= 1
    is_zero = x.is_zero | y.is_special
    quotient = mux(is_zero, 0, concat(*bits))
    exponent, quotient, sticky = denormalized(above - below + form.bias, quotient)
    exponent, significand = _raised(exponent, quotient, (sticky | rest.any()) & ~is_zero)
    is_nan = x.is_nan | y.is_nan | (x.is_special & y.is_special) | (x.is_zero & y.is_zero)
    exponent = mux(is_zero, 1, exponent)
    return rounded(form, x.sign ^ y.sign, exponent, significand, x.is_special | y.is_zero, is_nan)


def square_root(form: Format, a: Signal) -> Signal:
    x, size = Parts(form, a), form.precision
    exponent, significand = x.normalized()
    doubled = exponent + form.bias
    radicand = mux(doubled[0], concat(significand, ZERO), concat(ZERO, significand))
    radicand, root, rest = concat(radicand, constant(0, size + 1)), constant(0, 0), constant(0, 0)
    for step in reversed(range(size + 1)):
        rest = concat(rest[: root.width + 1], radicand[2 * step : 2 * step + 2])
        fits, rest = subtract_if_it_fits(rest, concat(root, constant(1, 2)))
        root = concat(root, fits)
    is_nan = x.is_nan | (x.sign & ~x.is_zero)
    return rounded(form, x.sign, doubled >> 1, concat(root, rest.any()), x.is_special, is_nan)


def fused_multiply_add(form: Format, a: Signal, b: Signal, c: Signal) -> Signal:
    size, width = form.precision, form.exponent_bits + 3
    x, y, z = (Parts(form, each, width) for each in (a, b, c))
    product = binary("mul", x.significand.resized(2 * size), y.significand.resized(2 * size))
    # The addend starts two places above the product. One that is still smaller only rounds.
    gap = x.exponent + y.exponent - z.exponent + (size + 3 - form.bias)
    gap = mux(gap[-1] | x.is_zero | y.is_zero, 0, gap)
    aligned, sticky = shifted_right(concat(z.significand, constant(0, 2 * size + 4)), gap[:-1])
    addend, product_sign = concat(constant(0, 2), aligned, sticky), x.sign ^ y.sign
    subtracts = product_sign ^ z.sign
    [signed] = integers.add(
        addend, concat(product, constant(0, 3)).resized(addend.width), subtracts
    )
    total, room = negated_if(signed[-1], signed[:-1]), z.exponent + gap
    floor, _ = shifted_right(constant(1 << total.width - 1, total.width), room)
    zeros = leading_zeros(total | floor)
    cancels, sign = subtracts & ~signed.any(), z.sign ^ signed[-1]
    sign = sign | cancels if form.rounding is Rounding.DOWNWARD else sign & ~cancels
    is_infinite = x.is_special | y.is_special
    is_nan = x.is_nan | y.is_nan | z.is_nan
    is_nan |= is_infinite & (x.is_zero | y.is_zero | (z.is_special & subtracts))
    sign = mux(is_infinite, product_sign, mux(z.is_special, z.sign, sign))
    exponent, bits = (room + 1) - zeros.resized(width), shifted_left(total, zeros)
    return rounded(form, sign, exponent, bits, is_infinite | z.is_special, is_nan)


def remainder(form: Format, a: Signal, b: Signal) -> Signal:
    """C's `fmod`. The power of two between the operands is reduced by repeated squaring."""
    x, y, size = Parts(form, a), Parts(form, b), form.precision
    exponent, divisor = y.normalized()
    gap, widest = x.exponent - exponent, 2 * form.bias + size - 2

    def reduced(value: Signal) -> Signal:
        rest = value[1 - size :]
        for bit in reversed(range(value.width - rest.width)):
            rest = subtract_if_it_fits(concat(rest, value[bit]), divisor)[1][:size]
        return rest.resized(size)

    def product(one: Signal, other: Signal) -> Signal:
        return binary("mul", one.resized(2 * size), other.resized(2 * size))

    squarings = min(range(gap.width), key=lambda n: max(widest >> n, size) + n * (size + 1))
    first = gap[squarings : widest.bit_length()]
    power = reduced(shifted_left(constant(1, (widest >> squarings) + 1), first))
    for bit in reversed(range(squarings)):
        square = concat(ZERO, product(power, power))
        power = reduced(mux(gap[bit], square << 1, square))
    rest = reduced(product(power, x.significand))
    zeros = leading_zeros(rest)
    exponent, bits, _ = denormalized(exponent - zeros.resized(gap.width), shifted_left(rest, zeros))
    is_nan = x.is_special | y.is_nan | y.is_zero
    found = rounded(form, x.sign, exponent, concat(bits, constant(0, 2)), ZERO, is_nan)
    return mux(compare("ult", a[:-1], b[:-1]) & ~is_nan, a, found)


def to_integral(rounding: Rounding, form: Format, a: Signal) -> Signal:
    x, size = Parts(form, a), a[:-1]
    exponent = x.exponent - form.bias
    below, _ = shifted_right(constant(-1, form.fraction_bits), exponent[: form.exponent_bits])
    mask = below.resized(size.width)  # the bits after the point
    half, one_half = mask ^ (mask >> 1), literal(form, 0.5)[:-1]
    if rounding is Rounding.NEAREST_EVEN:
        is_odd = (x.significand & (concat(below, ONE) ^ concat(ZERO, below))).any()
        addend, reaches_one = mux(is_odd, half, mask >> 1), compare("ult", one_half, size)
    elif rounding is Rounding.NEAREST_AWAY:
        addend, reaches_one = half, ~compare("ult", size, one_half)
    else:
        is_outward = _is_outward(rounding, x.sign)
        addend, reaches_one = mux(is_outward, mask, 0), is_outward & ~x.is_zero
    small = mux(reaches_one, literal(form, 1)[:-1], 0)
    bits = concat(x.sign, mux(exponent[-1], small, (size + addend) & ~mask))
    return mux(x.is_nan, ((1 << form.exponent_bits + 1) - 1) << form.fraction_bits - 1, bits)


def literal(form: Format, number: float) -> Signal:
    return constant(form.encoded(number), form.width)


def order(form: Format, a: Signal, b: Signal) -> list[Signal]:
    """Whether a < b, whether a = b, and whether they are unordered."""
    x, y = Parts(form, a), Parts(form, b)
    is_unordered = x.is_nan | y.is_nan
    is_equal = compare("eq", a, b) | (x.is_zero & y.is_zero)
    return [_precedes(a, b) & ~is_equal & ~is_unordered, is_equal & ~is_unordered, is_unordered]


def extreme(form: Format, a: Signal, b: Signal, is_greater: Signal, keeps_nan: Signal) -> Signal:
    """−0 counts as less than +0. Unless it `keeps_nan`, a number prevails over a NaN."""
    x, y = Parts(form, a), Parts(form, b)
    takes_a = mux(x.is_nan | y.is_nan, x.is_nan ^ ~keeps_nan, _precedes(a, b) ^ is_greater)
    return mux(takes_a, a, b)


def clamp(form: Format, a: Signal, least: Signal, most: Signal) -> Signal:
    return extreme(form, extreme(form, a, most, ZERO, ONE), least, ONE, ONE)


def from_integer(form: Format, value: Signal, is_signed: Signal) -> Signal:
    sign = is_signed & value[-1]
    size = concat(negated_if(sign, value), constant(0, max(form.precision + 2 - value.width, 0)))
    zeros = leading_zeros(size)
    width = max(form.exponent_bits, zeros.width) + 2
    exponent = constant(form.bias + value.width - 1, width) - zeros.resized(width)
    return rounded(form, sign, exponent, shifted_left(size, zeros), ZERO, ZERO)


def to_integer(form: Format, a: Signal, width: int) -> Signal:
    """It rounds towards zero. What does not fit gives an unspecified result."""
    x = Parts(form, a, max(form.exponent_bits, width.bit_length()) + 2)
    top = concat(x.significand, constant(0, width))[form.precision :]
    size, _ = shifted_right(top, constant(form.bias + width - 1, x.exponent.width) - x.exponent)
    return negated_if(x.sign, size)


def convert(source: Format, form: Format, a: Signal) -> Signal:
    x = Parts(source, a, max(source.exponent_bits, form.exponent_bits) + 2)
    is_wider = form.exponent_bits > source.exponent_bits
    exponent, significand = x.normalized() if is_wider else (x.exponent, x.significand)
    significand = concat(significand, constant(0, max(form.precision + 1 - source.precision, 0)))
    exponent, sticky = exponent + (form.bias - source.bias), ZERO
    if not is_wider:
        exponent, significand, sticky = denormalized(exponent, significand)
    return rounded(form, x.sign, exponent, concat(significand, sticky), x.is_special, x.is_nan)


def _is_outward(rounding: Rounding, sign: Signal) -> Signal:
    """Whether what is not exact may be rounded away from zero."""
    directed = {Rounding.DOWNWARD: sign, Rounding.UPWARD: ~sign, Rounding.TOWARD_ZERO: ZERO}
    return directed.get(rounding, ONE)


def _precedes(a: Signal, b: Signal) -> Signal:
    keys = (concat(~each[-1], each[:-1] ^ each[-1].repeated(each.width - 1)) for each in (a, b))
    return compare("ult", *keys)


def denormalized(exponent: Signal, significand: Signal) -> tuple[Signal, Signal, Signal]:
    """Shifts until the exponent is at least 1. The last result is whether bits were lost."""
    is_tiny = compare("slt", exponent, 1)
    amount = mux(is_tiny, constant(1, exponent.width) - exponent, 0)
    return mux(is_tiny, 1, exponent), *shifted_right(significand, amount)


def _raised(exponent: Signal, significand: Signal, sticky: Signal) -> tuple[Signal, Signal]:
    """Shifts left by one if the top bit is clear and the exponent allows."""
    shifts = ~significand[-1] & compare("ne", exponent, 1)
    kept = mux(shifts, significand[:-1], significand[1:])
    return mux(shifts, exponent - 1, exponent), concat(kept, sticky | (significand[0] & ~shifts))


def rounded(
    form: Format, sign: Signal, exponent: Signal, bits: Signal, is_infinite: Signal, is_nan: Signal
) -> Signal:
    """`exponent` is that of the top bit, which is clear only in a subnormal or a zero."""
    fraction, rest = bits[-form.precision : -1], bits[: -form.precision]
    is_outward = _is_outward(form.rounding, sign)
    is_nearest = form.rounding in (Rounding.NEAREST_EVEN, Rounding.NEAREST_AWAY)
    goes_up = rest[-1] if is_nearest else is_outward & rest.any()
    if form.rounding is Rounding.NEAREST_EVEN:
        goes_up &= rest[:-1].any() | fraction[0]
    packed = concat(mux(bits[-1], exponent[: form.exponent_bits], 0), fraction)
    overflows = bits[-1] & ~compare("ult", exponent, 2 * form.bias + 1)
    special = concat(constant(-1, form.exponent_bits), is_nan, constant(0, form.fraction_bits - 1))
    largest = ((2 * form.bias + 1) << form.fraction_bits) - 1
    size = mux(overflows & ~is_outward, largest, packed + goes_up.resized(packed.width))
    size = mux(is_infinite | is_nan | (overflows & is_outward), special, size)
    return concat(sign & ~is_nan, size)
