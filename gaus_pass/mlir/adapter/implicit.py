"""Recovers the times that the IR does not state: those of inputs, sinks and barriers."""

from collections import defaultdict, deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaus_pass.model.problem import Bools, Floats, Ints, Problem
from gaus_pass.model.schedule import Schedule
from gaus_pass.model.verify import chained


def complete_starts(problem: Problem, start: Ints, unstated: Bools, ii: int | None) -> Ints:
    """Raises each unstated start to the earliest cycle that the others allow."""
    source, target, distance, _ = problem.dependences
    separations = problem.separations
    return _least_solution(
        np.where(unstated, np.maximum(start, problem.release), start),
        unstated,
        np.concatenate((source, separations.source)),
        np.concatenate((target, separations.target)),
        np.concatenate((problem.latency[source] - distance * (ii or 0), separations.cycles)),
    )


def complete_times(problem: Problem, schedule: Schedule, times: Floats, unstated: Bools) -> Floats:
    """Raises each unstated time within a cycle to when its operands settle."""
    source, target = chained(problem, schedule)
    # After a register, a path starts anew.
    restarts = unstated[target] & (problem.latency[source] > 0)
    times = times.copy()
    np.maximum.at(times, target[restarts], problem.outgoing_delay[source[restarts]])
    source, target = source[~restarts], target[~restarts]
    return _least_solution(times, unstated, source, target, problem.outgoing_delay[source])


def _least_solution(
    floor: NDArray[Any], free: Bools, source: Ints, target: Ints, gap: NDArray[Any]
) -> NDArray[Any]:
    """The least x ≥ floor with x[target] ≥ x[source] + gap, where only free entries may rise."""
    least = floor.copy()
    from_fixed = free[target] & ~free[source]
    np.maximum.at(least, target[from_fixed], (floor[source] + gap)[from_fixed])
    successors = defaultdict(list)
    for edge in np.flatnonzero(free[target] & free[source]):
        successors[source[edge]].append((target[edge], gap[edge]))
    # Bellman-Ford. On a positive cycle it runs out of rounds, and the verifier then objects.
    pending = deque((node, 0) for node in sorted(successors))
    queued = set(successors)
    while pending:
        node, rounds = pending.popleft()
        queued.remove(node)
        for successor, step in successors[node]:
            if least[node] + step > least[successor]:
                least[successor] = least[node] + step
                if successor in successors and successor not in queued and rounds < len(successors):
                    queued.add(successor)
                    pending.append((successor, rounds + 1))
    return least
