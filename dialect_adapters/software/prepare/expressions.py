"""Affine expressions in a normal form, so that equal subscripts compare equal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from dialect_adapters.software.prepare.program import Value

Operator = Literal["floordiv", "mod", "mul"]


@dataclass(frozen=True, slots=True)
class Compound:
    """What is not linear: a quotient, a remainder, or a product of two variables."""

    operator: Operator
    left: Affine
    right: Affine

    @property
    def divisor(self) -> int | None:
        """The positive constant by which it divides, if there is one."""
        is_plain = self.operator != "mul" and not self.right.terms and self.right.constant > 0
        return self.right.constant if is_plain else None

    @property
    def order(self) -> tuple[Any, ...]:
        return 1, self.operator, self.left.order, self.right.order


@dataclass(frozen=True, slots=True)
class Affine:
    """`constant` plus the sum of factor · atom over `terms`."""

    terms: tuple[tuple[Value | Compound, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(item: Affine | Value | Compound | int) -> Affine:
        if isinstance(item, Affine):
            return item
        return Affine((), item) if isinstance(item, int) else Affine(((item, 1),))

    @staticmethod
    def sum(parts: Iterable[tuple[Affine, int]], constant: int = 0) -> Affine:
        factors: dict[Value | Compound, int] = {}
        for part, weight in parts:
            constant += weight * part.constant
            for atom, factor in part.terms:
                factors[atom] = factors.get(atom, 0) + weight * factor
        terms = sorted((term for term in factors.items() if term[1]), key=lambda t: t[0].order)
        return Affine(tuple(terms), constant)

    @property
    def order(self) -> tuple[Any, ...]:
        return tuple((atom.order, factor) for atom, factor in self.terms), self.constant

    @property
    def number(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def value(self) -> Value | None:
        """The value that it is, if it is just one."""
        if len(self.terms) != 1 or self.constant or self.terms[0][1] != 1:
            return None
        atom = self.terms[0][0]
        return None if isinstance(atom, Compound) else atom

    def __add__(self, other: Affine | Value | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        return Affine.sum([(self, 1), (Affine.of(other), 1)])

    def __sub__(self, other: Affine | Value | int) -> Affine:
        if isinstance(other, Affine) and other.terms == self.terms:
            return Affine((), self.constant - other.constant)
        return Affine.sum([(self, 1), (Affine.of(other), -1)])

    def __mul__(self, factor: int) -> Affine:
        return Affine.sum([(self, factor)])

    def __floordiv__(self, divisor: int) -> Affine:
        whole, rest = self._split(divisor)
        return whole + _atom("floordiv", rest, Affine.of(divisor)) if rest.terms else whole

    def __mod__(self, divisor: int) -> Affine:
        rest = self._split(divisor)[1]
        return _atom("mod", rest, Affine.of(divisor)) if rest.terms else rest

    def factor(self, value: Value) -> int:
        return next((factor for atom, factor in self.terms if atom is value), 0)

    def leaves(self) -> Iterator[Value]:
        for atom, _ in self.terms:
            if isinstance(atom, Compound):
                yield from atom.left.leaves()
                yield from atom.right.leaves()
            else:
                yield atom

    def compounds(self) -> Iterator[Compound]:
        for atom, _ in self.terms:
            if isinstance(atom, Compound):
                yield atom
                yield from atom.left.compounds()
                yield from atom.right.compounds()

    def substitute(self, image: Callable[[Value], Affine | Value]) -> Affine:
        def of(atom: Value | Compound) -> Affine:
            if isinstance(atom, Compound):
                left, right = atom.left.substitute(image), atom.right.substitute(image)
                return combine(atom.operator, left, right)
            return Affine.of(image(atom))

        if not self.terms:
            return self
        return Affine.sum(((of(atom), factor) for atom, factor in self.terms), self.constant)

    def where(self, value: Value, becomes: Affine) -> Affine:
        return self.substitute(lambda leaf: becomes if leaf is value else leaf)

    def text(self, name: Callable[[Value], str], is_isl: bool = False) -> str:
        """In the syntax of MLIR, or of isl, which knows only compounds that have a `divisor`."""

        def of(atom: Value | Compound) -> str:
            if not isinstance(atom, Compound):
                return name(atom)
            left, right = atom.left.text(name, is_isl), atom.right.text(name, is_isl)
            if is_isl:
                is_mod = atom.operator == "mod"
                return f"(({left}) mod {right})" if is_mod else f"floor(({left}) / {right})"
            return f"(({left}) {'*' if atom.operator == 'mul' else atom.operator} ({right}))"

        parts = [of(a) if factor == 1 else f"{of(a)} * {factor}" for a, factor in self.terms]
        return " + ".join([*parts, str(self.constant)] if self.constant or not parts else parts)

    def _split(self, divisor: int) -> tuple[Affine, Affine]:
        """(q, r) such that this is q · divisor + r."""
        whole = tuple((atom, n // divisor) for atom, n in self.terms if not n % divisor)
        rest = tuple(term for term in self.terms if term[1] % divisor)
        return Affine(whole, self.constant // divisor), Affine(rest, self.constant % divisor)


class Constraint(NamedTuple):
    """`expression` is zero, or else it is at least zero."""

    expression: Affine
    is_equality: bool = False


def combine(operator: str, left: Affine, right: Affine) -> Affine:
    """`operator` is add, mul, mod, floordiv or ceildiv."""
    if operator == "add":
        return left + right
    if operator == "mul":
        if left.terms and right.terms:
            return _atom("mul", left, right)
        return left * right.constant if left.terms else right * left.constant
    if right.terms or right.constant < 1:
        if operator == "ceildiv":
            return _atom("floordiv", left * -1, right) * -1
        return _atom("mod" if operator == "mod" else "floordiv", left, right)
    if operator == "mod":
        return left % right.constant
    return (left + (right.constant - 1 if operator == "ceildiv" else 0)) // right.constant


def _atom(operator: Operator, left: Affine, right: Affine) -> Affine:
    return Affine.of(Compound(operator, left, right))
