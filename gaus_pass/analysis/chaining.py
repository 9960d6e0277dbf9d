"""Turns a clock period into dependences that break the combinational paths which exceed it."""

import heapq

import numpy as np

from gaus_pass.analysis.graph import Adjacency, make_graph, ranks
from gaus_pass.model.errors import InfeasibleError, ProblemError
from gaus_pass.model.problem import CLOCK_TOLERANCE, Bools, Floats, Ints, Problem
from gaus_pass.support.jit import kernel

MAX_BREAKS = 30_000_000
_ORIGINS_PER_CALL = 1024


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
    source, target, distance, _ = problem.dependences.values()
    uses = make_graph(source, target, distance, order).forward
    timing = (problem.latency == 0, problem.incoming_delay, problem.outgoing_delay)
    rank, found, count = ranks(order), [], 0
    for first in range(0, len(problem), _ORIGINS_PER_CALL):
        origins = order[first : first + _ORIGINS_PER_CALL]
        found.append(_breaks_from(origins, uses, rank, timing, period))
        count += len(found[-1]) // 3
        if count > MAX_BREAKS:
            raise ProblemError(
                f"over {MAX_BREAKS:,} pairs of operations are too far apart for "
                f"cycle-time={cycle_time:g}; split the region, or shorten the clock period"
            )
    source, target, distance = np.concatenate(found).reshape(-1, 3).T
    return source, target, distance


@kernel
def _breaks_from(
    origins: Ints, uses: Adjacency, rank: Ints, timing: tuple[Bools, Floats, Floats], period: float
) -> Ints:
    """Walks each origin's cone by (distance, rank). Only paths of least distance can be tight."""
    combinational, incoming, outgoing = timing
    count = len(rank)
    reached_from = np.empty(count, np.int64)
    reached_from[:] = -1
    distance = np.empty(count, np.int64)
    arrival = np.empty(count, np.float64)
    breaks = [0][:0]
    for origin in origins:
        if outgoing[origin] == 0:
            continue
        heap = [-1]
        while heap:
            key = heapq.heappop(heap)
            op, carried, settled = origin, 0, outgoing[origin]
            if key >= 0:
                op, carried = uses.order[key % count], key // count
                if carried != distance[op]:
                    continue
                path = arrival[op] + incoming[op]
                # A path that is too long even without its origin is broken further on.
                if period < path <= period + outgoing[origin]:
                    breaks.append(origin)
                    breaks.append(op)
                    breaks.append(carried)
                if not combinational[op]:
                    continue
                settled = path if path <= period else np.inf
            for edge in range(uses.first[op], uses.first[op + 1]):
                user, total = uses.neighbour[edge], carried + uses.lag[edge]
                if reached_from[user] == origin and total >= distance[user]:
                    if total == distance[user]:
                        arrival[user] = max(arrival[user], settled)
                    continue
                reached_from[user], distance[user], arrival[user] = origin, total, settled
                if settled < np.inf:
                    heapq.heappush(heap, total * count + rank[user])
    result = np.empty(len(breaks), np.int64)
    for index, item in enumerate(breaks):
        result[index] = item
    return result
