"""Integer expressions that are linear in unknowns, and facts about them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

Terms = tuple[tuple[int, int], ...]

# Past these sizes an expression becomes one more unknown, which keeps every query small. Past
# the magnitude it may also have overflowed.
MAX_UNKNOWNS = 24
MAX_MAGNITUDE = 2**48


class Linear(NamedTuple):
    """Σ coefficient · unknown + constant, where `terms` holds sorted (unknown, coefficient)."""

    terms: Terms = ()
    constant: int = 0

    def plus(self, other: Linear, factor: int = 1) -> Linear:
        """self + factor · other."""
        merged = dict(self.terms)
        for unknown, coefficient in other.terms:
            merged[unknown] = merged.get(unknown, 0) + factor * coefficient
        terms = tuple(sorted(term for term in merged.items() if term[1]))
        return Linear(terms, self.constant + factor * other.constant)

    def times(self, factor: int) -> Linear:
        return Linear().plus(self, factor)

    def shifted(self, amount: int) -> Linear:
        return Linear(self.terms, self.constant + amount)


class Remainder(NamedTuple):
    """`value` mod `modulus`, or `value` itself if the modulus is 0."""

    value: Linear
    modulus: int = 0


class Fact(NamedTuple):
    """A formula in isl's syntax, with a placeholder for each of `parts`."""

    formula: str
    parts: tuple[Linear, ...]


class Unknown(NamedTuple):
    """An integer in [low, high] that may change with each iteration of the loops up to `depth`."""

    depth: int
    low: float
    high: float
    definition: Fact | None
    #: The other unknowns that its definition rests on.
    support: frozenset[int]
    #: Whether it numbers the iterations of a loop.
    is_counter: bool = False


