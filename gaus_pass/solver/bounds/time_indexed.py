"""The time-indexed form of a program, in which a priced cost is minimized by a minimum cut.

Node (v, t) is 1 if x[v] ≤ t. Every constraint is then an implication between two nodes, and the
cost and all loads are linear in the nodes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.analysis.graph import ranges
from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Ints


class Implications(NamedTuple):
    """Variable v has the node `node_zero[v]` + t. Each `premise` implies its `conclusion`."""

    node_zero: Ints
    premise: NDArray[np.uint32]
    conclusion: NDArray[np.uint32]


def implications(program: Program, low: Ints, high: Ints) -> Implications:
    """Variable v has the nodes low[v] ≤ t < high[v]. What would reach outside them is weakened."""
    node_zero = np.cumsum(high - low) - high
    source, target, lag = program.graph.edges()
    reach = np.where(high[source] > low[source], np.minimum(high[target], high[source] + lag), 0)
    edge, time = ranges(low[target], reach)
    premise = node_zero[target[edge]] + time
    conclusion = node_zero[source[edge]] + np.maximum(time - lag[edge], low[source[edge]])
    variable, time = ranges(low, high - 1)
    step = node_zero[variable] + time
    return Implications(
        node_zero,
        np.concatenate((premise, step)).astype(np.uint32),
        np.concatenate((conclusion, step + 1)).astype(np.uint32),
    )


def least_closure(
    premise: NDArray[np.uint32], conclusion: NDArray[np.uint32], weight: Ints
) -> int | None:
    """The least weight of a set of nodes that is closed under the implications (Picard, 1976)."""
    from ortools.graph.python.max_flow import SimpleMaxFlow

    gains, losses = np.flatnonzero(weight < 0), np.flatnonzero(weight > 0)
    source, sink, gain = len(weight), len(weight) + 1, -int(weight[gains].sum())
    network = SimpleMaxFlow()
    network.add_arc_with_capacity(source, sink, 0)
    for tail, head, capacity in (
        (premise, conclusion, np.full(len(premise), gain + 1)),
        (np.full_like(gains, source), gains, -weight[gains]),
        (losses, np.full_like(losses, sink), weight[losses]),
    ):
        network.add_arcs_with_capacity(tail.astype(np.int32), head.astype(np.int32), capacity)
    return network.optimal_flow() - gain if network.solve(source, sink) == network.OPTIMAL else None
