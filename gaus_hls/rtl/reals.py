"""The numbers inside an approximate float unit, which have any exponent and a few more bits.

They have no infinity and no NaN. `places` always counts those of a mantissa.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from typing import NamedTuple

from gaus_hls.rtl import floats
from gaus_hls.rtl.fixed import Fixed, either
from gaus_hls.rtl.floats import Format, Parts, Rounding
from gaus_hls.rtl.integers import leading_zeros, shifted_left, shifted_right
from gaus_hls.rtl.netlist import ZERO, Signal, compare, concat, mux
from gaus_hls.rtl.polynomials import Smooth, approximate, mp


class Real(NamedTuple):
    """± `mantissa` · 2^`exponent`. The range of the mantissa ignores zeros and subnormals."""

    mantissa: Fixed
    exponent: Fixed = Fixed.constant(0)
    sign: Signal = ZERO

    @staticmethod
    def of(number: Fixed, least: float) -> Real:
        """Of a number that is zero, or at least `least` in size. It may lose a last place."""
        return Real(number.flipped_if(number.is_negative).within(least), sign=number.is_negative)

    def signed(self, sign: Signal) -> Real:
        return self._replace(sign=sign)

    def shifted(self, count: int) -> Real:
        return self._replace(exponent=self.exponent + count)

    def zero_if(self, condition: Signal) -> Real:
        m = self.mantissa
        return self._replace(mantissa=Fixed(mux(condition, 0, m.bits), m.places, m.low, m.high))

    def instead_if(self, condition: Signal, other: Real) -> Real:
        return Real(
            either(condition, other.mantissa, self.mantissa),
            either(condition, other.exponent, self.exponent),
            mux(condition, other.sign, self.sign),
        )

    def normalized(self, places: int) -> Real:
        """With a mantissa from 1 to 2, or 0."""
        bits, exponent = self.mantissa.bits, self.exponent + (self.mantissa.top - 1)
        kept = min(places + 1, bits.width)
        if spare := self._spare:
            zeros = leading_zeros(bits[-spare - 1 :])
            exponent -= Fixed(zeros).within(0, spare + 2)
            bits = shifted_left(bits, zeros, kept)
        return Real(Fixed(bits[-kept:], kept - 1).within(1), exponent, self.sign)

    def fixed(self, top: int, places: int) -> Fixed:
        """Its size, or the greatest number below 2^`top` if that is less."""
        raised, width = top + self._spare - self.mantissa.top, top + places
        amount = raised - self.exponent
        bits, _ = shifted_right(
            self.mantissa.shifted(raised).at(places).bits, amount.within(0).bits
        )
        overflows = amount.is_negative | bits[width:].any()
        return Fixed(bits[:width] | overflows.repeated(width), places)

    def times(self, other: Real, places: int) -> Real:
        product = self.mantissa.times(other.mantissa, places + 1)
        return Real(product, self.exponent + other.exponent, self.sign ^ other.sign)

    def plus(self, other: Real, places: int) -> Real:
        """`places` are those of the term with the greater exponent."""
        gap = self.exponent - other.exponent
        swaps, subtracts = gap.is_negative, self.sign ^ other.sign
        big, small = self.instead_if(swaps, other), other.instead_if(swaps, self).mantissa
        placed = small.at(places)
        bits, _ = shifted_right(placed.bits, gap.negated_if(swaps).within(0).bits)
        total = big.mantissa.cut(places) + Fixed(bits, places, 0, placed.high).negated_if(subtracts)
        size = total.negated_if(total.is_negative).within(0)
        return Real(size, big.exponent, big.sign ^ total.is_negative)

    def root(self, degree: int, places: int) -> Real:
        """Of the size of a normalized number. A negative `degree` gives the root's reciprocal."""
        n = abs(degree)
        # The half keeps the rounding of this product from reaching the next integer.
        whole = (self.exponent + Fixed.constant(Fraction(1, 2), 1)).scaled(Fraction(1, n), 4).at(0)
        rest = (self.exponent - whole.scaled(n, 0)).within(0, n)
        mantissa = approximate(_root(degree), rest + self.mantissa.modulo(0), places)
        found = Real(mantissa, whole if degree > 0 else -1 - whole)
        return found.zero_if(~self.mantissa.bits[-1]) if degree > 0 else found

    def rounded(
        self, form: Format, is_nan: Signal, is_infinite: Signal = ZERO, may_underflow: bool = True
    ) -> Signal:
        x = self.normalized(form.precision)
        biased, bits = x.exponent + form.bias, x.mantissa.at(form.precision).bits
        exponent = biased.resized(max(biased.bits.width, form.exponent_bits) + 1)
        if may_underflow and biased.low < 1:
            exponent, bits, _ = floats.denormalized(exponent, bits)
        # An approximation has no ties to break.
        form = form._replace(rounding=Rounding.NEAREST_AWAY)
        return floats.rounded(form, x.sign, exponent, bits, is_infinite, is_nan)

    @property
    def _spare(self) -> int:
        """The leading zeros that the mantissa may have."""
        return self.mantissa.bits.width - max(self.mantissa.low.bit_length(), 1)


class Unpacked(Parts):
    """An operand. An infinity's `value` is the power of two after the greatest float."""

    def __init__(self, form: Format, bits: Signal) -> None:
        super().__init__(form, bits)
        self.form, self.bits, self.is_infinite = form, bits, self.is_special & ~self.is_nan
        mantissa = Fixed(self.significand, form.fraction_bits)
        exponent = Fixed(self.exponent[: form.exponent_bits]).within(1) - form.bias
        #: A subnormal stays as it is in `value` and `size`, and is normalized in `normal`.
        self.value = Real(mantissa.within(1), exponent, self.sign)
        self.size = self.value.signed(ZERO)
        self.normal = Real(mantissa, exponent).normalized(form.fraction_bits)

    def is_below(self, number: float) -> Signal:
        """In size. A NaN is not."""
        return compare("ult", self.bits[:-1], self.form.encoded(number))

    def has_size(self, number: float) -> Signal:
        return compare("eq", self.bits[:-1], self.form.encoded(number))

    def unit(self, sign: Signal) -> Signal:
        """The bits of ±1."""
        return concat(sign, floats.literal(self.form, 1)[:-1])


@cache
def _root(degree: int) -> Smooth:
    """Its argument is the rest of the exponent, plus the fraction. It gives from 1 to 2."""
    power, factor = mp.mpf(1) / degree, 1 if degree > 0 else 2
    return lambda z: factor * mp.ldexp(1 + mp.frac(z), int(z)) ** power
