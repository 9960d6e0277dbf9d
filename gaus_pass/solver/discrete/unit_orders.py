"""Turns resource limits into dependences, by keeping the order of the operations on each unit."""

import heapq
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import make_graph
from gaus_pass.analysis.timing_bounds import limited
from gaus_pass.model.problem import Ints

Edges = tuple[Ints, Ints, Ints]


def with_unit_orders(windows: Windows, start: Ints, leaving: Collection[int] = ()) -> Windows:
    """Windows that hold the legal schedule `start`, and in which no schedule breaks a limit.

    That is not so for the resources `leaving`, which are left alone.
    """
    problem, parts = windows.problem, [windows.graph.edges()]
    resources = list(problem.resources)
    for index, limit, holders in limited(problem):
        if index not in leaving:
            parts.append(_order(start, holders, problem.occupancy[holders], limit, windows.ii))
            resources[index] = resources[index]._replace(limit=0)
    source, target, lag = map(np.concatenate, zip(*parts, strict=True))
    order = windows.graph.forward.order
    graph = make_graph(source, target, lag, order[np.argsort(start[order], kind="stable")])
    return replace(
        windows,
        problem=replace(problem, resources=tuple(resources)),
        graph=graph,
        earliest=graph.raised(windows.earliest),
        latest=graph.lowered(windows.latest),
    )


def _order(start: Ints, holders: Ints, occupancy: Ints, limit: int, ii: int | None) -> Edges:
    is_uniform = bool((occupancy == occupancy[0]).all())
    if ii is None and not is_uniform:
        return _by_unit(start, holders, occupancy, limit)
    if not is_uniform:  # They keep their distances from one another.
        gap, earlier, later = np.diff(start[holders]), holders[:-1], holders[1:]
        return np.append(earlier, later), np.append(later, earlier), np.append(gap, -gap)
    # In the order of their slots, each ends before the one that is `limit` places behind it starts.
    turn, slot = np.divmod(start[holders], ii) if ii else (0 * holders, start[holders])
    by_slot = np.argsort(slot, kind="stable")
    holders, turn = holders[by_slot], turn[by_slot]
    earlier = np.arange(len(holders) if ii else max(len(holders) - limit, 0))
    wraps, later = np.divmod(earlier + limit, len(holders))
    lag = occupancy[0] + (turn[later] - turn[earlier] - np.minimum(wraps, occupancy[0])) * (ii or 0)
    return holders[earlier], holders[later], lag


def _by_unit(start: Ints, holders: Ints, occupancy: Ints, limit: int) -> Edges:
    """Binds each holder to the unit that has been free for longest."""
    busy: list[tuple[int, int, int]] = []
    edges = []
    for index in np.argsort(start[holders], kind="stable").tolist():
        op, cycles = int(holders[index]), int(occupancy[index])
        if len(busy) == limit:
            _, before, held = heapq.heappop(busy)
            edges.append((before, op, held))
        heapq.heappush(busy, (int(start[op]) + cycles, op, cycles))
    source, target, lag = np.array(edges, np.int64).reshape(-1, 3).T
    return source, target, lag
