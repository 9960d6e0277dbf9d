"""Minimizes a linear cost under difference constraints, as the dual of a min-cost flow."""

import numpy as np

from gaus_pass.analysis.graph import make_graph
from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Ints


def minimize_slope(program: Program) -> Ints | None:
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
