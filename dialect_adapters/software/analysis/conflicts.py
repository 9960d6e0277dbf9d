"""Finds the pairs of places that may be one element, without trying every pair."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.effects import Place
from dialect_adapters.software.analysis.linear import MAX_UNKNOWNS, Fact, Linear
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.structure import Body, Step


class Axis(NamedTuple):
    """Two subscripts of one dimension, each taken modulo its modulus unless that is 0."""

    first: Linear
    second: Linear
    moduli: tuple[int, int]

    def equality(self, second: Linear) -> Fact:
        """The fact that the first subscript equals `second`, a version of the other."""
        one, other = self.moduli
        if one == other:
            gap = self.first.plus(second, -1)
            return Fact(f"{{0}} mod {one} = 0" if one else "{0} = 0", (gap,))
        sides = (f"{{{i}}} mod {m}" if m else f"{{{i}}}" for i, m in enumerate(self.moduli))
        return Fact(" = ".join(sides), (self.first, second))


class Question(NamedTuple):
    """Can the subscripts of two places be equal? Pairs that lie equally far apart share one."""

    axes: tuple[Axis, ...]
    first_conditions: tuple[Fact, ...]
    second_conditions: tuple[Fact, ...]
    #: Whether both places are elements of one view, so that equal subscripts mean a conflict.
    is_one_view: bool

    @classmethod
    def about(cls, first: Place, second: Place) -> "Question":
        axes = []
        is_one_view = first.view is not None and first.view == second.view
        for (one, own), (other, others) in zip(first.subscripts, second.subscripts, strict=False):
            if own == others:
                gap = one.constant - other.constant
                one, other = Linear(one.terms, gap % own if own else gap), Linear(other.terms)
            axes.append(Axis(one, other, (own, others)))
        kept = tuple(axes) if is_one_view else ()
        return cls(kept, first.conditions, second.conditions, is_one_view)


class Conflicts:
    """Compares places in one run of `body`, and across the iterations of `nest` if there is one.

    `promises` has the least distance that the user promises for a loop, where infinity means that
    its iterations are independent. `refuted` collects those that a dependence contradicts.
    """

    def __init__(
        self,
        body: Body,
        domains: Domains,
        nest: Nest | None = None,
        promises: Mapping[Step, float] | None = None,
        *,
        is_called_again: bool = False,
    ) -> None:
        """`is_called_again` means that `body` is that of a pipelined function."""
        self._is_called_again = is_called_again
        self._domains, self._nest, self._promises = domains, nest, promises or {}
        self._facts = domains.facts(body)
        self._together: dict[Question, bool] = {}
        self._distance: dict[tuple[Question, bool], int | None] = {}
        self.refuted: dict[Step, int] = {}

    def together(self, question: Question) -> bool:
        """Whether the places may be one element in the same iteration."""
        if question not in self._together:
            equal = [axis.equality(axis.second) for axis in question.axes]
            facts = [fact for fact in equal if fact.parts != (Linear(),)]
            apart = any(len(parts) == 1 and not parts[0].terms for _, parts in facts)
            facts += (*question.first_conditions, *question.second_conditions)
            self._together[question] = not apart and (
                not facts or self._domains.polyhedra.may_hold([*self._facts, *facts])
            )
        return self._together[question]

    def distance(self, question: Question, *, trusting: bool = True) -> int | None:
        """After how few iterations the second place may be the element that the first was."""
        if (nest := self._nest) is None:
            constant = (axis for axis in question.axes if not axis.first.terms + axis.second.terms)
            is_apart = any(axis.first != axis.second and not any(axis.moduli) for axis in constant)
            return 1 if self._is_called_again and not is_apart else None
        if (question, trusting) not in self._distance:
            levels = range(len(nest.loops))
            found = [self._carried(question, nest, level, trusting) for level in levels]
            self._distance[question, trusting] = min(filter(None, found), default=None)
        return self._distance[question, trusting]

    def candidates(
        self, first: Sequence[Place], second: Sequence[Place]
    ) -> Iterator[tuple[Place, Place]]:
        """The pairs that pass the GCD test and the range test.

        The places of each list differ only in their conditions and in constant offsets.
        """
        axes = Question.about(first[0], second[0]).axes
        if not axes or self._is_called_again:
            yield from ((one, other) for one in first for other in second)
            return
        algebra, depth = self._domains.algebra, self._nest.depth if self._nest else None
        # Two places meet if offset(other) − offset(one) equals this gap on each axis.
        gaps = [
            Linear(one.terms).plus(algebra.in_later_iteration(other, depth) if depth else other, -1)
            for one, other, _ in axes
        ]
        moduli = [
            math.gcd(*each.moduli, *(factor for _, factor in gap.terms))
            for each, gap in zip(axes, gaps, strict=True)
        ]

        def variety(axis: int) -> int:
            is_useful = moduli[axis] and not any(axes[axis].moduli)
            return len({p.subscripts[axis].value.constant for p in second}) if is_useful else 0

        axis = max(range(len(gaps)), key=variety)
        low, high = (-math.inf, math.inf) if any(axes[axis].moduli) else algebra.range(gaps[axis])

        def offset(place: Place) -> int:
            return place.subscripts[axis].value.constant

        buckets = defaultdict(list)
        for other in sorted(second, key=offset):
            buckets[_residues(other, moduli)].append(other)
        for one in first:
            bucket = buckets.get(_residues(one, moduli), [])
            begin = bisect_left(bucket, offset(one) + low, key=offset)
            end = bisect_right(bucket, offset(one) + high, key=offset)
            yield from ((one, other) for other in bucket[begin:end])

    def _carried(self, question: Question, nest: Nest, level: int, trusting: bool) -> int | None:
        """The least distance between two iterations that first differ in the loop at `level`."""
        algebra, polyhedra = self._domains.algebra, self._domains.polyhedra

        def later(value: Linear) -> Linear:
            return algebra.in_later_iteration(value, nest.depth + level)

        def in_later(facts: Sequence[Fact]) -> list[Fact]:
            return [Fact(formula, tuple(map(later, parts))) for formula, parts in facts]

        loop = nest.iterations[level]
        trips = later(loop.counter).plus(loop.counter, -1)
        meeting = [
            *question.first_conditions,
            *in_later(question.second_conditions),
            *(axis.equality(later(axis.second)) for axis in question.axes),
        ]
        facts = [
            *self._facts,
            *in_later(self._facts),
            *meeting,
            # This holds for every step, even one that is not a constant.
            Fact("1 <= {0} <= {1} - {2}", (trips, later(loop.variable), loop.variable))
            if loop.ascends
            else Fact("1 <= {0}", (trips,)),
        ]
        if trusting and (promised := self._promises.get(nest.loops[level])):
            parts = (part for fact in meeting for part in fact.parts)
            if question.is_one_view and not algebra.data_in(parts):
                least = polyhedra.least(trips, facts, otherwise=0)
                if least and least < promised:
                    self.refuted[nest.loops[level]] = least
            elif math.isinf(promised):
                return None
            else:
                facts.append(Fact(f"{{0}} >= {promised}", (trips,)))
        if level == len(nest.loops) - 1:
            return polyhedra.least(trips, facts, otherwise=1)
        if nest.position is not None:
            gap = later(nest.position).plus(nest.position, -1)
            return polyhedra.least(gap, facts, otherwise=1)
        if len(algebra.support(part for fact in facts for part in fact.parts)) > MAX_UNKNOWNS:
            return 1  # isl would take minutes over rows of unequal length.
        if not polyhedra.may_hold(facts):
            return None
        return nest.space.least_distance([later(each.counter) for each in nest.iterations], facts)


def _residues(place: Place, moduli: Sequence[int]) -> tuple[int, ...]:
    pairs = zip(place.subscripts, moduli, strict=False)
    return tuple(at.constant % modulus if modulus else at.constant for (at, _), modulus in pairs)
