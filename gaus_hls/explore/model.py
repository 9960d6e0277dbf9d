"""A closed form for the cycles and the area of a function, under a choice of factors and banks."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import may_overlap
from dialect_adapters.software.analysis.banks import Layout
from dialect_adapters.software.analysis.memories import Memories, Memory
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, Value, captured, walk
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.codegen.storage import MAX_BANKS
from gaus_hls.explore.bodies import AccessPattern, BodyCost, BodyModel, Factors, OperatorCost
from gaus_hls.explore.scoring import NOMINAL_TRIPS, runs_of
from gaus_hls.rtl.area import GATE, Area, ram_area
from gaus_hls.transforms.accesses import MemoryUse
from gaus_hls.transforms.add_banks import free_memories, port_choices
from gaus_hls.transforms.editing import Draft, Environment
from gaus_hls.transforms.jam import tilings
from gaus_pass.library.schema import Ports

_ADDRESS_LUTS = 6  # of one access to one bank
_INPUT_LUTS = 2 * GATE  # for each bit of each input of a multiplexer
_DIVIDER_LUTS = 100  # of a subscript by a constant


class Choice(NamedTuple):
    """For each body its factors and its least II, and for each memory its options."""

    factors: tuple[Factors, ...]
    iis: tuple[int, ...]
    #: Which of its ports it has, and then by what it multiplies the banks of each dimension.
    options: tuple[Factors, ...]


class MemoryCost(NamedTuple):
    banks: Factors
    #: The II that its ports allow each of its users.
    iis: tuple[int, ...]
    area: Area
    #: The pairs of an access and a bank that it may touch.
    connections: int


class Forecast(NamedTuple):
    cycles: float
    area: Area
    #: The ops and the connections, with which the time to compile grows.
    size: int
    #: The block RAMs, with two for each bank that the user must build outside.
    rams: float
    limits: dict[str, int]
    bodies: list[BodyCost]
    memories: list[MemoryCost]


class MemoryModel:
    def __init__(self, memref: Value, memory: Memory, ports: Sequence[Ports], bits: int) -> None:
        self.memref, self.ports, self._memory, self._bits = memref, ports, memory, bits
        self._shape = tuple(size or NOMINAL_TRIPS for size in ShapedType.of(memory.type).shape)
        self.is_free = self.is_outside = False
        #: The accesses of each body that has any, by the body's position.
        self.users = defaultdict[int, list[AccessPattern]](list)
        self.cost = cache(self._cost)
        self._load = cache(AccessPattern.load)
        self._strides = cache(AccessPattern.strides)

    def _banks(self, every: Sequence[Factors], multiples: Factors) -> Factors:
        if not self.is_free:
            layout = Layout.of(self._shape, self._memory.directives.partitions)
            sizes = [layout.sizes(dim) for dim in range(len(self._shape))]
            is_spread = [
                layout.partitions.get(d, (True, 1))[0] or n == 1 for d, (_, n) in enumerate(sizes)
            ]
            return tuple(
                count if ok else 1 for (count, _), ok in zip(sizes, is_spread, strict=True)
            )
        pairs = zip(self.users.values(), every, strict=True)
        wanted = [self._strides(each, factors) for own, factors in pairs for each in own]
        found = []
        for size, multiple, *strides in zip(self._shape, multiples, *wanted, strict=True):
            common, most = math.lcm(*strides), max(strides)
            found.append(min((common if common <= 2 * most else most) * multiple, size))
        return tuple(found)

    def _cost(self, every: tuple[Factors, ...], options: Factors) -> MemoryCost:
        banks, ports = self._banks(every, options[1:]), self.ports[options[0]]
        count, iis, most = math.prod(banks), [], [0, 0]
        connections = words = dividers = 0
        if count > MAX_BANKS:
            return MemoryCost(banks, (1,) * len(every), Area(), count**2)
        for own, factors in zip(self.users.values(), every, strict=True):
            busiest = [0, 0]
            for each in own:
                accesses, together, reach, divisions = self._load(each, factors, banks)
                dividers += divisions
                busiest[each.writes] += together
                connections += accesses * reach
                words += accesses * (reach if each.writes else reach - 1)
            uses = zip((sum(busiest), *busiest), ports, strict=True)
            iis.append(max([1, *(-(-used // limit) for used, limit in uses if limit)]))
            most = list(map(max, most, busiest))
        logic = _ADDRESS_LUTS * connections + _DIVIDER_LUTS * dividers
        area = Area(lut=logic + _INPUT_LUTS * self._bits * max(words - count, 0))
        if not self.is_outside:
            depth = math.prod(-(-size // n) for size, n in zip(self._shape, banks, strict=True))
            depth = self._memory.stream.depth if self._memory.stream else depth
            total = ports.total or sum(most)
            reads, writes = (n and (own or total) for n, own in zip(most, ports[1:], strict=True))
            built = ram_area(depth, self._bits, min(reads, total), writes, ports.total or 0)
            area = Area.sum([area, built.times(count)])
        return MemoryCost(banks, tuple(iis), area, connections)


class FunctionModel:
    """Each op at its top that holds loops is a task."""

    def __init__(
        self,
        function: Draft,
        memories: Memories,
        environment: Environment,
        cost_of: Callable[[Op], OperatorCost],
        most_units: Mapping[str, int],
    ) -> None:
        self.function, self._callees, self._cost_of = function, environment.callees, cost_of
        self._most_units = tuple(most_units.items())
        self.tilings = tilings(function)
        self._tiling_at = {each.loops[0]: each for each in self.tilings}
        self.bodies: list[BodyModel] = []
        self._fills = {each.fill[0] for each in self.tilings if each.fill}
        tasks = [op for op in function.body.ops if self._holds_bodies(op)]
        #: The positions of the bodies of each op at the top that has any, and last of the others.
        self.tasks = [self._added(Block(ops=[op]), 1) for op in tasks]
        self.tasks.append(
            self._added(Block(ops=[e for e in function.body.ops if e not in tasks]), 1)
        )
        self._before = [
            [n for n in range(k) if _depends(op, tasks[n])] for k, op in enumerate(tasks)
        ]
        self._before.append(list(range(len(tasks))))
        self._cores = dict[tuple[str, Hashable], tuple[Area, int]]()
        for cost in (cost_of(op) for body in self.bodies for op in body.ops):
            if cost.unit:
                own = cost.area, cost.bits
                self._cores[cost.unit] = max(own, self._cores.get(cost.unit, own))
        self.memories = self._memories(memories, environment)
        self.share_units(self.in_turn())

    def share_units(self, groups: Sequence[Sequence[int]]) -> None:
        """The groups take turns with the units, and the tasks of one each get a share."""
        # The tasks of a dataflow function would take turns with a unit that has a limit.
        self._has_limits = not (self.function.is_dataflow and any(len(e) > 1 for e in groups))
        turns = {n: each for each, later in pairwise(groups) for n in later}
        self._waits_for = [{*own, *turns.get(n, ())} for n, own in enumerate(self._before)]
        self._users = [[self.tasks[task] for task in each] for each in groups]

    def in_turn(self) -> list[list[int]]:
        users = [n for n, own in enumerate(self.tasks) if any(self._has_units(e) for e in own)]
        return [[each] for each in users]

    def side_by_side(self) -> list[list[int]]:
        """Neighbours that need nothing of each other each get a share of the units."""
        if self.function.is_dataflow:
            return [[task for [task] in self.in_turn()]]
        ancestors, groups = list[set[int]](), list[list[int]]()
        for before in self._before:
            ancestors.append(set(before).union(*(ancestors[each] for each in before)))
        for group in self.in_turn():
            if groups and ancestors[group[0]].isdisjoint(groups[-1]):
                groups[-1] += group
            else:
                groups.append(group)
        return groups

    def plain(self) -> Choice:
        """Nothing is unrolled."""
        ranks = (len(ShapedType.of(each.memref.type).shape) for each in self.memories)
        factors = tuple((1,) * len(each.trips) for each in self.bodies)
        return Choice(factors, (1,) * len(factors), tuple((0, *[1] * rank) for rank in ranks))

    def estimate(self, choice: Choice) -> Forecast:
        iis, memories = list(choice.iis), []
        for memory, options in zip(self.memories, choice.options, strict=True):
            memories.append(memory.cost(tuple([choice.factors[n] for n in memory.users]), options))
            for position, ii in zip(memory.users, memories[-1].iis, strict=True):
                iis[position] = max(iis[position], ii)
        bodies = [
            body.cost(factors, ii, self._most_units)
            for body, factors, ii in zip(self.bodies, choice.factors, iis, strict=True)
        ]
        limits, shared = self._units(bodies)
        area = Area.sum(
            [*(each.area for each in bodies), *(each.area for each in memories), *shared]
        )
        size = sum(each.ops for each in bodies) + sum(each.connections for each in memories)
        pairs = zip(self.memories, memories, strict=True)
        rams = area.bram + 2 * sum(math.prod(cost.banks) for e, cost in pairs if e.is_outside)
        return Forecast(self._cycles(bodies), area, size, rams, limits, bodies, memories)

    def _cycles(self, bodies: Sequence[BodyCost]) -> float:
        ends: list[float] = []
        for own, before in zip(self.tasks, self._waits_for, strict=True):
            start = max([ends[each] for each in before], default=0)
            ends.append(start + sum([bodies[each].cycles for each in own]))
        return max(*ends, 1)

    def _units(self, bodies: Sequence[BodyCost]) -> tuple[dict[str, int], list[Area]]:
        """The instances of each kind of unit, and what they take with their multiplexers."""
        limits, parts = dict[str, int](), list[Area]()

        def most(counts: Sequence[int]) -> int:
            peaks = ([max([counts[n] for n in task]) for task in each] for each in self._users)
            return max(map(sum, peaks), default=0)

        for key, (area, bits) in self._cores.items():
            if self._has_limits and key[0] not in limits:
                limits[key[0]] = most([each.units.get(key[0], 0) for each in bodies])
            users = [each.users.get(key, 0) for each in bodies]
            count = min(limits.get(key[0], math.inf), most(users))
            inputs = sum(users) * (sum(users) > count)
            parts += (area.times(count), Area(lut=_INPUT_LUTS * bits * inputs))
        return limits, parts

    def _has_units(self, body: int) -> bool:
        return any(self._cost_of(op).unit for op in self.bodies[body].ops)

    def _holds_bodies(self, op: Op) -> bool:
        return any(
            e.kind in (Kind.FOR, Kind.CONTAINER) or e.callee in self._callees for e in walk([op])
        )

    def _added(
        self, block: Block, runs: float, loop: Op | None = None, calls: int = 0
    ) -> list[int]:
        """Adds the bodies in `block`, and returns their positions."""
        first, own, pending = len(self.bodies), [], block.ops[::-1]
        while pending:
            op = pending.pop()
            if op in self._fills:
                continue
            if tiling := self._tiling_at.get(op):
                ops = _inner_first(tiling.body.ops)
                self.bodies.append(BodyModel(ops, runs, self._cost_of, tiling.loops[-1], tiling))
            elif op.kind in (Kind.FOR, Kind.CONTAINER):
                for inner in op.blocks:
                    self._added(inner, runs * runs_of(op), op, calls)
            elif (callee := self._callees.get(op.callee or "")) and calls < len(self._callees):
                self._added(callee.body, runs, None, calls + 1)
            elif self._holds_bodies(op) and op.blocks:
                pending += (each for inner in op.blocks for each in inner.ops[::-1])
            else:
                own += _inner_first([op])
        if own:
            is_pipelined = len(self.bodies) == first and loop and loop.kind is Kind.FOR
            self.bodies.append(BodyModel(own, runs, self._cost_of, loop if is_pipelined else None))
        return list(range(first, len(self.bodies)))

    def _memories(self, memories: Memories, environment: Environment) -> list[MemoryModel]:
        function, library = self.function, environment.library
        free, found = free_memories(function, environment), dict[Memory, MemoryModel]()
        for memref, memory in memories.origins.items():
            ports = [memory.ports(library), *port_choices(function, memref, environment)]
            bits = library.bits(ShapedType.of(memory.type).element)
            found[memory] = model = MemoryModel(memref, memory, ports, bits)
            model.is_free = memref in free
            model.is_outside = memory.argument is not None or memref in function.body.yields
        for position, body in enumerate(self.bodies):
            for memref, pattern in body.patterns:
                for model in filter(None, map(found.get, memories.behind(memref))):
                    # A callee's argument may be any memory, but for a free one.
                    if memref is model.memref or not model.is_free:
                        model.users[position].append(pattern)
        return [each for each in found.values() if each.users]


def _inner_first(ops: Sequence[Op]) -> list[Op]:
    """Each branch comes after the ops inside it."""
    return [e for op in ops for e in (*(e for b in op.blocks for e in _inner_first(b.ops)), op)]


def _depends(later: Op, earlier: Op) -> bool:
    """Streams set no order, as their tasks run side by side."""
    one, other = MemoryUse([earlier]), MemoryUse([later])
    pairs = [(one.stores, other.loads + other.stores), (one.loads, other.stores)]
    memrefs = [({op.memref for op in a}, {op.memref for op in b}) for a, b in pairs]
    shares = any(may_overlap(a, b) for first, second in memrefs for a in first for b in second)
    passed = (each for each in captured([later]) if each.is_memref and not each.stream)
    is_opaque = (one.is_open or other.is_open) and not set(passed).isdisjoint(captured([earlier]))
    return shares or is_opaque or not set(earlier.results).isdisjoint(captured([later]))
