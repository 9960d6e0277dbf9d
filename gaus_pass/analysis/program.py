"""Every objective in one form, which the relaxation, the polish and the exact solvers share.

    minimize    constant + slope·x + Σ_r cost_r · max_d load_r(d)
    subject to  0 ≤ x ≤ width,  x[u] + lag ≤ x[v],  load_r(d) ≤ limit_r

A row's load is the weight of its spans that cover cycle d, modulo the period. A variable is the
delay of an operation, or of a value's last use, past its earliest cycle, the `origin`. Variable 0
stands for all that cannot move.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.constraints import Frame
from gaus_pass.analysis.graph import Graph, make_graph
from gaus_pass.model.costs import Objective
from gaus_pass.model.errors import ProblemError
from gaus_pass.model.problem import Floats, Ints


class Times(NamedTuple):
    """The cycles x[variable] + offset."""

    variable: Ints
    offset: Ints

    def at(self, x: Ints) -> Ints:
        return x[self.variable] + self.offset

    def take(self, index: Ints) -> "Times":
        return Times(self.variable[index], self.offset[index])


class Row(NamedTuple):
    """Spans [begin, end) with weights. It has a cost or a limit, and the other is 0."""

    begin: Times
    end: Times
    weight: Ints
    cost: int
    limit: int


class Events(NamedTuple):
    """The load of `row` changes by `weight` in cycle x[variable] + offset. Sorted by variable."""

    variable: Ints
    offset: Ints
    row: Ints
    weight: Ints

    def of(self, row: int) -> "Events":
        return Events(*(column[self.row == row] for column in self))


@dataclass(frozen=True, eq=False)
class Program:
    """Variables from `first_use` on are last uses: each is as early as its predecessors allow."""

    frame: Frame
    variable_of: Ints
    first_use: int
    origin: Ints
    width: Ints
    graph: Graph
    constant: int
    slope: Ints
    rows: tuple[Row, ...]
    period: int

    def start(self, x: Ints) -> Ints:
        return self.frame.earliest + x[self.variable_of]

    def point(self, start: Ints) -> Ints:
        """The variables of a schedule that keeps the frame's constraints."""
        x = np.zeros_like(self.width)
        x[self.variable_of] = start - self.frame.earliest
        return self.graph.raised(x)

    def loads(self, x: Ints) -> Ints:
        """load_r(d), for a period that is small enough to tabulate."""
        events, load = self.events, np.zeros((len(self.rows), self.period), np.int64)
        turns, cycle = np.divmod(x[events.variable] + events.offset, self.period)
        np.add.at(load, (events.row, cycle), events.weight)
        np.subtract.at(load[:, 0], events.row, events.weight * turns)
        return load.cumsum(axis=1)

    @cached_property
    def costs(self) -> Ints:
        return np.array([row.cost for row in self.rows], np.int64)

    @cached_property
    def limits(self) -> Ints:
        return np.array([row.limit for row in self.rows], np.int64)

    @cached_property
    def exposure(self) -> Floats:
        """How much a row's load changes, on average, when a variable moves by one cycle."""
        events = self.events
        weight = np.abs(events.weight) * (events.variable > 0)
        return np.bincount(events.row, weight, len(self.rows)) / len(self.width)

    @cached_property
    def events(self) -> Events:
        parts = [
            (*times, np.full_like(row.weight, index), sign * row.weight)
            for index, row in enumerate(self.rows)
            for times, sign in ((row.begin, 1), (row.end, -1))
        ]
        variable, offset, row, weight = _joined(parts, 4)
        order, first = _sorted_runs(variable, row, offset)
        total = np.add.reduceat(weight[order], first)
        kept = order[first[total != 0]]
        return Events(variable[kept], offset[kept], row[kept], total[total != 0])


