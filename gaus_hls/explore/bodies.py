"""A closed form for the cycles and the units of a body, if its loops were jammed."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialect_adapters.software.analysis.ranges import least_trips
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, Value, uses
from dialect_adapters.software.problem.regions import NOMINAL_TRIPS
from gaus_hls.rtl.area import Area
from gaus_hls.transforms.accesses import is_access
from gaus_hls.transforms.balance import FLOAT_IDENTITIES, is_associative
from gaus_hls.transforms.jam import Tiling

Factors = tuple[int, ...]
Levels = frozenset[int]
MAX_FACTOR = 1024


class OperatorCost(NamedTuple):
    #: In cycles. Logic takes the share of one that its delay is.
    time: float
    area: Area
    bits: int = 0
    #: The kind of unit, and the core of that, if ops share it.
    unit: tuple[str, Hashable] | None = None
    occupancy: int = 1


class Traffic(NamedTuple):
    """That of one pattern in one tile."""

    accesses: int
    #: The most of them that go to one bank, and the banks that each chooses among.
    busiest: int
    reach: int
    #: The divisions by a constant that is no power of two, which find those banks.
    dividers: int


class AccessPattern:
    """Loads, or stores, of one memory whose subscripts differ only in constants."""

    def __init__(self, accesses: Sequence[Op], body: "BodyModel") -> None:
        first, variables = accesses[0], body.variables
        self.writes, self._body = first.definition.writes, body
        shape = len(variables), len(first.expressions)
        steps = [[at.factor(each) for at in first.expressions] for each in variables]
        #: What a step of each loop adds to each subscript.
        self.steps = np.array(steps, object).reshape(shape).clip(-(2**31), 2**31).astype(int)
        others = [[t for t in at.terms if t[0] not in variables] for at in first.expressions]
        self._other_steps = [math.gcd(*(n for _, n in each)) for each in others]
        atoms = (Affine.of(atom) for each in others for atom, _ in each)
        #: The loops with which it moves in a way that is not known.
        self._scattered = body.levels_of([first.memref, *(v for e in atoms for v in e.leaves())])
        if first.kind is Kind.STREAM:
            self._scattered = frozenset(range(len(variables)))
        constants = {tuple(at.constant % 2**31 for at in op.expressions) for op in accesses}
        self._offsets = np.array(sorted(constants), int).reshape(len(constants), shape[1])
        self.elements = cache(self._elements)

    def strides(self, factors: Factors) -> list[int]:
        """For each dimension, the banks with which each access of a tile stays in one."""
        jammed = np.array([n * (n > 1) for n in factors], int)[:, None]
        return np.abs(self.steps * jammed).max(axis=0, initial=1).tolist()

    def load(self, factors: Factors, banks: Factors) -> Traffic:
        elements, copies = self.elements(factors), math.prod(factors[n] for n in self._scattered)
        if math.prod(banks) == 1 or len(banks) != elements.shape[1]:
            return Traffic(len(elements) * copies, len(elements) * copies, math.prod(banks), 0)
        busiest = np.bincount(np.ravel_multi_index(tuple(elements.T), banks, "wrap")).max()
        moves = [n * (n < trips) for n, trips in zip(factors, self._body.trips, strict=True)]
        rows = (self.steps * np.array(moves, int)[:, None]).T.tolist()
        parts = zip(banks, self._other_steps, rows, strict=True)
        fixed = [(count, math.gcd(count, other, *row)) for count, other, row in parts]
        dividers = sum(
            len(set(column // stride)) * copies
            for column, (count, stride) in zip(elements.T, fixed, strict=True)
            if (count // stride).bit_count() > 1
        )
        reach = math.prod(count // stride for count, stride in fixed)
        return Traffic(len(elements) * copies, int(busiest) * copies, reach, dividers)

    def _elements(self, factors: Factors) -> NDArray[np.int64]:
        found, covered = self._offsets, np.zeros(self._offsets.shape[1], bool)
        may_repeat = len(found) > 1
        for step, factor in zip(self.steps, factors, strict=True):
            if factor > 1 and step.any():
                moved = found[:, None] + np.arange(factor)[:, None] * step
                found, may_repeat = (
                    moved.reshape(-1, len(step)),
                    may_repeat or covered @ (step != 0),
                )
                covered |= step != 0
        return np.unique(found, axis=0) if may_repeat and found.size else found


class BodyCost(NamedTuple):
    ii: int
    cycles: float
    #: The instances of each kind of unit, and the ops on each core.
    units: dict[str, int]
    users: dict[tuple[str, Hashable], int]
    #: Of all but the shared units.
    area: Area
    ops: int


class BodyModel:
    """The ops of a block but its loops. They run `runs` times, for each iteration of `tiling`."""

    def __init__(
        self,
        ops: Sequence[Op],
        runs: float,
        cost_of: Callable[[Op], OperatorCost],
        loop: Op | None = None,
        tiling: Tiling | None = None,
    ) -> None:
        """`loop` is the one that pipelines them, if any does."""
        self.ops, self.runs, self.loop, self.tiling, self._cost_of = (
            ops,
            runs,
            loop,
            tiling,
            cost_of,
        )
        band = tiling.loops if tiling else ()
        self.variables = [each.iv for each in band]
        stated = tiling.trips if tiling else ()
        self.trips = [NOMINAL_TRIPS if n == math.inf else max(int(n), 1) for n in stated]
        #: For each loop, the least factor for each number of tiles.
        self.choices = [
            [1] if each.directives.unroll == 1 else _factors(trips, is_known=n < math.inf)
            for each, trips, n in zip(band, self.trips, stated, strict=True)
        ]
        self._levels = {each: frozenset([level]) for level, each in enumerate(self.variables)}
        #: How often each operator is there, by the loops for each of whose iterations it is.
        self._work = Counter[tuple[OperatorCost, Levels]]()
        groups = defaultdict[Hashable, list[Op]](list)
        for op in ops:
            self._add(op)
            if is_access(op) or (op.kind is Kind.STREAM and any(e.stream for e in op.operands)):
                groups[op.memref, op.definition.writes, *(e.terms for e in op.expressions)].append(
                    op
                )
        self.patterns = [(each[0].memref, AccessPattern(each, self)) for each in groups.values()]
        self._depth = self._longest(None, [value for op in ops for value in op.results])
        self._path = cache(lambda source, target: self._longest(source, [target]))
        self.cost = cache(self._cost)

    @property
    def dsp_cycles(self) -> float:
        """The cycles for which all its runs keep one DSP busy, if nothing is computed twice."""
        loops = self.tiling.loops if self.tiling else ()
        means = [(min(least_trips(e), n) + n) / 2 for e, n in zip(loops, self.trips, strict=True)]
        return self.runs * sum(
            cost.area.dsp * count * math.prod(means[level] for level in levels)
            for (cost, levels), count in self._work.items()
        )

    def levels_of(self, values: Sequence[Value]) -> Levels:
        return frozenset().union(*(self._levels.get(each, ()) for each in values))

    def _add(self, op: Op) -> None:
        is_read_only = op.kind is Kind.LOAD and self.tiling is not None
        is_read_only = is_read_only and not self.tiling.footprint.writes_to(op.memref)  # type: ignore[union-attr]
        is_shared = (op.is_pure or is_read_only) and self.tiling and op in self.tiling.body.ops
        levels = self.levels_of(op.inputs) if is_shared else frozenset(range(len(self.trips)))
        self._levels.update(dict.fromkeys(op.results, levels))
        self._work[self._cost_of(op), levels] += 1

    def _longest(self, source: Value | None, targets: Sequence[Value]) -> float:
        """The time of the slowest path to one of `targets`, from `source` or from anywhere."""
        ready: dict[Value, float] = {} if source is None else {source: 0}
        for op in self.ops:
            times = [ready[each] for each in uses([op]) if each in ready]
            if times or source is None:
                ready |= dict.fromkeys(op.results, max(times, default=0) + self._cost_of(op).time)
        return max((ready.get(each, 0) for each in targets), default=0)

    def _recurrences(self, factors: Factors, tiles: Sequence[int]) -> Iterator[tuple[float, float]]:
        """For each, the II that it asks for, and the cycles that it adds to an iteration."""
        tiling, loop = self.tiling, self.loop
        if tiling is None:
            for carried, following in (
                zip(loop.carried, loop.body.yields, strict=True)
                if loop and loop.kind is Kind.FOR
                else ()
            ):
                update = following.producer
                is_interleaved = (
                    update and update.opcode in FLOAT_IDENTITIES and is_associative(update)
                )
                yield 1 if is_interleaved else self._path(carried, following), 0
            yield 1 if loop else self._depth, 0
            return
        chain = math.prod(factors[level] for level in tiling.carrying)
        apart = math.prod(n for level, n in enumerate(tiles) if level not in tiling.carrying)
        is_carried = any(tiles[level] > 1 for level in tiling.carrying)
        for load, store, reduction in tiling.accumulators:
            step = self._path(load.result, store.stored)
            added = step * (chain.bit_length() if reduction else chain)
            turn = step if reduction else added
            if apart > 1:
                turn += self._cost_of(load).time + self._cost_of(store).time
            elif reduction and reduction.opcode in FLOAT_IDENTITIES and is_carried:
                turn, added = 1, added + step * (int(step).bit_length() + 1)
            yield is_carried * turn / apart, added - step
        own = {op for each in tiling.accumulators for op in each[:2]}
        stores = [op for op in tiling.footprint.stores if op not in own]
        if tiling.directions and (stores or len(own) < 2):
            added = self._depth * sum(factors[level] - 1 for level in tiling.carrying)
            yield is_carried * (self._depth + added + 1) / apart, added

    def _cost(
        self, factors: Factors, least_ii: int, most_units: tuple[tuple[str, int], ...]
    ) -> BodyCost:
        tiles = [-(-trips // factor) for trips, factor in zip(self.trips, factors, strict=True)]
        recurrences = [(1, 0), *self._recurrences(factors, tiles)]
        users, busy, parts, size = Counter[tuple[str, Hashable]](), Counter[str](), [Area()], 0
        for (cost, levels), count in self._work.items():
            size += (count := count * math.prod(factors[level] for level in levels))
            if cost.unit:
                users[cost.unit] += count
                busy[cost.unit[0]] += count * cost.occupancy
            parts.append((Area(ff=cost.bits / 2) if cost.unit else cost.area).times(count))
        scarce = (-(-busy[name] // count) for name, count in most_units)
        ii = max(least_ii, *scarce, *(math.ceil(each - 1e-9) for each, _ in recurrences))
        length = (
            self._depth + max(added for _, added in recurrences) + 2 * (self.tiling is not None)
        )
        cycles = self.runs * (math.prod(tiles) * ii + length * (self.tiling is not None))
        units = {name: -(-count // ii) for name, count in busy.items()}
        return BodyCost(ii, cycles, units, dict(users), Area.sum(parts), size)


def _factors(trips: int, is_known: bool) -> list[int]:
    if not is_known:  # Each further iteration of a tile needs a guard.
        return [1, 2, 4, 8]
    every = range(1, min(trips, MAX_FACTOR) + 1)
    return [n for n in every if n == 1 or -(-trips // n) < -(-trips // (n - 1))]
