"""Asks isl how many iterations apart two ops of a nest can touch the same thing."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.polyhedra import MAX_ISL_OPERATIONS
from dialect_adapters.software.prepare.accesses import ACCESSES, are_numbered_alike, may_overlap
from dialect_adapters.software.prepare.expressions import Affine, Constraint
from dialect_adapters.software.prepare.program import Block, Kind, Op, Value, defined

#: Each row gives one new loop variable in terms of the old ones.
Matrix = Sequence[Sequence[int]]


class Touch(NamedTuple):
    """An op with an effect, and what holds whenever it runs."""

    op: Op
    facts: tuple[Constraint, ...]


class Dependence(NamedTuple):
    """`second` can meet `first` at the distances d0, d1, ... for which `formula` holds."""

    first: Op
    second: Op
    depth: int
    formula: str

    def occurs(self, condition: str) -> bool:
        """False only if isl proves that no distance meets `condition`."""
        names = ", ".join(f"d{level}" for level in range(self.depth))
        return _has_solution(f"{{ [{names}] : ({condition}) and {self.formula} }}")

    def is_carried_by(self, level: int) -> bool:
        """Whether two iterations can meet that differ in that loop alone."""
        others = [f"d{each} = 0" for each in range(self.depth) if each != level]
        return self.occurs(" and ".join([*others, f"(d{level} < 0 or d{level} > 0)"]))

    def is_reversed_by(self, matrix: Matrix) -> bool:
        """Whether the loops of `matrix` would run two such ops in the other order."""
        old = [f"d{level}" for level in range(self.depth)]
        new = [" + ".join(f"{n} * {d}" for n, d in zip(row, old, strict=True)) for row in matrix]
        cases = (f"({_sign(old, one)}) and ({_sign(new, other)})" for one, other in ("<>", "><"))
        return self.occurs(" or ".join(f"({case})" for case in cases))


class Nest:
    """Finds dependences across the iterations of `band`: loops that each lie in the one before."""

    def __init__(self, band: Sequence[Op], added: Sequence[Op] = ()) -> None:
        """`added` are ops that count as lying in the band too."""
        self._band = band
        self._varying = defined([band[0], *added])
        self._facts = tuple(fact for loop in band for fact in _bounds(loop))

    def touches(self, ops: Sequence[Op]) -> list[Touch]:
        """Those of `ops`, which lie in the innermost loop of the band."""
        return list(_touches(Block(ops=list(ops)), self._facts))

    def among(self, touches: Sequence[Touch]) -> Iterator[Dependence]:
        return self._of(combinations_with_replacement(touches, 2))

    def between(self, first: Sequence[Touch], second: Sequence[Touch]) -> Iterator[Dependence]:
        return self._of(product(first, second))

    def _of(self, pairs: Any) -> Iterator[Dependence]:
        for one, other in pairs:
            if (equal := _meeting(one.op, other.op)) is not None:
                yield Dependence(
                    one.op, other.op, len(self._band), self._formula(one, other, equal)
                )

    def _formula(self, one: Touch, other: Touch, equal: Sequence[tuple[Affine, Affine]]) -> str:
        """What cannot be said is left out, which only adds dependences."""
        names: dict[tuple[Value, int], str] = {}

        def text(expression: Affine, side: int) -> str:
            def name(value: Value) -> str:
                return names.setdefault((value, side * (value in self._varying)), f"x{len(names)}")

            return expression.text(name, is_isl=True)

        ivs = [Affine.of(loop.iv) for loop in self._band]
        parts = [f"d{level} = {text(iv, 1)} - {text(iv, 0)}" for level, iv in enumerate(ivs)]
        for left, right in equal:
            if _is_plain(left) and _is_plain(right):
                parts.append(f"{text(left - right.constant, 0)} = {text(Affine(right.terms), 1)}")
        for side, touch in enumerate((one, other)):
            for expression, is_equality in touch.facts:
                if _is_plain(expression):
                    parts.append(f"{text(expression, side)} {'=' if is_equality else '>='} 0")
        return f"exists ({', '.join(names.values())} : {' and '.join(parts)})"


def _meeting(one: Op, other: Op) -> list[tuple[Affine, Affine]] | None:
    """The subscripts that are equal when the two conflict. None if they never do."""
    kinds = {one.kind, other.kind}
    if Kind.UNKNOWN in kinds or kinds == {Kind.STREAM}:
        return []
    if Kind.STREAM in kinds or kinds == {Kind.LOAD} or not may_overlap(one.memref, other.memref):
        return None
    if not kinds.issubset(ACCESSES) or not are_numbered_alike(one.memref, other.memref):
        return []
    pairs = list(zip(one.expressions, other.expressions, strict=True))
    for left, right in pairs:  # This settles most pairs of an unrolled body.
        stride = math.gcd(*(factor for _, factor in (*left.terms, *right.terms)))
        gap = left.constant - right.constant
        if gap % stride if stride else gap:
            return None
    return pairs


def _touches(block: Block, facts: tuple[Constraint, ...]) -> Iterator[Touch]:
    for op in block.ops:
        if op.kind in (*ACCESSES, Kind.DEALLOCATE, Kind.STREAM, Kind.UNKNOWN):
            yield Touch(op, facts)
        for side, inner in enumerate(op.blocks):
            known = _bounds(op) if op.kind is Kind.LOOP else op.constraints
            if side and op.kind is Kind.BRANCH:
                is_one_bound = len(known) == 1 and not known[0].is_equality
                known = [Constraint(known[0].expression * -1 - 1)] if is_one_bound else []
            yield from _touches(inner, (*facts, *known))


def _bounds(loop: Op) -> list[Constraint]:
    iv = Affine.of(loop.iv)
    return [
        Constraint(e) for e in (*(iv - b for b in loop.lower), *(b - iv - 1 for b in loop.upper))
    ]


def _is_plain(expression: Affine) -> bool:
    return all(each.divisor for each in expression.compounds())


def _sign(vector: Sequence[str], relation: str) -> str:
    """That its first entry that is not zero has this relation to zero."""
    cases = (
        " and ".join([*(f"{each} = 0" for each in vector[:level]), f"{entry} {relation} 0"])
        for level, entry in enumerate(vector)
    )
    return " or ".join(f"({case})" for case in cases)


@lru_cache(maxsize=1 << 14)
def _has_solution(text: str) -> bool:
    import islpy

    context = _context()
    context.reset_operations()
    try:
        return not islpy.Set(text, context=context).is_empty()
    except islpy.Error:
        return True


@cache
def _context() -> Any:
    import islpy

    context = islpy.Context()
    context.set_max_operations(MAX_ISL_OPERATIONS)
    return context
