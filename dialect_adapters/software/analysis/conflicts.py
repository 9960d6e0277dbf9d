"""Finds the pairs of places that may be one element, without trying every pair."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.effects import Place
from dialect_adapters.software.analysis.forms import MAX_ATOMS
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.polyhedra import Fact, atoms_of
from dialect_adapters.software.analysis.ranges import span
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.program import Block, Op


class SubscriptPair(NamedTuple):
    """Two subscripts of one dimension, each taken modulo its modulus unless that is 0."""

    first: Affine
    second: Affine
    moduli: tuple[int, int]

    def equality(self, second: Affine) -> Fact:
        """The fact that the first subscript equals `second`, a version of the other."""
        one, other = self.moduli
        if one == other:
            gap = self.first - second
            return Fact(f"{{0}} mod {one} = 0" if one else "{0} = 0", (gap,))
        sides = (f"{{{i}}} mod {m}" if m else f"{{{i}}}" for i, m in enumerate(self.moduli))
        return Fact(" = ".join(sides), (self.first, second))


class Question(NamedTuple):
    """Can the subscripts of two places be equal? Pairs that lie equally far apart share one."""

    axes: tuple[SubscriptPair, ...]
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
                one, other = Affine(one.terms, gap % own if own else gap), Affine(other.terms)
            axes.append(SubscriptPair(one, other, (own, others)))
        kept = tuple(axes) if is_one_view else ()
        return cls(kept, first.conditions, second.conditions, is_one_view)

    def is_refuted(self) -> bool:
        """Whether the GCD test shows that the subscripts differ, whatever their atoms are."""
        for first, second, moduli in self.axes:
            stride = math.gcd(*moduli, *(factor for _, factor in (*first.terms, *second.terms)))
            gap = first.constant - second.constant
            if gap % stride if stride else gap:
                return True
        return False

    def meeting(self, later: Callable[[Affine], Affine]) -> list[Fact]:
        """What holds if they meet, where `later` gives an expression as the second place has it."""
        return [
            *self.first_conditions,
            *(fact.mapped(later) for fact in self.second_conditions),
            *(axis.equality(later(axis.second)) for axis in self.axes),
        ]


class Conflicts:
    """Compares places in one run of `body`, and across the iterations of `nest` if there is one.

    `promises` has the least distance that the user promises for a loop, where infinity means that
    its iterations are independent. `refuted` collects those that a dependence contradicts.
    """

    def __init__(
        self,
        body: Block,
        domains: Domains,
        nest: Nest | None = None,
        promises: Mapping[Op, float] | None = None,
        *,
        is_called_again: bool = False,
    ) -> None:
        """`is_called_again` means that `body` is that of a pipelined function."""
        self._is_called_again = is_called_again
        self._domains, self._nest, self._promises = domains, nest, promises or {}
        self._facts = domains.facts(body)
        self._together: dict[Question, bool] = {}
        self._distance: dict[tuple[Question, bool], int | None] = {}
        self.refuted: dict[Op, int] = {}

    def is_private(self, memory: Memory) -> bool:
        """Whether each iteration of the nest allocates it anew."""
        op = memory.allocation
        return op is not None and self._nest is not None and op.home.depth >= self._nest.depth

    def together(self, question: Question) -> bool:
        """Whether the places may be one element in the same iteration."""
        if question not in self._together:
            equal = [axis.equality(axis.second) for axis in question.axes]
            facts = [fact for fact in equal if fact.parts != (Affine(),)]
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
            found: list[int | None] = []
            for level in reversed(range(len(nest.loops))):
                # No distance is less than 1, but a promise must still be checked.
                if 1 not in found or self._promises.get(nest.loops[level]):
                    found.append(self._carried(question, nest, level, trusting))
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
        depth = self._nest.depth if self._nest else None
        # Two places meet if offset(other) − offset(one) equals this gap on each axis.
        gaps = [
            Affine(one.terms) - (self._domains.later(other, depth) if depth else other)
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
        low, high = (-math.inf, math.inf) if any(axes[axis].moduli) else span(gaps[axis])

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
        domains, polyhedra = self._domains, self._domains.polyhedra

        def later(value: Affine) -> Affine:
            return domains.later(value, nest.depth + level)

        loop, meeting = nest.iterations[level], question.meeting(later)
        trips = later(loop.counter) - loop.counter
        # Most often a subscript is the loop's variable, and isl need not be asked.
        zeros = (parts[0] for formula, parts in meeting if formula == "{0} = 0")
        if any(each.terms and each == trips * each.terms[-1][1] for each in zeros):
            return None
        facts = [
            *self._facts,
            *(fact.mapped(later) for fact in self._facts),
            *meeting,
            # This holds for every step, even one that is not a constant.
            Fact("1 <= {0} <= {1} - {2}", (trips, later(loop.variable), loop.variable))
            if loop.ascends
            else Fact("1 <= {0}", (trips,)),
        ]
        if trusting and (promised := self._promises.get(nest.loops[level])):
            if question.is_one_view and not domains.data_in(meeting):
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
            gap = later(nest.position) - nest.position
            return polyhedra.least(gap, facts, otherwise=1)
        if len(atoms_of(facts)) > MAX_ATOMS:
            return 1  # isl would take minutes over rows of unequal length.
        if not polyhedra.may_hold(facts):
            return None
        return nest.least_distance(level, [later(e.counter) for e in nest.iterations], facts)


def _residues(place: Place, moduli: Sequence[int]) -> tuple[int, ...]:
    pairs = zip(place.subscripts, moduli, strict=False)
    return tuple(at.constant % modulus if modulus else at.constant for (at, _), modulus in pairs)