def make_program(frame: Frame, objective: Objective, resource_weight: int) -> Program:
    problem = frame.problem
    order = frame.graph.forward.order
    movable = order[(frame.latest > frame.earliest)[order]]
    variable_of = np.zeros(len(problem), np.int64)
    variable_of[movable] = np.arange(1, len(movable) + 1)
    starts = Times(variable_of, frame.earliest)
    width = np.concatenate(([0], (frame.latest - frame.earliest)[movable]))
    origin = np.concatenate(([0], frame.earliest[movable]))
    first_use = len(width)
    source, target, lag = frame.graph.edges()
    edges = [
        (
            variable_of[source],
            variable_of[target],
            lag + frame.earliest[source] - frame.earliest[target],
        )
    ]

    producer, user, distance, _ = problem.dependences.values()
    uses = Times(variable_of[user], frame.earliest[user] + distance * (frame.ii or 0))
    rows = _resource_rows(frame, starts, resource_weight if objective == "resources" else 0)
    summed = Row(starts.take(producer[:0]), uses.take(user[:0]), user[:0], 0, 0)
    if objective == "resources":
        summed = Row(starts.take(producer), uses, np.ones_like(user), 0, 0)
    elif objective != "latency":
        stored = np.flatnonzero(problem.bits[producer])
        values, last, use_width, use_edges = _last_uses(producer[stored], uses.take(stored), width)
        width = np.concatenate((width, use_width))
        origin = np.concatenate((origin, last.offset[last.variable >= first_use]))
        edges.append(use_edges)
        born = frame.earliest[values] + np.maximum(problem.latency[values] - 1, 0)
        lifetimes = Row(Times(variable_of[values], born), last, problem.bits[values], 1, 0)
        if objective == "registers" or frame.ii == 1:
            summed = lifetimes
        elif len(values):
            rows.append(lifetimes)

    slope = np.zeros_like(width)
    np.add.at(slope, summed.end.variable, summed.weight)
    np.subtract.at(slope, summed.begin.variable, summed.weight)
    for row in (summed, *rows):
        if (
            max(row.cost, 1) * row.weight.astype(float) @ (row.end.at(width) - row.begin.offset)
            > 2**62
        ):
            raise ProblemError(f"the {objective} cost may not fit in 64 bits")
    return Program(
        frame=frame,
        variable_of=variable_of,
        first_use=first_use,
        origin=origin,
        width=width,
        graph=_binding_graph(edges, width),
        constant=int(summed.weight @ (summed.end.offset - summed.begin.offset)),
        slope=slope * (width > 0),
        rows=tuple(rows),
        period=max((frame.ii or 1 + int(row.end.at(width).max()) for row in rows), default=1),
    )


def _resource_rows(frame: Frame, starts: Times, resource_weight: int) -> list[Row]:
    rows = []
    for index, resource in enumerate(frame.problem.resources):
        holders = frame.problem.holders(index)
        begin, occupancy = starts.take(holders), frame.problem.occupancy[holders]
        spans = (begin, Times(begin.variable, begin.offset + occupancy), np.ones_like(holders))
        most = len(holders) if frame.ii is None else (-(-occupancy // frame.ii)).sum()
        if 0 < resource.limit < most and frame.ii != 1:
            rows.append(Row(*spans, cost=0, limit=resource.limit))
        if resource.cost * resource_weight and len(holders):
            rows.append(Row(*spans, cost=resource.cost * resource_weight, limit=0))
    return rows


def _last_uses(
    producer: Ints, uses: Times, width: Ints
) -> tuple[Ints, Times, Ints, tuple[Ints, Ints, Ints]]:
    """The values, their last uses, and the widths and edges of the variables that these need.

    A value needs a variable only if more than one of its uses can be the last.
    """
    order = np.lexsort((-width[uses.variable], -uses.offset, producer))
    producer, uses = producer[order], uses.take(order)
    values, leader, value = np.unique(producer, return_index=True, return_inverse=True)
    last = uses.take(leader)
    excess = uses.at(width) - last.offset[value]
    rival = (excess > 0) & (uses.variable != last.variable[value])
    contested = np.unique(value[rival])
    last.variable[contested] = len(width) + np.arange(len(contested))
    rival[leader[contested]] = True
    use_width = np.zeros(len(values), np.int64)
    np.maximum.at(use_width, value, excess)
    lag = uses.offset - last.offset[value]
    edges = (uses.variable[rival], last.variable[value[rival]], lag[rival])
    return values, last, use_width[contested], edges


def _binding_graph(edges: Sequence[tuple[Ints, ...]], width: Ints) -> Graph:
    """Drops the edges that the windows imply, and all but the longest of parallel ones."""
    source, target, lag = _joined(edges, 3)
    binds = (width[source] + lag > 0) & (source != target)
    source, target, lag = source[binds], target[binds], lag[binds]
    order, first = _sorted_runs(source * len(width) + target)
    longest = np.maximum.reduceat(lag[order], first)
    return make_graph(source[order[first]], target[order[first]], longest, np.arange(len(width)))


def _sorted_runs(*keys: Ints) -> tuple[Ints, Ints]:
    """The order that sorts by `keys`, and where in it each run of equal keys begins."""
    order = np.lexsort(keys[::-1])
    changes = [np.diff(key[order], prepend=-1) != 0 for key in keys]
    return order, np.flatnonzero(np.logical_or.reduce(changes))


def _joined(parts: Sequence[tuple[Ints, ...]], columns: int) -> list[Ints]:
    empty = (np.zeros(0, np.int64),) * columns
    return [np.concatenate(column) for column in zip(empty, *parts, strict=True)]
