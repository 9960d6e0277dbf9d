"""Fixed-point numbers that know their range, and so are no wider than they have to be."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce

from dialect_adapters.software.ir.types import width_for
from gaus_hls.rtl.integers import negated_if
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, binary, concat, constant, mux, table

#: The operands of one hard multiplier. It is the same for every device, as results depend on it.
TILE = 18
_ROWS = 6  # A factor of at most so many bits takes adders instead of a multiplier.
_DIGIT = 5  # the bits of each table of a product by a constant
_GUARD = 2  # bits below the last place of a sum of terms


class Fixed:
    """`bits` / 2^`places`. As an integer, `bits` lies from `low` to `high`, and may be signed."""

    def __init__(
        self, bits: Signal, places: int = 0, low: int = 0, high: int | None = None
    ) -> None:
        self.places, self.low = places, low
        self.high = (1 << bits.width) - 1 if high is None else high
        self.bits = bits.resized(width_for(low, self.high))

    @staticmethod
    def constant(number: Fraction | int, places: int = 0) -> Fixed:
        whole = round(number * 2**places)
        return Fixed(constant(whole, width_for(whole, whole)), places, whole, whole)

    @staticmethod
    def signed(bits: Signal, places: int = 0) -> Fixed:
        half = 1 << bits.width - 1
        return Fixed(bits, places, -half, half - 1)

    @property
    def top(self) -> int:
        """Its size is below 2^`top`."""
        return self.bits.width - self.places

    @property
    def is_negative(self) -> Signal:
        return ZERO if self.low >= 0 else ONE if self.high < 0 else self.bits[-1]

    def resized(self, width: int) -> Signal:
        return self.bits.resized(width, self.low < 0)

    def at(self, places: int) -> Fixed:
        """It rounds down."""
        if (more := places - self.places) >= 0:
            bits = concat(self.bits, constant(0, more))
            return Fixed(bits, places, self.low << more, self.high << more)
        bits = self.resized(max(self.bits.width, 1 - more))[-more:]
        return Fixed(bits, places, self.low >> -more, self.high >> -more)

    def cut(self, places: int) -> Fixed:
        return self.at(min(places, self.places))

    def shifted(self, count: int) -> Fixed:
        """Times 2^`count`."""
        return Fixed(self.bits, self.places - count, self.low, self.high)

    def within(self, least: float | None = None, limit: float | None = None) -> Fixed:
        """For a caller that knows `least` ≤ it < `limit`, or else has no use for the result."""
        low = self.low if least is None else math.floor(math.ldexp(least, self.places))
        high = self.high if limit is None else math.ceil(math.ldexp(limit, self.places)) - 1
        return Fixed(self.bits, self.places, max(low, self.low), min(high, self.high))

    def modulo(self, top: int) -> Fixed:
        """The rest after a division by 2^`top`."""
        return Fixed(self.resized(top + self.places), self.places)

    def split(self, top: int = 0) -> tuple[Fixed, Fixed]:
        """A multiple of 2^`top`, and the rest."""
        return self.at(-top), self.modulo(top)

    def __add__(self, other: Fixed | int) -> Fixed:
        a, b = _aligned(self, other)
        width = width_for(low := a.low + b.low, high := a.high + b.high)
        return Fixed(a.resized(width) + b.resized(width), a.places, low, high)

    def __sub__(self, other: Fixed | int) -> Fixed:
        a, b = _aligned(self, other)
        width = width_for(low := a.low - b.high, high := a.high - b.low)
        return Fixed(a.resized(width) - b.resized(width), a.places, low, high)

    def __rsub__(self, other: int) -> Fixed:
        return Fixed.constant(other) - self

    def __invert__(self) -> Fixed:
        return self.flipped_if(ONE)

    def flipped_if(self, condition: Signal) -> Fixed:
        """A negation that needs no adder, and is one last place too low."""
        width = width_for(min(self.low, ~self.high), max(self.high, ~self.low))
        bits = self.resized(width) ^ condition.repeated(width)
        return Fixed(bits, self.places, *_either_range(condition, ~self.high, ~self.low, self))

    def negated_if(self, condition: Signal) -> Fixed:
        width = width_for(min(self.low, -self.high), max(self.high, -self.low))
        bits = negated_if(condition, self.resized(width))
        return Fixed(bits, self.places, *_either_range(condition, -self.high, -self.low, self))

    def times(self, other: Fixed, places: int) -> Fixed:
        """The product, less what matters only below `places`: an error of a last place or two."""
        if self.low < 0:  # a · b = (a + 2^k) · b − 2^k · b
            raised = Fixed(concat(~self.bits[-1], self.bits[:-1]), self.places)
            product = raised.times(other, places) - other.shifted(self.top - 1).cut(places)
        elif other.low < 0:
            return other.times(self, places)
        else:
            product = summed(list(_partial_products(self, other, places))).cut(places)
        unit = Fraction(2) ** -other.places
        return _bounded(product, self, other.low * unit, other.high * unit)

    def scaled(self, factor: Fraction | int, places: int) -> Fixed:
        """Times a positive constant, as a sum of tables (Chapman's KCM)."""
        if factor == Fraction(2) ** (count := round(math.log2(factor))):
            return self.shifted(count).cut(places)
        terms = []
        for low in range(0, self.bits.width, _DIGIT):
            bits, is_last = self.bits[low : low + _DIGIT], low + _DIGIT >= self.bits.width
            digit = Fixed.signed(bits) if is_last and self.low < 0 else Fixed(bits)
            weight = factor * Fraction(2) ** (low - self.places + places + _GUARD)
            words = [round(each * weight) for each in range(digit.low, digit.high + 1)]
            terms.append(look_up(digit, words, places + _GUARD))
        return _bounded(summed(terms).cut(places), self, factor)


def either(condition: Signal, then: Fixed, otherwise: Fixed | int) -> Fixed:
    a, b = _aligned(then, otherwise)
    width = width_for(low := min(a.low, b.low), high := max(a.high, b.high))
    return Fixed(mux(condition, a.resized(width), b.resized(width)), a.places, low, high)


def summed(terms: Sequence[Fixed]) -> Fixed:
    if len(terms) < 3:
        return reduce(Fixed.__add__, terms or [Fixed.constant(0)])
    half = len(terms) // 2
    return summed(terms[:half]) + summed(terms[half:])


def look_up(index: Fixed, words: Sequence[int], places: int) -> Fixed:
    """`words` has one for each value of `index`. Other patterns repeat them, which saves logic."""
    size, period = 1 << index.bits.width, 1 << len(words).bit_length() - 1
    offsets = ((each - index.low) % size for each in range(size))
    filled = [words[each if each < len(words) else each % period] for each in offsets]
    low, high = min(words), max(words)
    return Fixed(table(index.bits, filled, width_for(low, high)), places, low, high)


def _aligned(one: Fixed, other: Fixed | int) -> tuple[Fixed, Fixed]:
    two = Fixed.constant(other) if isinstance(other, int) else other
    places = max(one.places, two.places)
    return one.at(places), two.at(places)


def _either_range(condition: Signal, low: int, high: int, otherwise: Fixed) -> tuple[int, int]:
    if condition.number is None:
        return min(low, otherwise.low), max(high, otherwise.high)
    return (low, high) if condition.number else (otherwise.low, otherwise.high)


def _bounded(product: Fixed, x: Fixed, *factors: Fraction | int) -> Fixed:
    """With the range of `x` times the factors, and room for all that was rounded off."""
    unit, slack = Fraction(2) ** (product.places - x.places), product.bits.width
    ends = [end * factor * unit for end in (x.low, x.high) for factor in factors]
    low, high = math.floor(min(ends)) - slack, math.ceil(max(ends)) + slack
    return Fixed(product.bits, product.places, max(low, product.low), min(high, product.high))


def _partial_products(a: Fixed, b: Fixed, places: int) -> Iterator[Fixed]:
    """Tiles are laid from the top, so that the lowest are small or are left out."""
    if a.top + b.top + places <= 0 or not (a.high and b.high):
        return
    cut = a.cut(places + b.top + 1), b.cut(places + a.top + 1)
    a, b = sorted(cut, key=lambda each: each.bits.width)
    if a.bits.width <= _ROWS:
        rows = [b.shifted(bit - a.places).cut(places + _GUARD) for bit in range(a.bits.width)]
        yield summed([either(a.bits[bit], row, 0) for bit, row in enumerate(rows)])
    elif b.bits.width <= TILE:
        width = (a.high * b.high).bit_length()
        bits = binary("mul", a.resized(width), b.resized(width))
        yield Fixed(bits, a.places + b.places, 0, a.high * b.high).cut(places + _GUARD)
    else:
        long, other = (a, b) if a.bits.width > TILE else (b, a)
        for part in long.split(long.top - TILE):
            yield from _partial_products(part, other, places)
