"""What a schedule costs. Work follows the number of operations, never the number of cycles."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from gaus_pass.model.area import area
from gaus_pass.model.errors import OptionError
from gaus_pass.model.objectives import LATENCY, load_objective
from gaus_pass.model.problem import Ints, Problem
from gaus_pass.model.schedule import Schedule


def length(problem: Problem, schedule: Schedule) -> int:
    """max(start + latency)."""
    return int((schedule.start + problem.latency).max(initial=0))


def cost(problem: Problem, schedule: Schedule, objective: str, resource_weight: int = 100) -> int:
    """The value of `objective` for a legal schedule."""
    terms, total = load_objective(objective), 0
    if terms == LATENCY:
        return length(problem, schedule)
    if terms.storage == "area":
        return sum(area(problem, schedule))
    if terms.expected:
        total += _at_whole_cycles(terms.expected, problem, schedule)
    for index, resource in enumerate(problem.resources if terms.units else ()):
        total += resource_weight * resource.cost * peak_holders(problem, schedule, index)[0]
    if terms.wires:
        source, used = _uses(problem, schedule)
        total += int(terms.wires(problem) @ (used - schedule.start[source]))
    if terms.storage:
        (born, last_used), bits = lifetimes(problem, schedule), terms.bits(problem)
        if terms.storage == "sum":
            total += int(bits @ (last_used - born))
        else:
            total += peak(born, last_used, bits, schedule.ii)[0]
    return total


def lifetimes(problem: Problem, schedule: Schedule) -> tuple[Ints, Ints]:
    """Each result is held across the end of cycle d for born ≤ d < last_used."""
    born = schedule.start + np.maximum(problem.latency - 1, 0)
    last_used = born.copy()
    np.maximum.at(last_used, *_uses(problem, schedule))
    return born, last_used


def peak_holders(problem: Problem, schedule: Schedule, resource: int) -> tuple[int, int]:
    """The most holders that a resource has at once, and a cycle in which it has them."""
    holders = problem.holders(resource)
    begin = schedule.start[holders]
    return peak(begin, begin + problem.occupancy[holders], np.ones_like(begin), schedule.ii)


def peak(begin: Ints, end: Ints, weight: Ints, ii: int | None) -> tuple[int, int]:
    """The heaviest cycle under intervals [begin, end), folded modulo `ii`: (weight, cycle)."""
    cycles, level = profile(begin, end, weight, ii)
    top = int(level.argmax())
    return int(level[top]), int(cycles[top])


def profile(begin: Ints, end: Ints, weight: Ints, ii: int | None) -> tuple[Ints, Ints]:
    """The weight of intervals [begin, end) as a step function: level[i] holds from cycles[i]."""
    base = 0
    if ii is not None:
        # [begin, end) covers slot s exactly ⌊end/II⌋ − ⌊begin/II⌋ + [begin%II ≤ s] − [end%II ≤ s]
        # times.
        base = int(weight @ (end // ii - begin // ii))
        begin, end = begin % ii, end % ii
    times = np.concatenate(([0], begin, end))
    change = np.concatenate(([base], weight, -weight))
    if times.max() <= 4 * len(times):
        cycles, position = np.arange(times.max() + 1), times
    else:
        cycles, position = np.unique(times, return_inverse=True)
    level = np.zeros(len(cycles), np.int64)
    np.add.at(level, position, change)
    return cycles, level.cumsum()


def _at_whole_cycles(expected: Callable[..., Any], problem: Problem, schedule: Schedule) -> int:
    """A cost in torch, at a σ so small that nothing is left to chance."""
    mean = import_module("torch").tensor(schedule.start[None].astype(np.float64))
    value = float(expected(problem, schedule.ii, mean, mean.new_full((1, 1), 1e-9)).sum())
    if not 0 <= value < 2**62:
        raise OptionError(f"an objective's own cost must be from 0 to 2⁶², not {value}")
    return round(value)


def _uses(problem: Problem, schedule: Schedule) -> tuple[Ints, Ints]:
    """For each value dependence, its source and the cycle of the use in the source's iteration."""
    source, target, distance, _ = problem.dependences.values()
    return source, schedule.start[target] + distance * (schedule.ii or 0)
