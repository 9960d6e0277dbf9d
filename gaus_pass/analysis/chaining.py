"""Turns a clock period into dependences that break the combinational paths which exceed it."""

import heapq
from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.graph import Adjacency, make_graph, ranks
from gaus_pass.model.errors import InfeasibleError, ProblemError
from gaus_pass.model.problem import CLOCK_TOLERANCE, Bools, Floats, Ints, Problem
from gaus_pass.support.jit import exact_kernel, helper

MAX_BREAKS = 30_000_000
_ORIGINS_PER_CALL = 4096


class _Leaps(NamedTuple):
    """Where all combinational paths from an operation meet again, so that a walk can leap there.

    Row 0 is the next such operation, or the operation itself. Row 1 is a skew-binary jump pointer
    (Myers, 1983), which makes a leap over n of them take log n steps. `gain` is the longest delay
    to the output of `target`, and `peak` the longest to anything on the way.
    """

    target: Ints
    gain: Floats
    peak: Floats
    depth: Ints


class _Cone(NamedTuple):
    """What the walk from `origin[op]` knows of `op`."""

    origin: Ints
    distance: Ints
    arrival: Floats


def chain_breaks(problem: Problem, order: Ints, cycle_time: float) -> tuple[Ints, Ints, Ints]:
    """Triples (u, v, k), each demanding start(u) + latency(u) + 1 ≤ start(v) + k·II.

    A path is combinational only if every dependence on it is tight, so these are exact.
    """
    period = cycle_time * CLOCK_TOLERANCE
    slowest = np.maximum(problem.incoming_delay, problem.outgoing_delay)
    if slowest.max() > period:
        op, needed = int(slowest.argmax()), float(f"{slowest.max():.7g}")
        raise InfeasibleError(
            f"{problem.label(op)} alone takes {needed:.7g}, longer than cycle-time={cycle_time:g}; "
            f"cycle-time={needed:.7g} fits every operation",
            [op],
            {"cycle_time": needed},
        )
    size, rank = len(problem), ranks(order)
    uses = make_graph(*_without_shortcuts(problem, rank), order).forward
    passes_on = (problem.latency == 0) & (np.diff(uses.first) > 0)
    timing = (passes_on, problem.incoming_delay, problem.outgoing_delay)
    gain, peak = np.zeros((2, 2, size))
    leaps = _Leaps(np.tile(np.arange(size), (2, 1)), gain, peak, np.zeros_like(rank))
    cone = _Cone(np.full(size, -1), np.zeros_like(rank), np.zeros(size))
    found, count = [], 0
    for last in range(size, 0, -_ORIGINS_PER_CALL):
        origins = order[max(last - _ORIGINS_PER_CALL, 0) : last][::-1].copy()
        found.append(_breaks_from(origins, uses, rank, timing, period, leaps, cone))
        count += len(found[-1]) // 3
        if count > MAX_BREAKS:
            raise ProblemError(
                f"over {MAX_BREAKS:,} pairs of operations are too far apart for "
                f"cycle-time={cycle_time:g}; split the region, or shorten the clock period"
            )
    source, target, distance = np.concatenate(found).reshape(-1, 3)[::-1].T
    return source, target, distance


def _without_shortcuts(problem: Problem, rank: Ints) -> tuple[Ints, Ints, Ints]:
    """The values' edges, less u → w where u → v → w is combinational too, and so no shorter."""
    source, target, distance, _ = problem.dependences.values()
    size, direct = len(problem), distance == 0
    through = direct & (problem.latency[source] == 0)
    last = np.full(size, -1)
    np.maximum.at(last, target[through], rank[source[through]])
    edges = (source * size + rank[target])[direct]
    keep = ~direct | (last[target] < 0) | ~np.isin(source * size + last[target], edges)
    return source[keep], target[keep], distance[keep]


@exact_kernel(lambda origins, uses, rank, *_: 4 * len(origins) * min(len(rank), 50))
def _breaks_from(
    origins: Ints,
    uses: Adjacency,
    rank: Ints,
    timing: tuple[Bools, Floats, Floats],
    period: float,
    leaps: _Leaps,
    cone: _Cone,
) -> Ints:
    """Walks each origin's cone by (distance, rank). Only paths of least distance can be tight."""
    passes_on, incoming, outgoing = timing
    count = len(rank)
    breaks = [0][:0]
    for origin in origins:
        heap, open_paths, peak, has_leap = [-1], 0, 0.0, not passes_on[origin]
        while heap and not (has_leap and outgoing[origin] == 0):
            key = heapq.heappop(heap)
            op, carried, settled = origin, 0, outgoing[origin]
            if key >= 0:
                op, carried = uses.order[key % count], key // count
                open_paths -= passes_on[op]
                if carried != cone.distance[op]:
                    continue
                path = cone.arrival[op] + incoming[op]
                # A path that is too long even without its origin is broken further on.
                if period < path <= period + outgoing[origin]:
                    breaks.append(origin)
                    breaks.append(op)
                    breaks.append(carried)
                if not passes_on[op]:
                    continue
                if not has_leap and open_paths == 0 and carried == 0 and peak <= period:
                    _add_leap(leaps, origin, op, path - outgoing[origin], peak - outgoing[origin])
                    has_leap = True
                settled = path if path <= period else np.inf
            end, gain, top = _leap(leaps, op, period - settled)
            peak = max(peak, settled + top)
            first, last = (uses.first[op], uses.first[op + 1]) if end == op else (0, 1)
            for edge in range(first, last):
                user, total, arrival = end, carried, settled + gain - incoming[end]
                if end == op:
                    user, total, arrival = uses.neighbour[edge], carried + uses.lag[edge], settled
                peak = max(peak, arrival + incoming[user])
                if cone.origin[user] == origin and total >= cone.distance[user]:
                    if total == cone.distance[user]:
                        cone.arrival[user] = max(cone.arrival[user], arrival)
                    continue
                cone.origin[user], cone.distance[user], cone.arrival[user] = origin, total, arrival
                if arrival < np.inf:
                    heapq.heappush(heap, total * count + rank[user])
                    open_paths += passes_on[user]
    result = np.empty(len(breaks), np.int64)
    for index, item in enumerate(breaks):
        result[index] = item
    return result


@helper
def _add_leap(leaps: _Leaps, op: int, parent: int, gain: float, peak: float) -> None:
    target, depth = leaps.target, leaps.depth
    depth[op] = depth[parent] + 1
    for row in range(2):
        target[row, op], leaps.gain[row, op], leaps.peak[row, op] = parent, gain, peak
    middle = target[1, parent]
    if depth[parent] - depth[middle] == depth[middle] - depth[target[1, middle]]:
        for step in (parent, middle):
            leaps.peak[1, op] = max(leaps.peak[1, op], leaps.gain[1, op] + leaps.peak[1, step])
            leaps.gain[1, op] += leaps.gain[1, step]
        target[1, op] = target[1, middle]


@helper
def _leap(leaps: _Leaps, op: int, slack: float) -> tuple[int, float, float]:
    """The farthest target with no path longer than `slack` on the way, its gain and its peak."""
    gain, peak = 0.0, 0.0
    while leaps.depth[op] and gain + leaps.peak[0, op] <= slack:
        row = 1 if gain + leaps.peak[1, op] <= slack else 0
        peak = max(peak, gain + leaps.peak[row, op])
        gain += leaps.gain[row, op]
        op = leaps.target[row, op]
    return op, gain, peak
