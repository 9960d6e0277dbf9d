"""A problem's timing constraints, and the windows that they leave at one II and latency limit."""

from dataclasses import dataclass, replace

import numpy as np

from gaus_pass.analysis import causes
from gaus_pass.analysis.chaining import chain_breaks
from gaus_pass.analysis.graph import (
    Graph,
    group_by,
    longest_paths,
    make_graph,
    topological_order,
    trace,
)
from gaus_pass.model.errors import ProblemError
from gaus_pass.model.problem import Ints, Problem
from gaus_pass.model.schedule import Schedule

# These leave room to count time in 1/256 of a cycle.
MAX_SERIAL_LENGTH = 2**48
_MAX_HORIZON = 2**52


@dataclass(frozen=True, eq=False)
class Windows:
    """The cycles in which each operation may start, at one II, if all must end by `horizon`.

    `earliest` and `latest` are the ASAP and ALAP schedules, which ignore resource limits.
    """

    problem: Problem
    ii: int | None
    horizon: int
    graph: Graph
    earliest: Ints
    latest: Ints

    @property
    def middle(self) -> Ints:
        return (self.earliest + self.latest) // 2

    def within(self, horizon: int) -> "Windows":
        """The same windows with a nearer horizon, which is at least the critical path."""
        ceiling = np.minimum(self.latest, horizon - self.problem.latency)
        return replace(self, horizon=horizon, latest=self.graph.lowered(ceiling))

    def length(self, start: Ints) -> int:
        return int((start + self.problem.latency).max())

    def schedule(self, start: Ints) -> Schedule:
        return Schedule(start, self.ii)


class Constraints:
    """start(source) + delay ≤ start(target) + distance·II: dependences, separations and clock."""

    def __init__(self, problem: Problem, cycle_time: float | None, may_idle: bool = False) -> None:
        """With `may_idle`, the cost may gain by cycles in which nothing happens."""
        self.problem, self._may_idle = problem, may_idle
        self.order = _dependence_order(problem)
        source, target, distance, _ = problem.dependences
        parts = [
            (source, target, problem.latency[source], distance),
            (*problem.separations, np.zeros_like(problem.separations.cycles)),
        ]
        if cycle_time is not None:
            source, target, distance = chain_breaks(problem, self.order, cycle_time)
            parts.append((source, target, problem.latency[source] + 1, distance))
        columns = map(np.concatenate, zip(*parts, strict=True))
        self.source, self.target, self.delay, self.distance = columns
        busy = np.maximum(problem.latency, problem.occupancy)
        np.maximum.at(busy, self.source, self.delay)
        # One operation at a time fits in this many cycles, so no larger II changes anything.
        self.serial_length = int(problem.release.max() + busy.sum())
        if self.serial_length > MAX_SERIAL_LENGTH:
            raise ProblemError(f"the latencies add up to more than {MAX_SERIAL_LENGTH:,} cycles")
        self._by_source = group_by(self.source, len(problem))[1]
        self._by_target = group_by(self.target, len(problem))[1]
        self._shape = make_graph(self.source, self.target, self.delay, self.order)

    def graph(self, ii: int | None) -> Graph:
        lag = self._lags(ii)
        return Graph(
            self._shape.forward._replace(lag=lag[self._by_source]),
            self._shape.backward._replace(lag=lag[self._by_target]),
        )

    def windows(self, ii: int | None, max_latency: int | None) -> Windows:
        """Raises `InfeasibleError`, with the cause, if an operation has no cycle to start in."""
        problem, graph = self.problem, self.graph(ii)
        earliest, parent, on_cycle = longest_paths(graph.forward, problem.release)
        if on_cycle >= 0:
            cycle = trace(parent, on_cycle)
            raise causes.recurrence(problem, cycle, *self._totals(cycle, ii))
        for op in np.flatnonzero(earliest > problem.deadline).tolist():
            raise causes.missed_deadline(problem, trace(parent, op), earliest[op])
        end = earliest + problem.latency
        horizon = self._ample_horizon(ii)
        if max_latency is not None:
            if end.max() > max_latency:
                raise causes.critical_path(problem, trace(parent, int(end.argmax())), end.max())
            horizon = max_latency if self._may_idle else min(horizon, max_latency)
        latest = graph.lowered(np.minimum(problem.deadline, horizon - problem.latency))
        return Windows(problem, ii, horizon, graph, earliest, latest)

    def rec_mii(self, ii: int) -> int:
        """RecMII, or `ii` if that is more: Σ delay ≤ II · Σ distance around each recurrence."""
        while True:
            _, parent, on_cycle = longest_paths(self.graph(ii).forward, self.problem.release)
            if on_cycle < 0:
                return ii
            cycle = trace(parent, on_cycle)
            delay, distance = self._totals(cycle, ii)
            if distance == 0:
                raise causes.recurrence(self.problem, cycle, delay, distance)
            ii = -(-delay // distance)

    def _lags(self, ii: int | None) -> Ints:
        if ii is None:
            return self.delay
        # An edge that reaches this far back never binds, and the product must not overflow.
        return self.delay - np.minimum(self.distance, 2 * _MAX_HORIZON // ii) * ii

    def _totals(self, cycle: list[int], ii: int | None) -> tuple[int, int]:
        """Delay and distance around a cycle, along its tightest edges."""
        following = np.full(len(self.problem), -1)
        following[cycle] = np.roll(cycle, -1)
        edges = np.flatnonzero(following[self.source] == self.target)
        edges = edges[np.argsort(-self._lags(ii)[edges], kind="stable")]
        edges = edges[np.unique(self.source[edges], return_index=True)[1]]
        return int(self.delay[edges].sum()), int(self.distance[edges].sum())

    def _ample_horizon(self, ii: int | None) -> int:
        """Any longer schedule has an idle stretch that can be cut out at no cost."""
        if ii is None:
            return self.serial_length
        carried = int(self.problem.dependences.values().distance.sum())
        return min(self.serial_length + ii * (len(self.problem) + carried), _MAX_HORIZON)


def _dependence_order(problem: Problem) -> Ints:
    source, target, distance, _ = problem.dependences
    source, target = source[distance == 0], target[distance == 0]
    first, edges = group_by(source, len(problem))
    order = topological_order(first, target[edges])
    if len(order) == len(problem):
        return order
    stuck = np.ones(len(problem), bool)
    stuck[order] = False
    parent = np.full(len(problem), -1)
    parent[target[stuck[source]]] = source[stuck[source]]
    op, seen = int(stuck.argmax()), set()
    while op not in seen:
        seen.add(op)
        op = int(parent[op])
    raise causes.zero_distance_cycle(problem, trace(parent, op))
