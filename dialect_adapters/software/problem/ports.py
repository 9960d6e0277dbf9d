"""The ports of each memory, and of each of its banks, as the resources of a problem."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.banks import Banks
from dialect_adapters.software.analysis.effects import Effect
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.directives.meanings import Partition
from dialect_adapters.software.ir.operations import ACCESSES
from dialect_adapters.software.ir.program import Op
from gaus_pass.library.schema import Ports
from gaus_pass.mlir import ir
from gaus_pass.model.problem import Resource


class PortUse(NamedTuple):
    """The ports that the steps of a body hold, by position."""

    held: dict[int, list[Resource]]
    #: Accesses that must start together. They then lie in different banks, wherever those are,
    #: so one of them holds a port of every such bank for all.
    bundles: list[list[int]]
    #: Steps of which at most one runs in an iteration, and which share what they hold.
    exclusive: Sequence[list[int]] = ()
    #: How many banks, of all its memories, each access may touch.
    banks: Mapping[int, int] = {}
    #: Rare accesses that hold no port. Each takes that of the first of these accesses, after all
    #: of them, and while the loop stalls.
    borrowers: Mapping[int, Sequence[int]] = {}


def with_borrowers(use: PortUse, steps: Sequence[Op], rare: Collection[Op]) -> PortUse:
    """Frees the ports that are too few of the `rare` accesses that come last."""
    if not rare:
        return use
    tied = {index for group in (*use.bundles, *use.exclusive) for index in group}
    by_memory, borrowers = defaultdict[str | None, list[int]](list), dict[int, Sequence[int]]()
    for index, held in sorted(use.held.items()):
        for memory in dict.fromkeys(each.of for each in held):
            by_memory[memory].append(index)
    for users in by_memory.values():
        counts = Counter(each for index in users for each in use.held[index])
        is_plain = all(i < len(steps) and i not in tied and use.banks[i] == 1 for i in users)
        is_plain &= len({steps[i].memref for i in users if is_plain}) == 1
        if not is_plain or all(n <= (each.limit or n) for each, n in counts.items()):
            continue
        first = max((n for n, i in enumerate(users) if steps[i] not in rare), default=0) + 1
        own, others = users[:first], users[first:]
        needed = {each for index in others for each in use.held[index]}
        if lenders := [index for index in own if needed.issubset(use.held[index])]:
            order = list(dict.fromkeys([lenders[0], *users]))
            borrowers |= {index: order[:n] for n, index in enumerate(others, first)}
    held_now = {index: held for index, held in use.held.items() if index not in borrowers}
    return use._replace(held=held_now, borrowers=borrowers)


class MemoryPorts:
    """The ports that the loads and stores among `steps` take."""

    def __init__(
        self,
        steps: Sequence[Op],
        effects: Sequence[Effect],
        analyses: Analyses,
        first_depth: int,
        added: Mapping[Memory, Partition] | None = None,
    ) -> None:
        """`added` divides some memories further than their directives do."""
        self._steps, self._library = steps, analyses.program.library
        self._accesses = defaultdict[Memory, list[int]](list)
        for position, step in enumerate(steps):
            touched = effects[position].memories if step.kind in ACCESSES else ()
            for memory in dict.fromkeys(map(analyses.memories.host, touched)):
                self._accesses[memory].append(position)
        self._banks: dict[Memory, Banks] = {}
        self._reach = Counter[int]()
        self._holders: dict[Memory, list[tuple[Resource, list[int]]]] = {}
        for memory, positions in self._accesses.items():
            ports = memory.ports(self._library)
            groups: dict[tuple[int, ...], list[int]] = {(): list(range(len(positions)))}
            partitions = memory.directives.partitions
            if added and memory in added:
                partitions = tuple(sorted((*partitions, added[memory])))
            if partitions and any(ports):
                elements = [effects[position].element for position in positions]
                banks = Banks(partitions, elements, analyses.domains.depth, first_depth)
                self._banks[memory], groups = banks, banks.groups()
                for index, position in enumerate(positions):
                    self._reach[position] += banks.count(index, memory.type) - 1
            self._reach.update(positions)
            self._holders[memory] = [
                pair
                for bank, members in groups.items()
                for pair in self._of_bank(memory, ports, bank, [positions[i] for i in members])
            ]

    def too_many_banks(self) -> list[str]:
        """The memories of which some partition counts as absent."""
        return [memory.name for memory, banks in self._banks.items() if banks.gave_up]

    def busy_cycles(self) -> dict[Memory, int]:
        """The cycles that each memory's accesses take on its busiest port, bundled at best."""
        busy = {}
        for memory, positions in self._accesses.items():
            bundles = self._bundles(memory, list(map(self._kind, positions)))
            busy[memory] = max(self._cycles(memory, bundles), default=1)
        return busy

    def separate(self) -> PortUse:
        """Every access holds a port of each bank that it may touch."""
        return self._use({})

    def bundled(self, round_of: Callable[[int], Hashable]) -> PortUse | None:
        """Accesses of an equal round form bundles. None if that relieves no port."""
        bundles = {}
        for memory in self._banks:
            kinds = [(self._kind(each), round_of(each)) for each in self._accesses[memory]]
            found = self._bundles(memory, kinds)
            if self._cycles(memory, found) < self._cycles(memory, []):
                bundles[memory] = found
        return self._use(bundles) if bundles else None

    def _bundles(self, memory: Memory, kinds: Sequence[Hashable]) -> list[list[int]]:
        positions, banks = self._accesses[memory], self._banks.get(memory)
        return [[positions[i] for i in each] for each in banks.bundles(kinds)] if banks else []

    def _use(self, bundles: dict[Memory, list[list[int]]]) -> PortUse:
        held = defaultdict[int, list[Resource]](list)
        for memory in self._holders:
            for resource, holders in self._merged(memory, bundles.get(memory, [])):
                for position in holders:
                    held[position].append(resource)
        tied = [bundle for each in bundles.values() for bundle in each]
        return PortUse(held, tied, (), self._reach)

    def _merged(self, memory: Memory, bundles: list[list[int]]) -> list[tuple[Resource, list[int]]]:
        """The holders of each resource, with one of them for each bundle."""
        first = {position: bundle[0] for bundle in bundles for position in bundle}
        return [
            (resource, list({first.get(each, each): each for each in holders}.values()))
            for resource, holders in self._holders[memory]
        ]

    def _cycles(self, memory: Memory, bundles: list[list[int]]) -> list[int]:
        """The cycles that the accesses take on each port, the busiest first."""
        merged = self._merged(memory, bundles)
        cycles = (-(-len(holders) // each.limit) for each, holders in merged if each.limit)
        return sorted(cycles, reverse=True)

    def _kind(self, position: int) -> Hashable:
        step = self._steps[position]
        occupancy = self._library.operator(step, None, step.type_name).occupancy
        does = step.definition
        return does.reads, does.writes, ir.integer(step, "gaus.occupancy") or occupancy

    def _of_bank(
        self, memory: Memory, ports: Ports, bank: tuple[int, ...], positions: list[int]
    ) -> list[tuple[Resource, list[int]]]:
        name = f"{memory.name} bank {'.'.join(map(str, bank))}" if bank else memory.name
        whole = self._library.memory(memory.name, ir.type_text(memory.type))
        if memory.stream:
            whole = whole._replace(kind="stream")
        # Each port has its cost once: in the total if there is one.
        cost = whole.cost if ports.total is None else 0
        readers = [each for each in positions if self._steps[each].definition.reads]
        writers = [each for each in positions if self._steps[each].definition.writes]
        kinds = (
            (name, ports.total, whole.cost, positions),
            (f"{name} reads", ports.reads, cost, readers),
            (f"{name} writes", ports.writes, cost, writers),
        )
        return [
            (whole._replace(name=name, limit=limit, cost=cost, of=memory.name), holders)
            for name, limit, cost, holders in kinds
            if limit is not None and holders
        ]
