"""Iterative modulo scheduling (Rau, 1994). Without wrap-around it is list scheduling.

`place` takes one order of priorities, and `ListScheduler` has the rules that give such orders. The
reservation table is a step function per resource, so its size follows the operations and not the
cycles.
"""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import Graph, depth_first_order, group_by, owners, ranks
from gaus_pass.model.problem import NO_DEADLINE, Ints, Problem
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.tuning import TIMING
from gaus_pass.support.jit import exact_kernel, helper

UNPLACED = -(2**62)
_SPARE_STEPS = 6
_MODULUS = 2**31 - 1
_TICKS = 16


class Demand(NamedTuple):
    """Who holds which limited resource, by operation and by resource. Time wraps at `period`."""

    period: int
    capacity: Ints
    occupancy: Ints
    first_held: Ints
    held: Ints
    first_holder: Ints
    holder: Ints


class Priorities(NamedTuple):
    """Place operations in the order `by_priority`, from `preferred` on if possible."""

    by_priority: Ints
    earliest: Ints
    latest: Ints
    preferred: Ints


class _ReservationTable(NamedTuple):
    """level[i] units are in use from cycle[i] on. Resource r has the steps begin[r]:end[r]."""

    begin: Ints
    end: Ints
    cycle: Ints
    level: Ints


@exact_kernel(lambda graph, demand, request, *_: 30 * len(request.latest) + 100 * len(demand.held))
def place(
    graph: Graph, demand: Demand, request: Priorities, steps: int, seed: int
) -> tuple[Ints, Ints, int]:
    """Returns the starts, how often each operation was placed, and the steps that are left.

    The starts are a legal schedule unless the steps that are left are negative.
    """
    random = np.zeros(1, np.int64)
    random[0] = seed % (_MODULUS - 1) + 1
    count = len(request.by_priority)
    resources = len(demand.capacity)
    size = 2 * len(demand.holder) + _SPARE_STEPS * resources
    table = _ReservationTable(
        np.zeros(resources, np.int64),
        np.zeros(resources, np.int64),
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
    )
    _clear(table, demand)
    start = np.zeros(count, np.int64)
    placements = np.zeros(count, np.int64)
    rank = np.zeros(count, np.int64)
    for position in range(count):
        rank[request.by_priority[position]] = position
        start[position] = UNPLACED
    displaced = [0][:0]
    fresh = 0
    freed: Any = np.int64(-1)  # a literal would have its helper compiled once more
    while displaced or fresh < count:
        steps -= 1
        if steps < 0:
            break
        if displaced:
            op = request.by_priority[heapq.heappop(displaced)]
        else:
            op = request.by_priority[fresh]
            fresh += 1
        first, last = _free_window(graph, request, start, op)
        preferred = max(first, min(request.preferred[op], last))
        cycle = _first_fit(table, demand, op, preferred, request.latest[op])
        if cycle > last and preferred > first:
            cycle = _first_fit(table, demand, op, first, request.latest[op])
        # Slipping past `last` displaces successors, and a recurrence would chase its own tail.
        stuck = cycle > last >= first and _uniform(random) * (placements[op] + 1) > 1
        if stuck or cycle > request.latest[op]:
            cycle = first + int(_uniform(random) * min(max(last - first, 0) + 1, demand.period))
            while True:
                victim = _blocker(table, demand, start, op, cycle, random)
                if victim < 0:
                    break
                steps -= len(demand.holder) // 64
                _reserve(table, demand, victim, start[victim], freed)
                start[victim] = UNPLACED
                heapq.heappush(displaced, rank[victim])
        _reserve(table, demand, op, cycle, -freed)
        start[op] = cycle
        placements[op] += 1
        for edge in range(graph.forward.first[op], graph.forward.first[op + 1]):
            victim = graph.forward.neighbour[edge]
            if UNPLACED < start[victim] < cycle + graph.forward.lag[edge]:
                _reserve(table, demand, victim, start[victim], freed)
                start[victim] = UNPLACED
                heapq.heappush(displaced, rank[victim])
    return start, placements, steps


@helper
def _uniform(state: Ints) -> float:
    """Lehmer's generator, which gives the same numbers compiled and interpreted."""
    state[0] = state[0] * 48271 % _MODULUS
    return state[0] / _MODULUS


@helper
def _free_window(graph: Graph, request: Priorities, start: Ints, op: int) -> tuple[int, int]:
    """The cycles in which `op` keeps its constraints with the operations that are placed."""
    first, last = request.earliest[op], request.latest[op]
    for edge in range(graph.backward.first[op], graph.backward.first[op + 1]):
        first = max(first, start[graph.backward.neighbour[edge]] + graph.backward.lag[edge])
    for edge in range(graph.forward.first[op], graph.forward.first[op + 1]):
        successor = start[graph.forward.neighbour[edge]]
        if successor != UNPLACED:
            last = min(last, successor - graph.forward.lag[edge])
    return first, last


@helper
def _clear(table: _ReservationTable, demand: Demand) -> None:
    for resource in range(len(demand.capacity)):
        begin = 2 * demand.first_holder[resource] + _SPARE_STEPS * resource
        table.begin[resource], table.end[resource] = begin, begin + 2
        # No step has the level of the last one, so that is never merged away.
        table.cycle[begin + 1], table.level[begin + 1] = demand.period, -1


