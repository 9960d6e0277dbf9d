"""Takes the accesses to a memory or a stream, and connects them to its ports as they are bound."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from dialect_adapters.software.analysis.banks import Layout, is_near
from gaus_hls.codegen.binding import Binding, Bound, Shared, Use
from gaus_hls.codegen.control import Task
from gaus_hls.codegen.multiplexers import Multiplexers
from gaus_hls.codegen.units import Issue
from gaus_hls.interfaces.protocol import Bank, Channel, PortRequest
from gaus_hls.rtl.indices import Index
from gaus_hls.rtl.netlist import (
    Signal,
    address_bits,
    all_of,
    any_of,
    constant,
    select,
    wire,
)
from gaus_pass.library.schema import Ports


class Address(NamedTuple):
    #: Each bank that the word may lie in, with whether it does.
    banks: dict[int, Signal]
    bits: Signal
    #: Equal for two addresses that are built from the same signals in the same way.
    source: Hashable


def _within(subscript: Index, size: int) -> Index:
    """One that lies just past an end, as in the last tile, keeps its strides, and so its bank."""
    return (
        subscript if is_near(subscript.low, subscript.high, size) else subscript.within(0, size - 1)
    )


def locate(layout: Layout, subscripts: Sequence[Index]) -> Address:
    banks, address = layout.locate(subscripts, _within)
    counts, choices = [layout.sizes(dim)[0] for dim in range(len(banks))], []
    for dim, bank in enumerate(banks):
        numbers = range(max(bank.low, 0), min(bank.high + 1, counts[dim]))
        tests = ((number * math.prod(counts[dim + 1 :]), bank.equals(number)) for number in numbers)
        choices.append([test for test in tests if test[1].number != 0])
    chosen = {sum(n for n, _ in each): all_of(t for _, t in each) for each in product(*choices)}
    address = Index() + address
    source = address.offset, *address.terms.items()
    return Address(chosen, address.bits(address_bits(layout.depth)), source)


@dataclass(eq=False)
class _Transfer:
    issue: Issue
    address: Address
    data: Signal | None
    result: Signal
    #: The registers between each bank and the multiplexer that chooses among them.
    stages: int = 0


@dataclass(eq=False)
class Store:
    """An index has 64 bits here, and a word may have fewer: at least `least_width`."""

    name: str
    layout: Layout
    width: int
    least_width: int
    is_outside: bool
    transfers: list[_Transfer] = field(default_factory=list, init=False)

    @property
    def word_width(self) -> int:
        written = (each.data.signed_width for each in self.transfers if each.data)
        fits = self.is_outside or max(written, default=0) <= self.least_width
        return self.least_width if fits else self.width

    def _label(self, part: int) -> int | None:
        return part if self.layout.partitions else None


@dataclass(eq=False)
class BankedMemory(Store):
    ports: Ports
    #: It makes a bank from its number, if there are several, and the bits of a word.
    make_bank: Callable[[int | None, int], Bank]
    multiplexers: Multiplexers
    _uses: dict[_Transfer, Use] = field(default_factory=dict)

    def __post_init__(self) -> None:
        total, reads, writes = (each or None for each in self.ports)
        both, count = Shared(f"ports of {self.name}", total), total or 0
        # Writes take the first ports, and reads the last.
        self._kinds = {
            False: (both, frozenset(range(count)[-reads:]) if reads else None),
            True: (both, frozenset(range(count)[:writes]) if writes else None),
        }
        if total is None and (reads or writes):
            self._kinds = {
                False: (Shared(f"read ports of {self.name}", reads), None),
                True: (Shared(f"write ports of {self.name}", writes), None),
            }

    def access(
        self,
        issue: Issue,
        address: Address,
        data: Signal | None,
        meets: frozenset[Hashable] | None,
        stages: int,
    ) -> Signal:
        """Writes `data`, or else gives the word after 1 + `stages`. `meets` is as `Use.banks`."""
        resource, allowed = self._kinds[data is not None]
        meets = frozenset(address.banks) if resource.limit is None else meets
        sources = frozenset([address.source, data or address.bits])
        use = Use(resource, issue.time, 1, 0, meets, allowed, issue.group, sources, issue.origin)
        use.preferred = issue.instance
        if issue.lender is None:
            issue.timeline.scope.uses.append(use)
        else:
            use = next(e for e in reversed(self._uses.values()) if e.origin is issue.lender)
        self.transfers.append(transfer := _Transfer(issue, address, data, wire(self.width), stages))
        self._uses[transfer] = use
        return transfer.result

    def build(self, binding: Binding) -> Iterator[Bound]:
        by_bank = defaultdict[int, dict[Hashable, list[_Transfer]]](lambda: defaultdict(list))
        for transfer, use in self._uses.items():
            for number in transfer.address.banks:
                by_bank[number][use.resource.name, binding[use][0]].append(transfer)
        words, width = defaultdict[_Transfer, list[tuple[Signal, Signal]]](list), self.word_width
        for number, ports in sorted(by_bank.items()):
            bank = self.make_bank(label := self._label(number), width)
            for port, transfers in enumerate(ports[key] for key in sorted(ports)):  # type: ignore[type-var]
                word, inputs = self._connect(bank, number, port, transfers, width)
                caught: dict[Task, Signal] = {}
                for each in (each for each in transfers if not each.data):
                    task = each.issue.timeline.task
                    caught[task] = caught.get(task) or task.caught(word)
                    is_chosen = task.delayed(each.address.banks[number], 1 + each.stages)
                    words[each].append((is_chosen, task.delayed(caught[task], each.stages)))
                name = self.name if label is None else f"{self.name}_{label}"
                yield Bound(f"{name} port {port}", tuple(e.issue.origin for e in transfers), inputs)
        for each in self.transfers:
            word = select(words[each]) if words[each] else constant(0, width)
            each.result.assign(word.resized(self.width, is_signed=True))

    def _connect(
        self, bank: Bank, number: int, port: int, transfers: Sequence[_Transfer], width: int
    ) -> tuple[Signal, list[Signal]]:
        """The read data, and the address and any data that the port takes in."""
        due = {each: each.issue.active & each.address.banks[number] for each in transfers}
        # Unless it shares its cycle with others, the cycle alone tells whose address it is.
        chosen = {
            each: due[each]
            if self.layout.partitions or issue.group or issue.lender
            else issue.timeline.at(issue.time)
            for each in transfers
            for issue in [each.issue]
        }
        address = self.multiplexers.select((chosen[each], each.address.bits) for each in transfers)
        written = [(chosen[each], each.data[:width]) for each in transfers if each.data]
        reads, writes = (
            [due[e] & e.issue.timeline.task.enable for e in transfers if bool(e.data) == is_write]
            for is_write in (False, True)
        )
        data = self.multiplexers.select(written) if written else None
        wanted, does_read = any_of(due.values()), any_of(reads) if reads else None
        request = PortRequest(port, address, data, wanted, does_read, any_of(writes))
        word, is_ready = bank.connect(request)
        for each in transfers if is_ready.number != 1 else ():
            each.issue.timeline.stall("a busy memory", due[each] & ~is_ready)
        return word, [address, *filter(None, [data])]


@dataclass(eq=False)
class Stream(Store):
    """Each bank of the layout is a FIFO. The first access gives the words their width."""

    #: It makes a FIFO from its number, the bits of a word, and whether it is read and written.
    make_channel: Callable[[int | None, int, bool, bool], Channel]

    def access(self, issue: Issue, address: Address, data: Signal | None) -> Signal:
        """Writes `data`, or else gives the word in the cycle of `issue`."""
        self.transfers.append(transfer := _Transfer(issue, address, data, wire(self.width)))
        return transfer.result

    def build(self, binding: Binding) -> Iterator[Bound]:
        words, width = defaultdict[_Transfer, list[tuple[Signal, Signal]]](list), self.word_width
        by_fifo = defaultdict[int, dict[_Transfer, Signal]](dict)
        for each in self.transfers:
            for number, is_chosen in each.address.banks.items():
                by_fifo[number][each] = each.issue.active & is_chosen
        for number, due in sorted(by_fifo.items()):
            pops, pushes = ([e for e in due if bool(e.data) == kind] for kind in (False, True))
            channel = self.make_channel(self._label(number), width, bool(pops), bool(pushes))
            for ends in filter(None, (pops, pushes)):
                moves = any_of(due[each] & each.issue.timeline.task.enable for each in ends)
                if ends is pops:
                    is_ready, word = channel.reader(moves, width)
                else:
                    word = select((due[each], each.data) for each in ends if each.data)
                    is_ready = channel.writer(moves, word[:width])
                for each in ends:
                    cause = "an empty stream" if ends is pops else "a full stream"
                    each.issue.timeline.stall(cause, due[each] & ~is_ready)
                    words[each].append((each.address.banks[number], word))
        for each in (each for each in self.transfers if not each.data):
            word = select(words[each]) if words[each] else constant(0, width)
            each.result.assign(word.resized(self.width, is_signed=True))
        return iter(())
