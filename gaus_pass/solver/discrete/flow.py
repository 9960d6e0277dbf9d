"""Minimizes a linear cost under difference constraints, as the dual of a min-cost flow.

Branch and bound over such flows also keeps resource limits, if few operations break them.
"""

import heapq
from dataclasses import replace
from itertools import count

import numpy as np

from gaus_pass.analysis.graph import longest_paths, make_graph
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Ints

_Edge = tuple[int, int, int]


def minimize_slope(program: IntegerProgram) -> Ints | None:
    """The x of least slope·x, whatever the profiles say. None if the numbers are too large."""
    variables = np.arange(1, len(program.width))
    if not program.slope.any():
        return np.zeros_like(program.width)
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    source, target, lag = program.graph.edges()
    origin = np.zeros_like(variables)
    source = np.concatenate((source, origin, variables))
    target = np.concatenate((target, variables, origin))
    lag = np.concatenate((lag, origin, -program.width[1:]))
    supply = -program.slope
    supply[0] = -supply.sum()

    network = SimpleMinCostFlow()
    ample = np.full_like(lag, np.abs(supply).sum() + 1)
    arcs = network.add_arcs_with_capacity_and_unit_cost(source, target, ample, -lag)
    network.set_nodes_supplies(np.arange(len(supply)), supply)
    if network.solve() != network.OPTIMAL:
        return None
    # Complementary slackness: x is optimal if it keeps every constraint with flow tight.
    tight = network.flows(arcs) > 0
    residual = make_graph(
        np.concatenate((source, target[tight])),
        np.concatenate((target, source[tight])),
        np.concatenate((lag, -lag[tight])),
        np.arange(len(supply)),
    )
    x = residual.raised(np.zeros_like(supply))
    return x - x[0]


def branch_and_bound(program: IntegerProgram, cost: float, nodes: int) -> tuple[Ints | None, float]:
    """A legal x that is cheaper than `cost`, if `nodes` flows find one, and a lower bound.

    Holders that overuse a slot do so wherever they move together. So in any legal schedule one of
    them lies earlier or later against the first, and that is one more difference constraint.
    """
    edges, numbers = np.array(program.graph.edges()), count()
    heap: list[tuple[float, int, tuple[_Edge, ...], Ints | None]] = [(0, next(numbers), (), None)]
    while heap and heap[0][0] < cost and nodes:
        bound, _, added, x = heapq.heappop(heap)
        if x is None:
            nodes -= 1
            source, target, lag = np.hstack((edges, np.array(added, np.int64).reshape(-1, 3).T))
            graph = make_graph(source, target, lag, np.arange(len(program.width)))
            least, _, on_cycle = longest_paths(graph.forward, np.zeros_like(program.width))
            if on_cycle >= 0 or (least > program.width).any():
                continue
            if (x := minimize_slope(replace(program, graph=graph))) is None:
                return None, bound
            bound = program.constant + int(program.slope @ x)
            heapq.heappush(heap, (bound, -next(numbers), added, x))
        elif (crowd := _overusing(program, x)) is None:
            return x, bound
        else:
            for other in crowd[1:]:
                gap = int(x[other] - x[crowd[0]])
                for edge in ((crowd[0], other, gap + 1), (other, crowd[0], 1 - gap)):
                    heapq.heappush(heap, (bound, next(numbers), (*added, edge), None))
    return None, min(heap[0][0], cost) if heap else cost


def _overusing(program: IntegerProgram, x: Ints) -> list[int] | None:
    """The variables of the holders of a slot that has too many."""
    for index, cycle in np.argwhere(program.loads(x) > program.limits[:, None])[:1]:
        begin, end = program.profiles[index][:2]
        holds = (cycle - begin.at(x)) % program.period < end.offset - begin.offset
        return list(dict.fromkeys(begin.variable[holds][: program.limits[index] + 1].tolist()))
    return None
