"""Priority rules for `placement`: list scheduling, its restarts, and legalization."""

from collections.abc import Iterator

import numpy as np

from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import Graph, depth_first_order, group_by, owners, ranks
from gaus_pass.model.problem import NO_DEADLINE, Ints, Problem
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.placement import Demand, Request, place
from gaus_pass.solver.tuning import TIMING

_TICKS = 16


class ListScheduler:
    """Finds schedules that keep the limits in windows that pass `check_capacity`."""

    def __init__(self, windows: Windows, seed: int) -> None:
        self._windows = windows
        self._random = np.random.default_rng(seed)
        self._demand = _demand(windows.problem, windows.ii)
        self._rank = ranks(windows.graph.forward.order)
        self._steps_spent = 0

    def schedule(self) -> Ints | None:
        """The list schedule: least slack first, each as early as it fits."""
        return self._forwards(self._windows.latest, self._windows.earliest)[0]

    def in_plain_orders(self) -> Iterator[Ints]:
        """The schedules in source order and depth first, from either end, where they fit."""
        windows = self._windows
        for order in (windows.graph.forward.order, depth_first_order(windows.graph.backward)):
            if (start := self._forwards(ranks(order), windows.earliest)[0]) is not None:
                yield start
            if (start := self._backwards(ranks(order), windows.latest)[0]) is not None:
                yield start

    def legalize(self, preferred: Ints) -> Ints | None:
        """A legal schedule near `preferred`, which keeps all constraints but the limits."""
        start = self._forwards(preferred, preferred)[0]
        return self._backwards(preferred, preferred)[0] if start is None else start

    def search(self, steps: int, budget: Budget) -> Ints | None:
        """Restarts from either end. Operations that were displaced go first the next time."""
        windows, give_up = self._windows, self._steps_spent + steps
        ticks = windows.graph.scaled(_TICKS)
        urgency = np.zeros((2, len(windows.problem)))
        attempt = 0
        while True:
            side = attempt % 2
            noise = self._random.random(len(windows.problem)) * (attempt >= 2)
            bias = (_TICKS * (urgency[side] + noise)).astype(np.int64)
            if side == 0:
                priority = ticks.lowered(_TICKS * windows.latest - bias)
                start, placements = self._forwards(priority, windows.earliest)
            else:
                priority = ticks.raised(_TICKS * windows.earliest + bias)
                start, placements = self._backwards(priority, windows.latest)
            if start is not None or self._steps_spent >= give_up or budget.expired():
                return None if start is None else self.compact(start)
            urgency[side] = 0.9 * urgency[side] + np.log(np.maximum(placements, 1))
            attempt += 1

    def compact(self, start: Ints) -> Ints:
        """Packs a legal schedule to the right and to the left, for as long as that shortens it."""
        windows, best = self._windows, start
        if not len(self._demand.held):
            return windows.earliest
        while True:
            packed = self._forwards(start, windows.earliest)[0]
            if packed is None or windows.length(packed) > windows.length(best):
                return best
            if windows.length(packed) == windows.length(best) and best is not start:
                return best
            best = packed
            latest = windows.within(windows.length(best)).latest
            reverse = self._backwards(best + windows.problem.occupancy, latest, latest)[0]
            if reverse is None:
                return best
            start = reverse

    def _forwards(self, priority: Ints, preferred: Ints) -> tuple[Ints | None, Ints]:
        windows = self._windows
        order = np.lexsort((self._rank, priority))
        return self._place(
            windows.graph, Request(order, windows.earliest, windows.latest, preferred)
        )

    def _backwards(
        self, priority: Ints, preferred: Ints, latest: Ints | None = None
    ) -> tuple[Ints | None, Ints]:
        """Places in mirrored time, t' = −(t + occupancy)."""
        windows, busy = self._windows, self._demand.occupancy
        forward, backward = windows.graph
        mirrored = Graph(
            backward._replace(
                lag=backward.lag + busy[owners(backward.first)] - busy[backward.neighbour]
            ),
            forward._replace(
                lag=forward.lag + busy[forward.neighbour] - busy[owners(forward.first)]
            ),
        )
        latest = windows.latest if latest is None else latest
        shift = int((latest + busy).max())
        order = np.lexsort((-self._rank, -priority))
        mirrored_times = (shift - times - busy for times in (latest, windows.earliest, preferred))
        start, placements = self._place(mirrored, Request(order, *mirrored_times))
        return None if start is None else shift - start - busy, placements

    def _place(self, graph: Graph, request: Request) -> tuple[Ints | None, Ints]:
        steps = TIMING.restart_after * len(request.preferred) + 200
        seed = int(self._random.integers(2**31))
        start, placements, left = place(graph, self._demand, request, steps, seed)
        self._steps_spent += steps - left + 500
        return (start if left >= 0 else None), placements


def _demand(problem: Problem, ii: int | None) -> Demand:
    """Whole turns around the II hold a unit in every slot, so they come off the capacity."""
    period = NO_DEADLINE if ii is None else ii
    turns, occupancy = np.divmod(problem.occupancy, period)
    limit = np.array([resource.limit for resource in problem.resources], np.int64)
    operation, resource = problem.holdings
    capacity = limit.copy()
    np.subtract.at(capacity, resource, turns[operation])
    keep = (limit[resource] > 0) & (occupancy[operation] > 0)
    operation, resource = operation[keep], resource[keep]
    first_held, by_operation = group_by(operation, len(problem))
    first_holder, by_resource = group_by(resource, len(limit))
    return Demand(
        period,
        capacity,
        occupancy,
        first_held,
        resource[by_operation],
        first_holder,
        operation[by_resource],
    )
