"""Subscripts and bounds: exact integers, built from shifts and additions no wider than needed."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from gaus_pass.rtl.netlist import ONE, ZERO, Signal, binary, compare, constant, mux, tree


class Atom(NamedTuple):
    """A signal whose value lies in a range. It is signed if that reaches below zero."""

    signal: Signal
    low: int
    high: int


@dataclass(frozen=True)
class Index:
    """`offset` plus the sum of factor · atom over `terms`."""

    offset: int = 0
    terms: dict[Atom, int] = field(default_factory=dict)

    @staticmethod
    def of(signal: Signal, low: int, high: int) -> Index:
        if signal.number is not None:
            is_negative = low < 0 and signal.number >> signal.width - 1
            return Index(signal.number - (1 << signal.width if is_negative else 0))
        return Index(low) if low >= high else Index(0, {Atom(signal, low, high): 1})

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
        bits = rest.bits(rest.high.bit_length())
        if divisor.bit_count() == 1:
            parts = bits[divisor.bit_length() - 1 :], bits[: divisor.bit_length() - 1]
        else:
            parts = binary("divu", bits, divisor), binary("modu", bits, divisor)
        return whole + Index.of(parts[0], 0, rest.high // divisor), Index.of(
            parts[1], 0, divisor - 1
        )

    def bits(self, width: int) -> Signal:
        """Its value modulo 2^`width`."""
        added, subtracted = list[Signal](), list[Signal]()
        for (signal, low, high), factor in self.terms.items():
            full = signal[: width_for(low, high)].resized(width, low < 0)
            for sign, shift in signed_digits(factor, width):
                (added if sign > 0 else subtracted).append(full << shift)
        total = tree(operator.add, [*added, constant(self.offset, width)])
        return total - tree(operator.add, subtracted) if subtracted else total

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
        # Two values of a range differ modulo any power of two that exceeds its span.
        width = (self.high - self.low).bit_length()
        sign = -1 if all(factor < 0 for factor in self.terms.values()) else 1
        return compare(
            "eq", (Index(0, self.terms) * sign).bits(width), sign * (number - self.offset)
        )


def choose(condition: Signal, then: Index, otherwise: Index) -> Index:
    if condition.number is not None:
        return then if condition.number else otherwise
    low, high = min(then.low, otherwise.low), max(then.high, otherwise.high)
    width = width_for(low, high)
    return Index.of(mux(condition, then.bits(width), otherwise.bits(width)), low, high)


def greatest(indices: Sequence[Index]) -> Index:
    return reduce(lambda one, other: choose((one - other).is_negative(), other, one), indices)


def least(indices: Sequence[Index]) -> Index:
    return reduce(lambda one, other: choose((one - other).is_negative(), one, other), indices)


def combine(name: str, left: Index, right: Index) -> Index:
    """The add, mul, mod, floordiv or ceildiv of affine maps. A divisor is positive."""
    if name == "add":
        return left + right
    if name == "ceildiv":
        return combine("floordiv", left * -1, right) * -1
    if name == "mul" and not (left.terms and right.terms):
        return left * right.offset if left.terms else right * left.offset
    if name == "mul":
        ends = [one * other for one in (left.low, left.high) for other in (right.low, right.high)]
        width = width_for(min(ends), max(ends))
        return Index.of(binary("mul", left.bits(width), right.bits(width)), min(ends), max(ends))
    if not right.terms:
        return divmod(left, max(right.offset, 1))[name == "mod"]
    # For a negative x, ⌊x / d⌋ is ~(~x / d), and x mod d is d + ~(~x mod d).
    size = max(-left.low, left.high, right.high, 1)
    width, is_negative = size.bit_length() + 1, left.is_negative()
    flip, divisor = is_negative.repeated(width), right.bits(width)
    result = binary("modu" if name == "mod" else "divu", left.bits(width) ^ flip, divisor) ^ flip
    if name == "mod":
        return Index.of(result + mux(is_negative, divisor, 0), 0, size)
    return Index.of(result, -size, size)


def width_for(low: int, high: int) -> int:
    return max(high.bit_length(), 1) if low >= 0 else max(~low, high).bit_length() + 1


def signed_digits(number: int, width: int) -> list[tuple[int, int]]:
    """The fewest (sign, shift) whose sum of sign · 2^shift is `number`, modulo 2^`width`."""
    digits = []
    for shift in range(width):
        if number & 1:
            digits.append((sign := 2 - (number & 3), shift))
            number -= sign
        number >>= 1
    return digits
