"""Builds memories, their banks and their ports: inside the module, or as `ap_memory` ports."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

from gaus_pass.library.schema import Ports
from gaus_pass.rtl.control import Task
from gaus_pass.rtl.indices import Index
from gaus_pass.rtl.netlist import (
    ZERO,
    Module,
    Ram,
    Signal,
    address_bits,
    all_of,
    any_of,
    distinct,
    register,
    select,
    wire,
)
from gaus_pass.rtl.units import Issue
from gaus_pass.rtl.uses import Binding, Bound, Resource, Use


class Layout(NamedTuple):
    """Banks, and the words in each, are in row-major order."""

    shape: tuple[int, ...]
    #: For a divided dimension: whether it is cyclic, and the banks if so, or else the size of one.
    partitions: dict[int, tuple[bool, int]]

    def sizes(self, dim: int) -> tuple[int, int]:
        """The banks of a dimension, and the words of each."""
        is_cyclic, size = self.partitions.get(dim, (True, 1))
        size = min(size, self.shape[dim])
        other = -(-self.shape[dim] // size)
        return (size, other) if is_cyclic else (other, size)

    @property
    def depth(self) -> int:
        return math.prod(self.sizes(dim)[1] for dim in range(len(self.shape)))

    def locate(self, subscripts: Sequence[Index]) -> tuple[dict[int, Signal], Index]:
        """Each bank that the element may lie in with whether it does, and its address there."""
        address, choices = Index(), []
        for dim, subscript in enumerate(subscripts):
            (banks, words), bank = self.sizes(dim), Index()
            if banks > 1:
                is_cyclic, last = self.partitions[dim][0], self.shape[dim] - 1
                parts = divmod(subscript.within(0, last), banks if is_cyclic else words)
                subscript, bank = parts if is_cyclic else parts[::-1]
            address = address * words + subscript
            below = math.prod(self.sizes(each)[0] for each in range(dim + 1, len(self.shape)))
            numbers = range(max(bank.low, 0), min(bank.high + 1, banks))
            tests = ((number * below, bank.equals(number)) for number in numbers)
            choices.append([test for test in tests if test[1].number != 0])
        return {sum(n for n, _ in c): all_of(t for _, t in c) for c in product(*choices)}, address


class MemoryPort(NamedTuple):
    """The signals of one port are `prefix`, address, ce, we, d or q, and `number`."""

    prefix: str
    bank: int
    number: int
    reads: bool
    writes: bool


@dataclass(eq=False)
class _Access:
    issue: Issue
    banks: dict[int, Signal]
    address: Signal
    data: Signal | None
    result: Signal


class Memory:
    """With a `module`, it lies outside that. `initial` has its words in row-major order."""

    def __init__(
        self,
        name: str,
        layout: Layout,
        width: int,
        ports: Ports,
        module: Module | None = None,
        initial: Sequence[int] | None = None,
    ) -> None:
        self.name, self.layout, self.width = name, layout, width
        self.ports: list[MemoryPort] = []
        self._module, self._initial = module, initial
        self._accesses: dict[Use, _Access] = {}
        total, reads, writes = (each or None for each in ports)
        both = Resource(f"ports of {name}", total)
        self._kinds: dict[bool, tuple[Resource, frozenset[int] | None]]
        if total is None and (reads or writes):
            self._kinds = {
                False: (Resource(f"read ports of {name}", reads), None),
                True: (Resource(f"write ports of {name}", writes), None),
            }
        else:  # Writes take the first ports, and reads the last.
            count = total or 0
            self._kinds = {
                False: (both, frozenset(range(count)[-reads:]) if reads else None),
                True: (both, frozenset(range(count)[:writes]) if writes else None),
            }

    def access(
        self,
        issue: Issue,
        subscripts: Sequence[Index],
        data: Signal | None,
        meets: frozenset[Hashable] | None,
    ) -> Signal:
        """Writes `data`, or else gives the word in the next cycle. `meets` is as `Use.banks`."""
        banks, address = self.layout.locate(subscripts)
        bits = address.bits(address_bits(self.layout.depth))
        resource, allowed = self._kinds[data is not None]
        if resource.limit is None:
            meets = frozenset(banks)
        sources = frozenset([(address.offset, *address.terms.items()), data or bits])
        use = Use(resource, issue.time, 1, 0, meets, allowed, issue.group, sources, issue.origin)
        issue.timeline.scope.uses.append(use)
        self._accesses[use] = _Access(issue, banks, bits, data, wire(self.width))
        return self._accesses[use].result

    def build(self, binding: Binding) -> Iterator[Bound]:
        by_bank = defaultdict[int, dict[tuple[str, int], list[_Access]]](lambda: defaultdict(list))
        for use, access in self._accesses.items():
            for bank in access.banks:
                by_bank[bank][use.resource.name, binding[use][0]].append(access)
        words = defaultdict[_Access, list[tuple[Signal, Signal]]](list)
        for bank, ports in sorted(by_bank.items()):
            prefix = f"{self.name}_{bank}" if self.layout.partitions else self.name
            ram = Ram(prefix, self.layout.depth, self.width, self._initial_banks.get(bank))
            for number, (_, accesses) in enumerate(sorted(ports.items())):
                stores = [each for each in accesses if each.data]
                port = MemoryPort(prefix, bank, number, len(stores) < len(accesses), bool(stores))
                word, inputs = self._port(port, ram, accesses)
                caught: dict[Task, Signal] = {}
                for access in (each for each in accesses if not each.data):
                    task = access.issue.timeline.task
                    caught[task] = caught.get(task) or task.caught(word)
                    words[access].append((task.delayed(access.banks[bank], 1), caught[task]))
                self.ports.append(port)
                yield Bound(
                    f"{prefix} port {number}", tuple(e.issue.origin for e in accesses), inputs
                )
        for access in self._accesses.values():
            access.result.assign(select(words[access] or [(ZERO, ZERO.resized(self.width))]))

    def _port(self, port: MemoryPort, ram: Ram, accesses: Sequence[_Access]) -> tuple[Signal, int]:
        """The read data, and the inputs of its multiplexers."""
        chosen = {each: each.issue.active & each.banks[port.bank] for each in accesses}
        enabled = {each: chosen[each] & each.issue.timeline.task.enable for each in accesses}
        # Unless it shares its cycle with others, the cycle alone tells whose address it is.
        for access in accesses if not self.layout.partitions else ():
            if access.issue.group is None:
                chosen[access] = access.issue.timeline.at(access.issue.time)
        addresses = distinct((chosen[each], each.address) for each in accesses)
        written = distinct((chosen[each], each.data) for each in accesses if each.data)
        address, word = select(addresses), ZERO
        reads = any_of(enabled[each] for each in accesses if not each.data)
        writes = any_of(enabled[each] for each in accesses if each.data)
        if module := self._module:
            module.output(f"{port.prefix}_address{port.number}", address)
            module.output(f"{port.prefix}_ce{port.number}", reads | writes)
            if port.writes:
                module.output(f"{port.prefix}_we{port.number}", writes)
                module.output(f"{port.prefix}_d{port.number}", select(written))
            if port.reads:
                word = module.input(f"{port.prefix}_q{port.number}", self.width)
        else:
            ram.writes += [(writes, address, select(written))] if port.writes else []
            word = register(ram.read(address), reads & ~writes, name=f"{port.prefix}_q")
        return word, sum(len(each) for each in (addresses, written) if len(each) > 1)

    @cached_property
    def _initial_banks(self) -> dict[int, list[int]]:
        found = defaultdict[int, list[int]](lambda: [0] * self.layout.depth)
        if self._initial is not None:
            elements = product(*map(range, self.layout.shape))
            for element, word in zip(elements, self._initial, strict=True):
                [bank], address = self.layout.locate(list(map(Index, element)))
                found[bank][address.offset] = word
        return found
