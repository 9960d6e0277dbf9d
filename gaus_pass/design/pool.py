"""Divides a pool of units among kernels, so that the worst slowdown is least."""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from gaus_pass.solver.budget import Budget

# A count for each kind of unit, in the pool's order. It is 0 where the kernel needs none.
Counts = tuple[int, ...]
Division = tuple[Counts, ...]
Slowdown = Fraction | float  # infinite where there is no schedule
# The cycles of a kernel, by its index, with so many of each unit. None if it has no schedule.
Measure = Callable[[int, dict[str, int]], int | None]

_MEASURES_PER_KERNEL = 200
_MOST_DIVISIONS = 20_000


class Share(NamedTuple):
    """A kernel's units, and its cycles with them, with the whole pool, and with an even split."""

    units: dict[str, int]
    cycles: int | None
    whole_cycles: int
    even_cycles: int | None


class _OutOfBudgetError(Exception):
    pass


def divide(
    pool: Mapping[str, int], needs: Sequence[Collection[str]], measure: Measure, budget: Budget
) -> list[Share]:
    """Each kernel must have a schedule with the whole pool, which must hold a unit for each.

    The result is optimal if more units never cost cycles, and unless the budget ends the search.
    Where no division was found that schedules all kernels, some share has no `cycles`.
    """
    search = _DivisionSearch(pool, needs, measure, budget)
    with suppress(_OutOfBudgetError):
        search.lower_the_worst()
        search.hand_out_the_rest()
    return search.shares()


class _DivisionSearch:
    """Starts from the even split. `_best` only ever gets fairer."""

    def __init__(
        self,
        pool: Mapping[str, int],
        needs: Sequence[Collection[str]],
        measure: Measure,
        budget: Budget,
    ) -> None:
        self._pool, self._measure, self._budget = pool, measure, budget
        self._measures_left = budget.steps(_MEASURES_PER_KERNEL * len(needs))
        self._whole = tuple(tuple(pool[name] * (name in need) for name in pool) for need in needs)
        columns = [_even_split(pool[name], [name in need for need in needs]) for name in pool]
        self._best = self._even = tuple(zip(*columns, strict=True))
        self._known: dict[tuple[int, Counts], int | None] = {}
        for key in dict.fromkeys((*enumerate(self._whole), *enumerate(self._even))):
            self._known[key] = measure(key[0], self._named(key[1]))

    def shares(self) -> list[Share]:
        known, divisions = self._known, zip(self._best, self._whole, self._even, strict=True)
        return [
            Share(
                self._named(own), known[kernel, own], known[kernel, whole] or 1, known[kernel, even]
            )
            for kernel, (own, whole, even) in enumerate(divisions)
        ]

    def lower_the_worst(self) -> None:
        """Bisects the slowdown. Asking for any gain at all, in between, tells when to stop."""
        out_of_reach: Slowdown = Fraction(1)
        while fairer := self._within(self._worst(), strictly=True):
            self._best = fairer
            middle = (out_of_reach + self._worst()) / 2
            if fairer := self._within(middle, strictly=True):
                self._best = fairer
            else:
                out_of_reach = middle

    def hand_out_the_rest(self) -> None:
        """Takes back what nobody needs, and gives it to the slowest kernel that it speeds up."""
        if self._worst() == math.inf:
            return
        self._best = self._within(self._worst(), strictly=False) or self._best
        hopeful = list(range(len(self._best)))
        while hopeful:
            kernel = max(hopeful, key=lambda each: self._slowdown(each, self._best[each]))
            own = self._best[kernel]
            faster = partial(self._is_within, self._slowdown(kernel, own), True, kernel)
            spare = self._spare(self._best)
            counts = tuple(count and count + more for count, more in zip(own, spare, strict=True))
            if not faster(counts):
                hopeful.remove(kernel)
                continue
            for unit, least in enumerate(own):
                counts = _replaced(counts, unit, _fewest(counts, unit, least, faster))
            self._best = (*self._best[:kernel], counts, *self._best[kernel + 1 :])

    def _within(self, limit: Slowdown, *, strictly: bool) -> Division | None:
        """A division with no slowdown past `limit`. With one kind of unit, the first is it."""
        fits = partial(self._is_within, limit, strictly)
        if not all(fits(kernel, whole) for kernel, whole in enumerate(self._whole)):
            return None
        first = tuple(
            tuple(_fewest(whole, unit, 1, partial(fits, kernel)) for unit in range(len(whole)))
            for kernel, whole in enumerate(self._whole)
        )
        pending, seen = [first] * (min(self._spare(first)) >= 0), {first}
        while pending and len(seen) < _MOST_DIVISIONS:
            division = pending.pop()
            slow = next((k for k, counts in enumerate(division) if not fits(k, counts)), None)
            if slow is None:
                return division
            # Any answer above this division gives that kernel one more of some unit.
            for unit, spare in enumerate(self._spare(division)):
                if spare and (count := division[slow][unit]):
                    more = _replaced(division[slow], unit, count + 1)
                    if (grown := (*division[:slow], more, *division[slow + 1 :])) not in seen:
                        seen.add(grown)
                        pending.append(grown)
        return None

    def _is_within(self, limit: Slowdown, strictly: bool, kernel: int, counts: Counts) -> bool:
        slowdown = self._slowdown(kernel, counts)
        return slowdown < limit or (slowdown == limit and not strictly)

    def _worst(self) -> Slowdown:
        return max(self._slowdown(kernel, counts) for kernel, counts in enumerate(self._best))

    def _slowdown(self, kernel: int, counts: Counts) -> Slowdown:
        if (kernel, counts) not in self._known:
            if self._measures_left == 0 or self._budget.expired():
                raise _OutOfBudgetError
            self._measures_left -= 1
            self._known[kernel, counts] = self._measure(kernel, self._named(counts))
        cycles, whole = self._known[kernel, counts], self._known[kernel, self._whole[kernel]]
        return math.inf if cycles is None else Fraction(cycles, whole or 1)

    def _spare(self, division: Division) -> list[int]:
        columns = zip(self._pool.values(), *division, strict=True)
        return [total - sum(given) for total, *given in columns]

    def _named(self, counts: Counts) -> dict[str, int]:
        return {name: count for name, count in zip(self._pool, counts, strict=True) if count}


def _even_split(total: int, in_need: list[bool]) -> list[int]:
    """The count of one kind of unit for each kernel. The first ones get the remainder."""
    each, remainder = divmod(total, max(sum(in_need), 1))
    ranked = zip(in_need, accumulate(in_need), strict=True)
    return [each + (rank <= remainder) if needs else 0 for needs, rank in ranked]


def _fewest(counts: Counts, unit: int, least: int, suffices: Callable[[Counts], bool]) -> int:
    """The least count of `unit`, from `least` on, with which `counts` still suffices."""
    candidates = range(least, counts[unit])
    first = bisect_left(candidates, True, key=lambda n: suffices(_replaced(counts, unit, n)))
    return min(least + first, counts[unit])


def _replaced(counts: Counts, unit: int, count: int) -> Counts:
    return (*counts[:unit], count, *counts[unit + 1 :])
