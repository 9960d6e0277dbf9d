"""Affine expressions in a normal form, so that equal subscripts compare equal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

Operator = Literal["floordiv", "mod", "mul", "min", "max"]
#: A `Value` of the IR, taken as a signed number, or a `Compound`. Each has an `order`.
Atom = Any


class Compound:
    """What is not linear: a quotient, a remainder, a product of variables, or an extreme."""

    __slots__ = ("_hash", "left", "operator", "order", "right", "size")

    def __init__(self, operator: Operator, left: Affine, right: Affine) -> None:
        self.operator, self.left, self.right = operator, left, right
        self.order = 1, operator, left.order, right.order
        self.size: int = 1 + left.size + right.size
        self._hash = hash(self.order)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Compound) and self.order == other.order

    @property
    def divisor(self) -> int | None:
        """The positive constant by which it divides, if there is one."""
        is_plain = self.operator in ("floordiv", "mod") and (self.right.number or 0) > 0
        return self.right.constant if is_plain else None

    @property
    def is_quasi_affine(self) -> bool:
        """Whether isl can express it."""
        return self.operator in ("min", "max") or self.divisor is not None


class Affine(NamedTuple):
    """`constant` plus the sum of factor · atom over `terms`. Older values come first."""

    terms: tuple[tuple[Atom, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(item: Affine | Atom | int) -> Affine:
        if isinstance(item, Affine):
            return item
        return Affine((), item) if isinstance(item, int) else Affine(((item, 1),))

    @staticmethod
    def sum(parts: Iterable[tuple[Affine, int]], constant: int = 0) -> Affine:
        factors: dict[Atom, int] = {}
        for part, weight in parts:
            constant += weight * part.constant
            for atom, factor in part.terms:
                factors[atom] = factors.get(atom, 0) + weight * factor
        terms = [term for term in factors.items() if term[1]]
        if len(terms) > 1:
            terms.sort(key=lambda term: term[0].order)
        return Affine(tuple(terms), constant)

    @property
    def order(self) -> tuple[Any, ...]:
        return tuple((atom.order, factor) for atom, factor in self.terms), self.constant

    @property
    def size(self) -> int:
        """Its atoms, with those inside compounds."""
        return sum(atom.size if isinstance(atom, Compound) else 1 for atom, _ in self.terms)

    @property
    def number(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def atom(self) -> Atom | None:
        """The atom that it is, if it is just one."""
        is_one = len(self.terms) == 1 and not self.constant and self.terms[0][1] == 1
        return self.terms[0][0] if is_one else None

    @property
    def value(self) -> Atom | None:
        """The value that it is, if it is just one."""
        return None if isinstance(atom := self.atom, Compound) else atom

    def __add__(self, other: Affine | Atom | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        return Affine.sum([(self, 1), (Affine.of(other), 1)])

    def __sub__(self, other: Affine | Atom | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.terms, self.constant - other)
        if isinstance(other, Affine) and other.terms == self.terms:
            return Affine((), self.constant - other.constant)
        return Affine.sum([(self, 1), (Affine.of(other), -1)])

    def __mul__(self, factor: int) -> Affine:  # type: ignore[override]
        terms = tuple((atom, n * factor) for atom, n in self.terms if factor)
        return Affine(terms, self.constant * factor)

    def __divmod__(self, divisor: int) -> tuple[Affine, Affine]:
        return self // divisor, self % divisor

    def __floordiv__(self, divisor: int) -> Affine:
        whole = tuple((atom, n // divisor) for atom, n in self.terms if not n % divisor)
        return Affine(whole, self.constant // divisor) + self._rest("floordiv", divisor)

    def __mod__(self, divisor: int) -> Affine:
        return self._rest("mod", divisor)

    def factor(self, value: Atom) -> int:
        return next((factor for atom, factor in self.terms if atom is value), 0)

    def leaves(self) -> Iterator[Atom]:
        """The values that it rests on."""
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

    def substitute(self, image: Callable[[Atom], Affine | Atom]) -> Affine:
        """With `image` of each value in its place."""

        def of(atom: Atom) -> Affine:
            if isinstance(atom, Compound):
                left, right = atom.left.substitute(image), atom.right.substitute(image)
                return combine(atom.operator, left, right)
            return Affine.of(image(atom))

        if not self.terms:
            return self
        if len(self.terms) == 1 and self.terms[0][1] == 1:
            return of(self.terms[0][0]) + self.constant
        return Affine.sum([(of(atom), factor) for atom, factor in self.terms], self.constant)

    def renamed(self, images: Mapping[Atom, Atom]) -> Affine:
        """As `substitute`, for the values in `images`. It is quick if they keep their order."""
        terms, before = [], ()
        for atom, factor in self.terms:
            image = images.get(atom, atom)
            if isinstance(atom, Compound) or image.order <= before:
                return self.substitute(lambda value: images.get(value, value))
            terms.append((image, factor))
            before = image.order
        return Affine(tuple(terms), self.constant)

    def where(self, value: Atom, becomes: Affine) -> Affine:
        return self.substitute(lambda leaf: becomes if leaf is value else leaf)

    def text(self, name: Callable[[Atom], str]) -> str:
        """In the syntax of MLIR and isl, where `name` spells each atom."""
        parts = [name(a) if factor == 1 else f"{name(a)} * {factor}" for a, factor in self.terms]
        return " + ".join([*parts, str(self.constant)] if self.constant or not parts else parts)

    def _rest(self, operator: Operator, divisor: int) -> Affine:
        """The quotient or the remainder of what is left once the multiples are taken out."""
        rest = Affine(tuple(t for t in self.terms if t[1] % divisor), self.constant % divisor)
        if rest.terms:
            return _compound(operator, rest, Affine.of(divisor))
        return rest if operator == "mod" else Affine()


class Constraint(NamedTuple):
    """`expression` is zero, or else it is at least zero."""

    expression: Affine
    is_equality: bool = False


def combine(operator: str, left: Affine, right: Affine) -> Affine:
    """`operator` is add, ceildiv, or that of a compound."""
    if operator == "add":
        return left + right
    if operator == "mul":
        if left.terms and right.terms:
            return _compound("mul", *sorted((left, right), key=lambda each: each.order))
        return left * right.constant if left.terms else right * left.constant
    if operator in ("min", "max"):
        if left.terms == right.terms:
            return left if (left.constant < right.constant) == (operator == "min") else right
        return _compound("min" if operator == "min" else "max", left, right)
    if right.terms or right.constant < 1:
        if operator == "ceildiv":
            return _compound("floordiv", left * -1, right) * -1
        return _compound("mod" if operator == "mod" else "floordiv", left, right)
    if operator == "mod":
        return left % right.constant
    return (left + (right.constant - 1 if operator == "ceildiv" else 0)) // right.constant


def extreme(operator: str, parts: Sequence[Affine]) -> Affine:
    """The min or the max of `parts`, as a balanced tree."""
    half = len(parts) // 2
    if not half:
        return parts[0]
    return combine(operator, extreme(operator, parts[:half]), extreme(operator, parts[half:]))


def signed_digits(number: int, width: int | None = None) -> list[tuple[int, int]]:
    """The fewest (sign, shift) whose sum of sign · 2^shift is `number`, modulo 2^`width`."""
    digits = []
    for shift in range(number.bit_length() + 1 if width is None else width):
        if number & 1:
            digits.append((sign := 2 - (number & 3), shift))
            number -= sign
        number >>= 1
    return digits


def reciprocal(divisor: int, most: int) -> tuple[int, int]:
    """(m, s) such that x · m >> s is ⌊x / `divisor`⌋ for each x from 0 to `most`."""
    shift = 0
    while (-(1 << shift) % divisor) * most >= 1 << shift:
        shift += 1
    return -(-(1 << shift) // divisor), shift


def _compound(operator: Operator, left: Affine, right: Affine) -> Affine:
    return Affine(((Compound(operator, left, right), 1),))
