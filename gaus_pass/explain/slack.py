"""The longest path of logic in each cycle of a schedule."""

from typing import NamedTuple

import numpy as np

from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Schedule
from gaus_pass.model.verify import arrival_times, chained


class CyclePath(NamedTuple):
    """`delay` runs from register to register, and `path` has the operations along it."""

    cycle: int
    delay: float
    slack: float
    path: list[int]


def cycle_paths(
    problem: Problem, schedule: Schedule, clock: float, register_delay: float
) -> list[CyclePath]:
    """One for each cycle with logic. The problem's delays are scaled to leave `register_delay`."""
    arrival, start = arrival_times(problem, schedule), schedule.start
    ends = arrival + problem.incoming_delay
    settled = arrival * (problem.latency == 0) + problem.outgoing_delay
    is_logic = (problem.incoming_delay > 0) | (problem.outgoing_delay > 0)
    source, target = chained(problem, schedule)
    is_last = (settled[source] > 0) & np.isclose(settled[source], arrival[target])
    before = dict(zip(target[is_last].tolist(), source[is_last].tolist(), strict=True))
    by_end = np.argsort(ends, kind="stable").tolist()
    longest = {int(start[op]): op for op in by_end if ends[op] > 0}
    found = []
    for cycle, op in sorted(longest.items()):
        path = [op]
        while path[-1] in before and (len(path) == 1 or not problem.latency[path[-1]]):
            path.append(before[path[-1]])
        delay = register_delay + float(ends[op]) * (clock - register_delay) / clock
        path = [each for each in reversed(path) if is_logic[each]]
        found.append(CyclePath(cycle, round(delay, 6), round(clock - delay, 6), path))
    return found
