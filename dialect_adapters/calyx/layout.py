"""Nests scheduled items in sequence and in parallel.

Dynamic control has no way to say "start in cycle 5". Whatever the latencies turn out to be, the
nest keeps every order that is asked for, and runs at once only what is not ordered.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from gaus_pass.mlir.bindings import Operation

MAX_DEPTH = 16


@dataclass(eq=False)
class Item:
    """A control op over the cycles [start, end). Those `ordered` against it never overlap it."""

    op: Operation
    start: int
    end: int
    ordered: set["Item"] = field(default_factory=set)


class Nest(NamedTuple):
    """Parts that run one after the other, or all at once."""

    kind: Literal["seq", "par"]
    parts: Sequence["Item | Nest"]


def in_sequence(items: list[Item], depth: int = 0) -> list[Item | Nest]:
    """`items`, which are sorted by start, as parts that run one after the other."""
    parts: list[Item | Nest] = []
    pending = _phases(items)[::-1]
    while pending:
        phase = pending.pop()
        arms = _arms(phase)
        if len(phase) == 1:
            parts += phase
        elif len(arms) > 1 and (depth < MAX_DEPTH or len(arms) == len(phase)):
            nested = [in_sequence(arm, depth + 1) for arm in arms]
            parts.append(Nest("par", [a[0] if len(a) == 1 else Nest("seq", a) for a in nested]))
        else:
            cut = _cheapest_cut(phase)
            pending += (_phases(phase[:cut]) + _phases(phase[cut:]))[::-1]
    return parts


def _overhangs(items: list[Item]) -> dict[int, int]:
    """For each place between two starts, how long the items before it run past the next start."""
    ends = list(accumulate((item.end for item in items), max))
    return {
        place: ends[place - 1] - items[place].start
        for place in range(1, len(items))
        if items[place - 1].start < items[place].start
    }


def _phases(items: list[Item]) -> list[list[Item]]:
    """Splits `items` wherever none is running."""
    cuts = [place for place, overhang in _overhangs(items).items() if overhang <= 0]
    return [items[a:b] for a, b in pairwise([0, *cuts, len(items)]) if a < b]


def _cheapest_cut(items: list[Item]) -> int:
    overhangs = _overhangs(items)
    return min(overhangs, key=lambda place: (overhangs[place], abs(2 * place - len(items))))


def _arms(items: list[Item]) -> list[list[Item]]:
    """Splits `items` into sets between which there is no order."""
    unseen, arm_of = set(items), {}
    arms: list[list[Item]] = []
    for item in items:
        if item in unseen:
            unseen.remove(item)
            reached = [item]
            for member in reached:
                arm_of[member] = len(arms)
                found = member.ordered & unseen
                unseen -= found
                reached += found
            arms.append([])
        arms[arm_of[item]].append(item)
    return arms
