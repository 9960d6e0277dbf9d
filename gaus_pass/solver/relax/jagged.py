"""Lays a `System` out so that the CPU's step is mostly vector loops, and scatters nothing.

Variables are taken in blocks that fit the first cache, and are sorted there by in-degree. A block's
k-th incoming edges then form a diagonal, whose targets are the block's first variables in order
(jagged diagonal storage; Saad, 1989). Outgoing edges have diagonals of their own.
"""

from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.graph import group_by, owners, ranks
from gaus_pass.model.problem import Ints
from gaus_pass.solver.relax.system import Indices, System

BLOCK = 2048


class Diagonals(NamedTuple):
    """Block b has the diagonals of_block[b] ≤ d < of_block[b + 1]; d begins at item first[d]."""

    of_block: Ints
    first: Ints


class Layout(NamedTuple):
    incoming: Diagonals  # of the edges, as the system now has them
    outgoing: Diagonals  # of `outgoing_edge`
    outgoing_edge: Indices
    outgoing_place: Indices  # each variable's place in the outgoing diagonals of its block
    first_event: Ints  # of each block


def lay_out(system: System) -> tuple[System, Layout, Ints, Ints]:
    """The renumbered system, its layout, and the former index of each variable and each edge."""
    count = len(system.width)
    variables, edges, incoming = _diagonals(system.target, count)
    new = ranks(variables).astype(np.uint32)
    source, event_variable = new[system.source[edges]], new[system.event_variable]
    by_degree, outgoing_edge, outgoing = _diagonals(source, count)
    first_event, events = group_by(event_variable, count)
    renumbered = system._replace(
        width=system.width[variables],
        slope=system.slope[variables],
        inverse_degree=system.inverse_degree[variables],
        source=source,
        target=source[:0],  # The diagonals imply it.
        lag=system.lag[edges],
        event_variable=event_variable[events],
        event_offset=system.event_offset[events],
        event_profile=system.event_profile[events],
        event_weight=system.event_weight[events],
    )
    layout = Layout(
        incoming,
        outgoing,
        outgoing_edge.astype(np.uint32),
        (ranks(by_degree) % BLOCK).astype(np.uint32),
        np.append(first_event[:-1:BLOCK], first_event[-1]),
    )
    return renumbered, layout, variables, edges


def _diagonals(owner: Indices, count: int) -> tuple[Ints, Ints, Diagonals]:
    """The variables by falling degree within their blocks, and the items in diagonals."""
    first, items = group_by(owner, count)
    degree = np.diff(first)
    variables = np.lexsort((-degree, np.arange(count) // BLOCK))
    of_block = np.append(0, degree[variables[::BLOCK]].cumsum())
    variable = owners(first)
    diagonal = of_block[variable // BLOCK] + np.arange(len(items)) - first[variable]
    begin = np.append(0, np.bincount(diagonal, minlength=of_block[-1]).cumsum())
    ordered = np.empty_like(items)
    ordered[begin[diagonal] + ranks(variables)[variable] % BLOCK] = items
    return variables, ordered, Diagonals(of_block, begin)