@helper
def _step_at(table: _ReservationTable, resource: int, slot: int) -> int:
    low, high = table.begin[resource], table.end[resource]
    while high - low > 1:
        middle = (low + high) // 2
        if table.cycle[middle] <= slot:
            low = middle
        else:
            high = middle
    return low


@helper
def _full_stretch(
    table: _ReservationTable, demand: Demand, resource: int, op: int, cycle: int
) -> tuple[int, int]:
    """The first cycles [from, to) with no free unit that `op` would meet; empty if none."""
    base = cycle - cycle % demand.period
    step = _step_at(table, resource, cycle - base)
    while base + table.cycle[step] < cycle + demand.occupancy[op]:
        if step == table.end[resource] - 1:
            base, step = base + demand.period, table.begin[resource]
        if table.level[step] >= demand.capacity[resource]:
            return max(cycle, base + table.cycle[step]), base + table.cycle[step + 1]
        step += 1
    return cycle, cycle


@helper
def _first_fit(table: _ReservationTable, demand: Demand, op: int, cycle: int, latest: int) -> int:
    """The first cycle from `cycle` on in which `op` finds its units, or one past `latest`."""
    last = min(latest, cycle + demand.period - 1)
    holding = demand.first_held[op]
    while holding < demand.first_held[op + 1]:
        free = _full_stretch(table, demand, demand.held[holding], op, cycle)[1]
        if free > last:
            return latest + 1
        holding = holding + 1 if free == cycle else demand.first_held[op]
        cycle = free
    return cycle


@helper
def _blocker(
    table: _ReservationTable, demand: Demand, start: Ints, op: int, cycle: int, random: Ints
) -> int:
    """A random operation that keeps `op` from starting in `cycle`, or -1."""
    for holding in range(demand.first_held[op], demand.first_held[op + 1]):
        resource = demand.held[holding]
        full, free = _full_stretch(table, demand, resource, op, cycle)
        if free > full:
            first = demand.first_holder[resource]
            holders = demand.first_holder[resource + 1] - first
            offset = int(_uniform(random) * holders)
            for index in range(holders):
                other = demand.holder[first + (offset + index) % holders]
                placed = start[other] != UNPLACED
                if placed and (full - start[other]) % demand.period < demand.occupancy[other]:
                    return other
    return -1


@helper
def _reserve(table: _ReservationTable, demand: Demand, op: int, cycle: int, units: int) -> None:
    for holding in range(demand.first_held[op], demand.first_held[op + 1]):
        resource = demand.held[holding]
        slot, remaining = cycle % demand.period, demand.occupancy[op]
        while remaining:
            stop = min(slot + remaining, demand.period)
            first = _split(table, resource, slot)
            last = _split(table, resource, stop)
            for step in range(first, last):
                table.level[step] += units
            _merge(table, resource, last)
            _merge(table, resource, first)
            slot, remaining = 0, remaining - (stop - slot)


@helper
def _split(table: _ReservationTable, resource: int, slot: int) -> int:
    """The step that begins at `slot`, which is made if there is none."""
    step = _step_at(table, resource, slot)
    if table.cycle[step] == slot:
        return step
    for moved in range(table.end[resource], step, -1):
        table.cycle[moved], table.level[moved] = table.cycle[moved - 1], table.level[moved - 1]
    table.end[resource] += 1
    table.cycle[step + 1] = slot
    return step + 1


@helper
def _merge(table: _ReservationTable, resource: int, step: int) -> None:
    if step > table.begin[resource] and table.level[step] == table.level[step - 1]:
        table.end[resource] -= 1
        for moved in range(step, table.end[resource]):
            table.cycle[moved], table.level[moved] = table.cycle[moved + 1], table.level[moved + 1]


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
        windows, order = self._windows, np.lexsort((self._rank, priority))
        request = Priorities(order, windows.earliest, windows.latest, preferred)
        return self._place(windows.graph, request)

    def _backwards(
        self, priority: Ints, preferred: Ints, latest: Ints | None = None
    ) -> tuple[Ints | None, Ints]:
        """Places in mirrored time, t' = −(t + occupancy)."""
        windows, busy = self._windows, self._demand.occupancy
        forward, backward = windows.graph
        incoming = backward.lag + busy[owners(backward.first)] - busy[backward.neighbour]
        outgoing = forward.lag + busy[forward.neighbour] - busy[owners(forward.first)]
        mirrored = Graph(backward._replace(lag=incoming), forward._replace(lag=outgoing))
        latest = windows.latest if latest is None else latest
        shift = int((latest + busy).max())
        order = np.lexsort((-self._rank, -priority))
        mirrored_times = (shift - times - busy for times in (latest, windows.earliest, preferred))
        start, placements = self._place(mirrored, Priorities(order, *mirrored_times))
        return None if start is None else shift - start - busy, placements

    def _place(self, graph: Graph, request: Priorities) -> tuple[Ints | None, Ints]:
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
    held, holder = resource[by_operation], operation[by_resource]
    return Demand(period, capacity, occupancy, first_held, held, first_holder, holder)
