"""Lower bounds on II and length from resource limits."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from gaus_pass.analysis import causes
from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import longest_paths
from gaus_pass.model.problem import NO_DEADLINE, Ints, Problem

_MOST_THRESHOLDS = 64
_MOST_ANCHORS = 8
_CELLS_AT_ONCE = 2**15
_FAR = NO_DEADLINE // 2
_NEVER = -2 * NO_DEADLINE


def limited(problem: Problem) -> Iterator[tuple[int, int, Ints]]:
    """Index, limit and holders of each resource that has a limit, and holders."""
    for index, resource in enumerate(problem.resources):
        if resource.limit and len(holders := problem.holders(index)):
            yield index, resource.limit, holders


def res_mii(problem: Problem) -> int:
    """ResMII: the maximum over the resources of ⌈Σ occupancy / limit⌉."""
    needs = (-(-problem.occupancy[ops].sum() // limit) for _, limit, ops in limited(problem))
    return int(max(needs, default=1))


def busiest_cycles(problem: Problem) -> float:
    """The same, before it is rounded up."""
    needs = (problem.occupancy[ops].sum() / limit for _, limit, ops in limited(problem))
    return float(max(needs, default=0))


def least_length(windows: Windows) -> int:
    """The critical path, raised where the holders of a resource must queue."""
    problem = windows.problem
    tail = -windows.graph.lowered(-problem.latency)
    bound = windows.length(windows.earliest)
    for _, limit, holders in limited(problem):
        bound = max(bound, _queue(problem, holders, limit, windows.earliest, tail)[0])
    return bound


def check_capacity(windows: Windows) -> None:
    """Raises `InfeasibleError` if some holders of a resource outnumber the slots left to them."""
    problem = windows.problem
    relative = cache(lambda: list(_relative_windows(windows)))
    for index, limit, holders in limited(problem):
        demand = int(problem.occupancy[holders].sum())
        if windows.ii is not None and demand > limit * windows.ii:
            raise causes.overused(problem, index, demand, holders.tolist())
        others = relative() if len(holders) > 1 else []
        for earliest, latest in ((windows.earliest, windows.latest), *others):
            overrun, queued = _queue(problem, holders, limit, earliest, -latest)
            if overrun > 0:
                raise causes.crowded(problem, index, queued.tolist(), earliest, latest)


def _relative_windows(windows: Windows) -> Iterator[tuple[Ints, Ints]]:
    """The windows relative to each of some operations that recurrences return to."""
    source, target, lag = windows.graph.edges()
    closing = np.flatnonzero(lag < 0)
    slack = windows.earliest[target[closing]] - windows.earliest[source[closing]] - lag[closing]
    anchors = dict.fromkeys(target[closing[np.argsort(slack, kind="stable")]].tolist())
    for anchor in list(anchors)[:_MOST_ANCHORS]:
        floor = np.full(len(windows.problem), -_FAR)
        floor[anchor] = 0
        after = longest_paths(windows.graph.forward, floor)[0]
        yield after, -longest_paths(windows.graph.backward, floor)[0]


def _queue(problem: Problem, holders: Ints, limit: int, head: Ints, tail: Ints) -> tuple[int, Ints]:
    """Bounds max(start + tail), given start ≥ head, and names the holders that set the bound.

    Any set of holders needs min head + ⌈Σ occupancy / limit⌉ + min(tail − occupancy).
    """
    rest = tail[holders] - problem.occupancy[holders]
    by_rest = np.argsort(-rest, kind="stable")
    holders, rest = holders[by_rest], rest[by_rest]
    thresholds = np.unique(head[holders])
    thresholds = thresholds[:: -(-len(thresholds) // _MOST_THRESHOLDS), None]
    bound, queued, rows = _NEVER, holders[:0], max(1, _CELLS_AT_ONCE // len(holders))
    for first in range(0, len(thresholds), rows):
        threshold = thresholds[first : first + rows]
        late = head[holders] >= threshold
        turns = -(-(problem.occupancy[holders] * late).cumsum(axis=1) // limit)
        needed = np.where(late, threshold + turns + rest, _NEVER)
        row, last = divmod(int(needed.argmax()), len(holders))
        if needed[row, last] > bound:
            bound, queued = int(needed[row, last]), holders[: last + 1][late[row, : last + 1]]
    return bound, np.sort(queued)