class Algebra:
    """Makes unknowns for whatever is not linear. Equal expressions get the same unknown."""

    def __init__(self) -> None:
        self.unknowns: list[Unknown] = []
        self._made: dict[Hashable, Linear] = {}
        self._remainders: dict[Linear, Remainder] = {}

    def opaque(
        self, key: Hashable, depth: int, low: float = -math.inf, high: float = math.inf
    ) -> Linear:
        """An integer of which nothing is known but its range."""
        return self._make(key, Unknown(depth, low, high, None, frozenset()))

    def counter(self, loop: Hashable, depth: int) -> Linear:
        """The number of an iteration of `loop`, from 0."""
        return self._make(("counter", loop), Unknown(depth, 0, math.inf, None, frozenset(), True))

    def data_in(self, parts: Iterable[Linear]) -> list[int]:
        """The unknowns that `parts` rest on and whose values only the running program knows."""
        unknowns = ((index, self.unknowns[index]) for index in self.support(parts))
        return [index for index, each in unknowns if not (each.definition or each.is_counter)]

    def as_remainder(self, value: Linear) -> Remainder:
        """`value` as the mod that made it. The (i + k) mod m then differ only in constants."""
        return self._remainders.get(value, Remainder(value))

    def combine(self, operator: str, left: Linear, right: Linear) -> Linear:
        """The add, mul, mod, floordiv or ceildiv of affine maps."""
        if operator == "mul" and not left.terms:
            left, right = right, left
        result = None
        if operator == "add":
            result = left.plus(right)
        elif operator == "mul" and not right.terms:
            result = left.times(right.constant)
        elif not right.terms and right.constant > 0:
            divisor = right.constant
            quotient = self._floor(
                left.shifted(divisor - 1) if operator == "ceildiv" else left, divisor
            )
            result = left.plus(quotient, -divisor) if operator == "mod" else quotient
            if operator == "mod" and not self.support([left]) >= self.support([quotient]):
                self._remainders[result] = Remainder(left, divisor)
        if result is not None and self._is_small(result):
            return result
        parts = sorted((left, right)) if operator == "mul" else (left, right)
        return self.opaque((operator, *parts), self.depth(parts))

    def extreme(self, kind: str, parts: Sequence[Linear]) -> Linear:
        """The min or max of `parts`."""
        if len(parts) == 1:
            return parts[0]
        pick = min if kind == "min" else max
        low, high = map(pick, zip(*map(self.range, parts), strict=True))
        places = ", ".join(f"{{{position + 1}}}" for position in range(len(parts)))
        return self._defined(f"{{0}} = {kind}({places})", parts, low, high)

    def wrapped(self, value: Linear, width: int, *, signed: bool = True) -> Linear:
        """What remains of `value` in an integer of `width` bits."""
        size = 2**width
        bias = size // 2 if signed else 0
        low, high = self.range(value)
        if -bias <= low and high < size - bias:
            return value
        kept = tuple(term for term in value.terms if term[1] % size)
        return self.combine("mod", Linear(kept, value.constant + bias), Linear((), size)).shifted(
            -bias
        )

    def in_later_iteration(self, value: Linear, depth: int) -> Linear:
        """`value` with a twin for each unknown that changes with the loop at `depth`."""
        twins = (
            (self._twin(index, depth) if self.unknowns[index].depth >= depth else index, factor)
            for index, factor in value.terms
        )
        return Linear(tuple(sorted(twins)), value.constant)

    def limit(self, unknown: Linear, high: int) -> None:
        """Records an upper bound on an unknown that nothing rests on yet."""
        index = unknown.terms[0][0]
        self.unknowns[index] = self.unknowns[index]._replace(high=high)

    def range(self, value: Linear) -> tuple[float, float]:
        """Bounds on `value`, by interval arithmetic."""
        low: float = value.constant
        high: float = value.constant
        for index, coefficient in value.terms:
            unknown = self.unknowns[index]
            ends = coefficient * unknown.low, coefficient * unknown.high
            low, high = low + min(ends), high + max(ends)
        return low, high

    def depth(self, parts: Iterable[Linear]) -> int:
        """The depth of the innermost loop that `parts` change with."""
        return max((self.unknowns[u].depth for part in parts for u, _ in part.terms), default=0)

    def support(self, parts: Iterable[Linear]) -> frozenset[int]:
        """Every unknown that `parts` rest on."""
        direct = frozenset(index for part in parts for index, _ in part.terms)
        return direct.union(*(self.unknowns[index].support for index in direct))

    def _floor(self, value: Linear, divisor: int) -> Linear:
        # Whole multiples move out, so that ⌊(i + k)/c⌋ takes at most c unknowns over all k.
        whole = tuple((u, c // divisor) for u, c in value.terms if c % divisor == 0)
        rest = Linear(tuple(t for t in value.terms if t[1] % divisor), value.constant % divisor)
        low, high = (end if math.isinf(end) else end // divisor for end in self.range(rest))
        if low == high:
            quotient = Linear((), int(low))
        else:
            formula = f"0 <= {{1}} - {divisor} * {{0}} < {divisor}"
            quotient = self._defined(formula, [rest], low, high)
        return quotient.plus(Linear(whole, value.constant // divisor))

    def _twin(self, index: int, depth: int) -> int:
        key = ("twin", index, depth)
        if key not in self._made:
            original = self.unknowns[index]
            if original.definition is None:
                self._make(key, original)
            else:
                formula, (_, *parts) = original.definition
                later = [self.in_later_iteration(part, depth) for part in parts]
                self._made[key] = self._defined(formula, later, original.low, original.high)
        return self._made[key].terms[0][0]

    def _defined(self, formula: str, parts: Sequence[Linear], low: float, high: float) -> Linear:
        """The unknown {0} of `formula`."""
        key, depth, support = (formula, *parts), self.depth(parts), self.support(parts)
        if len(support) >= MAX_UNKNOWNS:
            return self.opaque(key, depth, low, high)
        itself = Linear(((len(self.unknowns), 1),))
        return self._make(key, Unknown(depth, low, high, Fact(formula, (itself, *parts)), support))

    def _make(self, key: Hashable, unknown: Unknown) -> Linear:
        if key not in self._made:
            self._made[key] = Linear(((len(self.unknowns), 1),))
            low = unknown.low if abs(unknown.low) <= 2**64 else -math.inf
            high = unknown.high if abs(unknown.high) <= 2**64 else math.inf
            self.unknowns.append(unknown._replace(low=low, high=high))
        return self._made[key]

    def _is_small(self, value: Linear) -> bool:
        numbers = (value.constant, *(coefficient for _, coefficient in value.terms))
        return len(value.terms) <= MAX_UNKNOWNS and max(map(abs, numbers)) <= MAX_MAGNITUDE
