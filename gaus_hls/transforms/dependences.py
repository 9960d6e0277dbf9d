"""The distances at which the ops of a band of loops can touch the same thing."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import may_overlap
from dialect_adapters.software.analysis.conflicts import Question
from dialect_adapters.software.analysis.effects import Place, Subscript
from dialect_adapters.software.analysis.polyhedra import Fact, Polyhedra
from dialect_adapters.software.ir.affine import Affine, Constraint
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, defined
from gaus_hls.transforms.accesses import ElementRef, is_access

#: Each row gives one new loop variable in terms of the old ones.
Matrix = Sequence[Sequence[int]]
#: Ops with an effect, each with the place that it touches.
Places = Sequence[tuple[Op, Place]]


class Dependence(NamedTuple):
    """`second` can meet `first` where `facts` hold. `distances` has one for each loop."""

    first: Op
    second: Op
    distances: tuple[Affine, ...]
    facts: tuple[Fact, ...]

    def occurs(self, condition: str) -> bool:
        """False only if isl proves that no distances {0}, {1}, ... meet `condition`."""
        return Polyhedra().may_hold([Fact(condition, self.distances), *self.facts])

    def is_carried_by(self, level: int) -> bool:
        """Whether two iterations can meet that differ in that loop alone."""
        levels = range(len(self.distances))
        return self.occurs(" and ".join(f"{{{n}}} {'!=' if n == level else '='} 0" for n in levels))

    def is_reversed_by(self, matrix: Matrix) -> bool:
        """Whether the loops of `matrix` would run two such ops in the other order."""
        zeros = {parts[0] for formula, parts in self.facts if formula == "{0} = 0"}
        moving = [n for n, each in enumerate(self.distances) if zeros.isdisjoint((each, each * -1))]
        old = [f"{{{level}}} * 1" for level in moving]
        rows = (" + ".join(f"{{{n}}} * {row[n]}" for n in moving if row[n]) for row in matrix)
        if (new := list(filter(None, rows))) == old:
            return False
        cases = (f"({_sign(old, one)}) and ({_sign(new, other)})" for one, other in ("<>", "><"))
        return self.occurs(" or ".join(f"({case})" for case in cases))


class LoopBand:
    """Loops that each lie in the one before. `added` are ops that count as lying in them too."""

    def __init__(self, loops: Sequence[Op], added: Sequence[Op] = ()) -> None:
        self._twins = {
            each: each.like() for each in sorted(defined([loops[0], *added]), key=lambda v: v.order)
        }
        self._facts = tuple(map(_bounds, loops))
        self._distances = tuple(Affine.of(self._twins[each.iv]) - each.iv for each in loops)

    def places(self, ops: Iterable[Op], facts: tuple[Fact, ...] | None = None) -> Places:
        """Those of `ops`, which lie in the innermost loop of the band."""
        facts, found = self._facts if facts is None else facts, list[tuple[Op, Place]]()
        for op in ops:
            if is_access(op):
                element = ElementRef.of(op)
                found.append((op, Place(element.view, tuple(map(Subscript.of, element.at)), facts)))
            elif op.kind in (Kind.DEALLOCATE, Kind.STREAM, Kind.UNKNOWN):
                found.append((op, Place(conditions=facts)))
            for side, inner in enumerate(op.blocks):
                known = [_bounds(op)] if op.kind is Kind.FOR else []
                if op.kind is Kind.IF and op.expressions:
                    known = [Fact.of(op.constraints).negated() if side else Fact.of(op.constraints)]
                found += self.places(inner.ops, (*facts, *known))
        return found

    def among(self, places: Places) -> Iterator[Dependence]:
        """One for each different set of distances."""
        return self._of(_pairs(places), set())

    def between(self, *groups: Places) -> Iterator[Dependence]:
        """From an op of one group to an op of a later one."""
        places = [each for group in groups for each in group]
        number = {op: index for index, group in enumerate(groups) for op, _ in group}
        return self._of((e for e in _pairs(places) if number[e[0][0]] < number[e[1][0]]), None)

    def _of(self, pairs: Iterable[Places], seen: set[Question] | None) -> Iterator[Dependence]:
        for (one, first), (other, second) in pairs:
            question = Question.about(first, second)
            if not (question.is_refuted() or (seen is not None and question in seen)):
                (set() if seen is None else seen).add(question)
                facts = question.meeting(lambda each: each.renamed(self._twins))
                yield Dependence(one, other, self._distances, tuple(facts))


def _pairs(places: Places) -> Iterator[Places]:
    """Those that may conflict, in order. Two of one view do only if the GCD test allows."""
    strides = defaultdict[tuple[object, int], int](int)
    for _, (view, subscripts, _) in places:
        for dim, (at, modulus) in enumerate(subscripts):
            strides[view, dim] = math.gcd(strides[view, dim], modulus, *(n for _, n in at.terms))
    # By what they touch, and then by the residues of their subscripts.
    groups = defaultdict[Hashable, dict[Hashable, list[int]]](dict)
    for position, (op, (view, subscripts, _)) in enumerate(places):
        pairs = ((at.constant, strides[view, dim]) for dim, (at, _) in enumerate(subscripts))
        residues = tuple(number % stride if stride else number for number, stride in pairs)
        key = op.kind, view or (None if op.kind is Kind.UNKNOWN else op.memref)
        groups[key].setdefault(residues if view else (), []).append(position)
    found = set[tuple[int, int]]()
    for ones, others in combinations_with_replacement(groups.values(), 2):
        (one, first), (other, second) = (places[next(iter(e.values()))[0]] for e in (ones, others))
        if _conflict(one, other):
            is_one_view = first.view is not None and first.view is second.view
            keys = zip(ones, ones, strict=True) if is_one_view else product(ones, others)
            for a, b in (pair for i, j in keys for pair in product(ones[i], others.get(j, ()))):
                found.add((min(a, b), max(a, b)))
    return ((places[a], places[b]) for a, b in sorted(found))


def _conflict(one: Op, other: Op) -> bool:
    """Whether their order matters where they meet."""
    kinds = {one.kind, other.kind}
    if Kind.UNKNOWN in kinds or Kind.STREAM in kinds:
        return Kind.UNKNOWN in kinds or len(kinds) == 1
    return kinds != {Kind.LOAD} and may_overlap(one.memref, other.memref)


def _bounds(loop: Op) -> Fact:
    iv = Affine.of(loop.iv)
    gaps = (*(iv - each for each in loop.lower), *(each - iv - 1 for each in loop.upper))
    return Fact.of(list(map(Constraint, gaps)))


def _sign(vector: Sequence[str], relation: str) -> str:
    """That its first entry that is not zero has this relation to zero."""
    cases = (
        " and ".join([*(f"{each} = 0" for each in vector[:level]), f"{entry} {relation} 0"])
        for level, entry in enumerate(vector)
    )
    return " or ".join(f"({case})" for case in cases)
