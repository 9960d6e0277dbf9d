"""Subscripts and bounds: exact integers, built from shifts and additions no wider than needed."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from dialect_adapters.software.ir.affine import reciprocal, signed_digits
from dialect_adapters.software.ir.types import width_for
from gaus_hls.rtl import integers
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, binary, compare, constant, mux


class Bounded(NamedTuple):
    """A signal whose value lies in a range. It is signed if that reaches below zero."""

    signal: Signal
    low: int
    high: int


@dataclass(frozen=True)
class Index:
    """`offset` plus the sum of factor · atom over `terms`."""

    offset: int = 0
    terms: dict[Bounded, int] = field(default_factory=dict)

    @staticmethod
    def of(signal: Signal, low: int, high: int) -> Index:
        if signal.number is not None:
            is_negative = low < 0 and signal.number >> signal.width - 1
            return Index(signal.number - (1 << signal.width if is_negative else 0))
        return Index(low) if low >= high else Index(0, {Bounded(signal, low, high): 1})

    @property
    def low(self) -> int:
        return self.offset + sum(min(n * a.low, n * a.high) for a, n in self.terms.items())

    @property
    def high(self) -> int:
        return self.offset + sum(max(n * a.low, n * a.high) for a, n in self.terms.items())

    @property
    def stride(self) -> int:
        """Any two of its values are a multiple of this apart."""
        return math.gcd(*self.terms.values())

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.offset + other, self.terms)
        terms = {a: self.terms.get(a, 0) + other.terms.get(a, 0) for a in self.terms | other.terms}
        return Index(self.offset + other.offset, {a: n for a, n in terms.items() if n})

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __mul__(self, factor: int) -> Index:
        return Index(self.offset * factor, {a: n * factor for a, n in self.terms.items() if factor})

    def __divmod__(self, divisor: int) -> tuple[Index, Index]:
        whole = Index(0, {a: n // divisor for a, n in self.terms.items() if not n % divisor})
        rest = self - whole * divisor
        whole, rest = whole + rest.low // divisor, rest - rest.low // divisor * divisor
        if rest.high < divisor:
            return whole, rest
        if (common := math.gcd(rest.stride, divisor)) > 1:  # Neighbours then share the divider.
            quotient, remainder = divmod(rest._over(common), divisor // common)
            return whole + quotient, remainder * common + rest.offset % common
        bits = rest.bits(rest.high.bit_length())
        most = rest.high // divisor
        if divisor.bit_count() == 1:
            high, low = bits[divisor.bit_length() - 1 :], bits[: divisor.bit_length() - 1]
        else:  # A product by the reciprocal is a few additions, and a divider one for each bit.
            dividend, (factor, shift) = Index.of(bits, 0, rest.high), reciprocal(divisor, rest.high)
            high = (dividend * factor).bits(shift + most.bit_length())[shift:]
            low = (dividend - Index.of(high, 0, most) * divisor).bits(width_for(0, divisor - 1))
        return whole + Index.of(high, 0, most), Index.of(low, 0, divisor - 1)

    def _over(self, factor: int) -> Index:
        """The floor of the quotient by a factor of its stride."""
        return Index(self.offset // factor, {a: n // factor for a, n in self.terms.items()})

    def bits(self, width: int) -> Signal:
        """Its value modulo 2^`width`, by a balanced tree of additions and subtractions."""
        addends = [
            (sign, signal[: width_for(low, high)].resized(width, low < 0) << shift)
            for (signal, low, high), factor in self.terms.items()
            for sign, shift in signed_digits(factor, width)
        ]
        if self.offset % (1 << width) or all(sign < 0 for sign, _ in addends):
            addends.append((1, constant(self.offset, width)))
        while len(addends) > 1:
            (one, first), (other, second) = sorted(addends[:2], key=lambda each: -each[0])
            addends = [*addends[2:], (one, first + second if one == other else first - second)]
        return addends[0][1]

    def within(self, low: int, high: int) -> Index:
        """The same, for where it is known to lie in that range."""
        if low <= self.low and self.high <= high:
            return self
        return Index.of(self.bits(width_for(low, high)), low, high)

    def is_negative(self) -> Signal:
        if self.low >= 0 or self.high < 0:
            return ZERO if self.low >= 0 else ONE
        return self.bits(width_for(self.low, self.high))[-1]

    def equals(self, number: int) -> Signal:
        if not self.low <= number <= self.high or (number - self.offset) % (self.stride or 1):
            return ZERO
        if self.stride > 1:
            return self._over(self.stride).equals(number // self.stride)
        # Two values of a range differ modulo any power of two that exceeds its span.
        width = (self.high - self.low).bit_length()
        sign = -1 if all(factor < 0 for factor in self.terms.values()) else 1
        return compare(
            "eq", (Index(0, self.terms) * sign).bits(width), sign * (number - self.offset)
        )


def combine(name: str, left: Index, right: Index) -> Index:
    """The mul, mod, floordiv, min or max of an affine expression. A divisor is positive."""
    if name in ("min", "max"):
        pick, is_less = min if name == "min" else max, (left - right).is_negative()
        then, otherwise = (left, right) if name == "min" else (right, left)
        if is_less.number is not None:
            return then if is_less.number else otherwise
        ends = pick(left.low, right.low), pick(left.high, right.high)
        width = width_for(*ends)
        return Index.of(mux(is_less, then.bits(width), otherwise.bits(width)), *ends)
    if name == "mul" and not (left.terms and right.terms):
        return left * right.offset if left.terms else right * left.offset
    if name == "mul":
        corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        ends = min(corners), max(corners)
        width = width_for(*ends)
        return Index.of(binary("mul", left.bits(width), right.bits(width)), *ends)
    if not right.terms:
        return divmod(left, max(right.offset, 1))[name == "mod"]
    # For a negative x, ⌊x / d⌋ is ~(~x / d), and x mod d is d + ~(~x mod d).
    size = max(-left.low, left.high, right.high, 1)
    width, is_negative = size.bit_length() + 1, left.is_negative()
    flip, divisor = is_negative.repeated(width), right.bits(width)
    results = integers.divide(left.bits(width) ^ flip, divisor, ZERO, ZERO, ZERO)
    result = results[name == "mod"] ^ flip
    if name == "mod":
        return Index.of(result + mux(is_negative, divisor, 0), 0, size)
    return Index.of(result, -size, size)
