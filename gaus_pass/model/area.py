"""What a schedule and its binding take in LUTs and flip-flops.

A result that waits L cycles passes through ⌈L / II⌉ registers, or through one outside a pipeline.
Results that never wait at the same time can share the first. A shared register, and each port of a
shared unit, has a multiplexer with an input for each different source. Logic of one kind that
reads the same registers and units is built once, whichever cycles it serves.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaus_pass.model.problem import MAX_REQUEST, Bools, Datapath, Ints, Operands, Problem
from gaus_pass.model.schedule import Binding, Schedule

# A shared register saves a flip-flop for each bit, but its multiplexer takes most of a LUT.
_STAIR_WEIGHT = 2
_TURN = 8  # Outside a pipeline, a wait of so many cycles counts as a register that is never free.


class AreaCost(NamedTuple):
    """`registers` is in flip-flops, and the others are in LUTs."""

    registers: int
    multiplexers: int
    operators: int


def input_luts(bits: Ints | int, per_bit: float = 1.0) -> Ints:
    """Those of one input of a multiplexer, given those of one bit of a two-way select.

    A LUT gates two inputs, and a third of another joins them to the rest.
    """
    return np.ceil(np.multiply(bits, per_bit * 2 / 3)).astype(np.int64)


def with_datapath(problem: Problem) -> Problem:
    """Where none is given, the holders of one resource are alike, and a unit takes cost · bits.

    The delay of a multiplexer is then unknown, so under a clock no register gets one.
    """
    if problem.datapath is not None:
        return problem
    count, (operation, resource) = len(problem), problem.holdings
    source, reader, distance, _ = problem.dependences.values()
    order = np.argsort(reader, kind="stable")
    source, reader, distance = source[order], reader[order], distance[order]
    port = np.arange(len(reader)) - np.searchsorted(reader, reader)
    is_unit = (np.bincount(operation, minlength=count) == 1) & (problem.latency > 0)
    kind, luts = np.full(count, -1), np.zeros(count, np.int64)
    for index, each in enumerate(problem.resources):
        holders = operation[(resource == index) & is_unit[operation]]
        kind[holders] = index
        luts[holders] = each.cost * problem.bits[holders].max(initial=0)
    never, inputs = np.zeros(count, bool), input_luts(problem.bits)
    datapath = Datapath(
        width=problem.bits,
        luts=luts,
        kind=kind,
        is_private=never,
        is_kept=never,
        ready=problem.latency,
        reads_late=never,
        stays=never,
        is_slow=never,
        multiplexer_luts=inputs,
        multiplexer_delay=np.full(count, 1e30),
    )
    operands = Operands(reader, source, distance, port, inputs[source])
    return replace(problem, datapath=datapath, operands=operands)


class SharingModel:
    """What the operations of a problem can share at one II.

    Those of one `pool` take turns on units, of which there are at most `limit`, unless that is 0.
    """

    def __init__(self, problem: Problem, ii: int | None) -> None:
        self.problem = problem = with_datapath(problem)
        assert problem.datapath is not None and problem.operands is not None
        self.datapath, self.operands = problem.datapath, problem.operands
        self.ii, self.period = ii, ii or MAX_REQUEST
        limits = np.array([each.limit for each in problem.resources], np.int64)
        is_limited = limits[problem.holdings.resource] > 0
        operation, resource = (each[is_limited] for each in problem.holdings)
        held, kind = np.bincount(operation, minlength=len(problem)), self.datapath.kind
        pool, self.limit = kind + len(limits), np.zeros_like(kind)
        pool[operation], self.limit[operation] = resource, limits[resource]
        # Units that can be chained are taken in the order of the chain, lest they close a loop.
        is_unit = (problem.latency > 0) | (self.datapath.is_slow & (held > 0))
        is_bound = (kind >= 0) & is_unit & (problem.occupancy == 1) & (held <= 1)
        self.pool = np.where(is_bound, pool, -1)
        reads = np.bincount(self.operands.reader, minlength=len(problem)) > 0
        self.is_logic: Bools = (kind >= 0) & (problem.latency == 0) & (held == 0) & reads
        #: The cycles from the start to the last in which the result needs no register.
        self.ready = self.datapath.ready + self.datapath.stays * ((ii or 1) - 1)
        reader, source, distance, *_ = self.operands
        #: The age of each operand is start(reader) + lag − start(source).
        self.lag = (
            distance * (ii or 0) + self.datapath.reads_late[reader] - self.ready[source.clip(0)]
        )

    def ages(self, start: Ints, source_start: Ints | None = None) -> Ints:
        """For each operand, the cycles that it has waited in registers."""
        reader, source = self.operands[:2]
        made = (start if source_start is None else source_start)[source.clip(0)]
        return np.maximum(start[reader] + self.lag - made, 0) * (source >= 0)

    def lives(self, start: Ints, source_start: Ints | None = None) -> Ints:
        """For each result, the cycles that it waits in registers."""
        life = self.datapath.is_kept.astype(np.int64)
        np.maximum.at(life, self.operands.source.clip(0), self.ages(start, source_start))
        return life * (self.datapath.width > 0)

    def stages(self, cycles: Ints) -> Ints:
        """The registers that keep a result for so long."""
        return -(-cycles // self.period)

    def guide(self) -> tuple[Ints, Ints, int]:
        """What stands in for the area before there is a binding, times the last figure.

        Each result pays the first for every cycle that it waits, which is what it costs in a
        register that is always full, and the second for each register that it passes through.
        """
        width, is_kept, cycles = self.datapath.width, self.datapath.is_kept, self.ii or _TURN
        if self.ii == 1:
            return width, 0 * width, 1
        waits = width * ~(self.datapath.stays | is_kept & (self.ii is None))
        return waits, width * _STAIR_WEIGHT * cycles, (1 + _STAIR_WEIGHT) * cycles

    def estimate(self, start: Ints) -> int:
        """The cost under `guide`, with the units that no limit fixes."""
        (waits, stairs, scale), life = self.guide(), self.lives(start)
        units = (
            self.datapath.luts[ops[0]] * np.unique(start[ops] % self.period, return_counts=True)[1]
            for ops in self.unlimited_pools()
        )
        return int(waits @ life + stairs @ self.stages(life)) + scale * int(sum(map(max, units)))

    def unlimited_pools(self) -> list[Ints]:
        """The operations of each pool whose schedule decides how many units there are."""
        is_open = (self.pool >= 0) & (self.limit == 0) & (self.datapath.luts > 0) & (self.ii != 1)
        pools = (np.flatnonzero(self.pool == each) for each in np.unique(self.pool[is_open]))
        return [ops for ops in pools if len(ops) > 1]

    def end(self, start: Ints) -> int:
        """The length, but for logic in the last cycle, which makes the hardware take one more."""
        problem = self.problem
        return int((start + np.maximum(problem.latency, self.datapath.luts > 0)).max())

    def first_fit(self, start: Ints) -> Ints:
        """A unit for each operation of a pool: the first that is free."""
        taken, unit = Counter[Hashable](), np.full_like(start, -1)
        for op in np.flatnonzero(self.pool >= 0).tolist():
            unit[op] = taken[cell := (self.pool[op], start[op] % self.period)]
            taken[cell] += 1
        return unit

    def signals(self, start: Ints, binding: Binding) -> tuple[list[int], list[int]]:
        """Numbers for the wire that carries each result, and for that of each operand."""
        numbers = defaultdict[Hashable, int](itertools.count().__next__)
        unit, register = (each.tolist() for each in binding)
        pool, kind = self.pool.tolist(), self.datapath.kind.tolist()
        reader, source, _, port, _ = (each.tolist() for each in self.operands)
        stage = self.stages(self.ages(start)).tolist()
        rows = defaultdict[int, list[int]](list)
        for row in (row for row, op in enumerate(reader) if self.is_logic[op]):
            rows[reader[row]].append(row)
        made = [
            numbers[op if min(pool[op], unit[op]) < 0 else (pool[op], unit[op], kind[op])]
            for op in range(len(kind))
        ]

        def seen(row: int) -> int:
            if (op := source[row]) < 0:
                return numbers[op]
            own = ("own", op) if register[op] < 0 else ("shared", register[op])
            return numbers[*own, stage[row]] if stage[row] else made[op]

        pending = sorted(rows, reverse=True)
        while pending:
            own = rows.get(op := pending[-1], [])
            if chained := [source[row] for row in own if not stage[row] and source[row] in rows]:
                pending += chained
            elif rows.pop(pending.pop(), None):
                made[op] = numbers[kind[op], *sorted((port[row], seen(row)) for row in own)]
        return made, list(map(seen, range(len(reader))))


def area(problem: Problem, schedule: Schedule) -> AreaCost:
    """That of a legal schedule. What it does not bind gets the first free unit."""
    sharing, start = SharingModel(problem, schedule.ii), schedule.start
    binding = schedule.binding or Binding(np.full_like(start, -1), np.full_like(start, -1))
    if (binding.unit[sharing.pool >= 0] < 0).any():
        binding = binding._replace(unit=sharing.first_fit(start))
    made, seen = sharing.signals(start, binding)
    datapath, operands = sharing.datapath, sharing.operands
    stages = sharing.stages(sharing.lives(start))
    multiplexers, widths = defaultdict[Hashable, set[tuple[int, int]]](set), {}
    for op in np.flatnonzero((binding.register >= 0) & (stages > 0)).tolist():
        stages[op] -= 1
        widths[binding.register[op]] = int(datapath.width[op])
        multiplexers[binding.register[op]].add((made[op], int(datapath.multiplexer_luts[op])))
    for row in np.flatnonzero(sharing.pool[operands.reader] >= 0).tolist():
        if luts := int(operands.luts[row]):
            multiplexers[made[operands.reader[row]], operands.port[row]].add((seen[row], luts))
    return AreaCost(
        sum(widths.values()) + int(stages @ datapath.width),
        sum(luts for each in multiplexers.values() if len(each) > 1 for _, luts in each),
        sum(dict(zip(made, datapath.luts.tolist(), strict=True)).values()),
    )
