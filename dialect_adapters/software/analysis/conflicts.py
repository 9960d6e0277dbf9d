"""Finds the pairs of places that may be one element, without trying every pair."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.effects import Place
from dialect_adapters.software.analysis.linear import Fact, Linear
from dialect_adapters.software.analysis.structure import Body


class Question(NamedTuple):
    """Can the subscripts of two places be equal? Pairs that lie equally far apart share one."""

    first: tuple[Linear, ...]
    second: tuple[Linear, ...]
    first_conditions: tuple[Fact, ...]
    second_conditions: tuple[Fact, ...]

    @classmethod
    def about(cls, first: Place, second: Place) -> "Question":
        pairs = list(zip(first.subscripts, second.subscripts, strict=False))
        if first.view != second.view:
            pairs = []
        return cls(
            tuple(one.shifted(-other.constant) for one, other in pairs),
            tuple(Linear(other.terms) for _, other in pairs),
            first.conditions,
            second.conditions,
        )


class Conflicts:
    """Compares places in one run of `body`, and if it is pipelined across iterations too."""

    def __init__(self, body: Body, domains: Domains, *, pipelined: bool) -> None:
        self._domains = domains
        self._depth = body.depth
        self._facts = domains.facts(body)
        self._loop = domains.iterations(body.parent) if body.parent and pipelined else None
        self._together: dict[Question, bool] = {}
        self._distance: dict[Question, int | None] = {}

    def together(self, question: Question) -> bool:
        """Whether the places may be one element in the same iteration."""
        if question not in self._together:
            first, second, *conditions = question
            gaps = [one.plus(other, -1) for one, other in zip(first, second, strict=True)]
            facts = [Fact("{0} = 0", (gap,)) for gap in gaps if gap != Linear()]
            facts += (*conditions[0], *conditions[1])
            apart = any(gap.constant and not gap.terms for gap in gaps)
            self._together[question] = not apart and (
                not facts or self._domains.polyhedra.may_hold([*self._facts, *facts])
            )
        return self._together[question]

    def distance(self, question: Question) -> int | None:
        """After how few iterations the second place may be the element that the first was."""
        if self._loop is None:
            return None
        if question not in self._distance:
            first, second, first_conditions, second_conditions = question
            counter, variable = self._loop.counter, self._loop.variable
            distance = self._later(counter).plus(counter, -1)
            facts = [
                *self._facts,
                *first_conditions,
                *(
                    Fact(formula, tuple(map(self._later, parts)))
                    for formula, parts in (*self._facts, *second_conditions)
                ),
                *(
                    Fact("{0} = {1}", (a, self._later(b)))
                    for a, b in zip(first, second, strict=True)
                ),
                # This holds for every step, even one that is not a constant.
                Fact("1 <= {0} <= {1} - {2}", (distance, self._later(variable), variable))
                if self._loop.ascends
                else Fact("1 <= {0}", (distance,)),
            ]
            self._distance[question] = self._domains.polyhedra.least(distance, facts, otherwise=1)
        return self._distance[question]

    def candidates(
        self, first: Sequence[Place], second: Sequence[Place]
    ) -> Iterator[tuple[Place, Place]]:
        """The pairs that pass the GCD test and the range test.

        The places of each list differ only in their conditions and in constant offsets.
        """
        question = Question.about(first[0], second[0])
        if not question.first:
            yield from ((one, other) for one in first for other in second)
            return
        # Two places meet if offset(other) − offset(one) equals this gap on each axis.
        gaps = [
            Linear(one.terms).plus(self._later(other), -1)
            for one, other in zip(question.first, question.second, strict=True)
        ]
        moduli = [math.gcd(*(factor for _, factor in gap.terms)) for gap in gaps]
        axis = max(
            range(len(gaps)),
            key=lambda i: len({p.subscripts[i].constant for p in second}) if moduli[i] else 0,
        )
        low, high = self._domains.algebra.range(gaps[axis])

        def offset(place: Place) -> int:
            return place.subscripts[axis].constant

        buckets = defaultdict(list)
        for other in sorted(second, key=offset):
            buckets[_residues(other, moduli)].append(other)
        for one in first:
            bucket = buckets.get(_residues(one, moduli), [])
            begin = bisect_left(bucket, offset(one) + low, key=offset)
            end = bisect_right(bucket, offset(one) + high, key=offset)
            yield from ((one, other) for other in bucket[begin:end])

    def _later(self, value: Linear) -> Linear:
        if self._loop is None:
            return value
        return self._domains.algebra.in_later_iteration(value, self._depth)


def _residues(place: Place, moduli: Sequence[int]) -> tuple[int, ...]:
    pairs = zip(place.subscripts, moduli, strict=False)
    return tuple(at.constant % modulus if modulus else at.constant for at, modulus in pairs)
