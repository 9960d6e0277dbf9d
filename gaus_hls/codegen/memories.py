"""Takes the accesses to a memory or a stream, and connects them to its ports as they are bound."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.banks import Layout, is_near
from gaus_hls.codegen.binding import Binding, Bound, Shared, Use
from gaus_hls.codegen.control import Task
from gaus_hls.codegen.multiplexers import Multiplexers
from gaus_hls.codegen.units import Issue
from gaus_hls.interfaces.protocol import Bank, Burst, Channel, PortRequest, PortResponse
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
    burst: Burst | None = None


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
    #: Whether each bank is built twice, for the even calls and for the odd ones.
    is_doubled: bool = False
    #: The cycles from a read to its word.
    latency: int = 1
    #: Whether writes take the last ports and reads the first, and not the other way round.
    writes_last: bool = False
    _uses: dict[_Transfer, Use] = field(default_factory=dict)

    def __post_init__(self) -> None:
        total, reads, writes = (each or None for each in self.ports)
        both, count = Shared(f"ports of {self.name}", total), total or 0
        numbers = range(count)[:: -1 if self.writes_last else 1]
        self._kinds = {
            False: (both, frozenset(numbers[-reads:]) if reads else None),
            True: (both, frozenset(numbers[:writes]) if writes else None),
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
        burst: Burst | None = None,
    ) -> Signal:
        """Writes `data`, or gives the word `stages` after its latency. `meets` is `Use.banks`."""
        resource, allowed = self._kinds[data is not None]
        if self.is_doubled:
            odd, banks = issue.timeline.task.turn[0], address.banks.items()
            copies = {2 * n + k: e & half for n, e in banks for k, half in enumerate((~odd, odd))}
            address = address._replace(banks=copies)
        meets = frozenset(address.banks) if resource.limit is None else meets
        sources = frozenset([address.source, data or address.bits])
        use = Use(resource, issue.time, 1, 0, meets, allowed, issue.group, sources, issue.origin)
        use.preferred = issue.instance
        if issue.lender is None:
            issue.timeline.scope.uses.append(use)
        else:
            use = next(e for e in reversed(self._uses.values()) if e.origin is issue.lender)
        transfer = _Transfer(issue, address, data, wire(self.width), stages, burst)
        self.transfers.append(transfer)
        self._uses[transfer] = use
        return transfer.result

    def build(self, binding: Binding) -> Iterator[Bound]:
        by_bank = defaultdict[int, dict[Any, list[_Transfer]]](lambda: defaultdict(list))
        for place, (transfer, use) in enumerate(self._uses.items()):
            # What reads ahead has a port to itself.
            key = ("burst", place) if transfer.burst else (use.resource.name, binding[use][0])
            for number in transfer.address.banks:
                by_bank[number][key].append(transfer)
        words, width = defaultdict[_Transfer, list[tuple[Signal, Signal]]](list), self.word_width
        for number, ports in sorted(by_bank.items()):
            label = number if self.is_doubled else self._label(number)
            bank = self.make_bank(label, width)
            for count, key in enumerate(sorted(ports)):
                port, transfers = key[1] if self.writes_last else count, ports[key]
                response, inputs = self._connect(bank, number, port, transfers, width)
                for each, word in self._received(response, number, transfers):
                    chosen = each.address.banks[number]
                    is_chosen = each.issue.timeline.task.delayed(chosen, self.latency + each.stages)
                    words[each].append((is_chosen, word))
                name = self.name if label is None else f"{self.name}_{label}"
                yield Bound(f"{name} port {port}", tuple(e.issue.origin for e in transfers), inputs)
        for each in self.transfers:
            word = select(words[each]) if words[each] else constant(0, width)
            each.result.assign(word.resized(self.width, is_signed=True))

    def _received(
        self, response: PortResponse, number: int, transfers: Sequence[_Transfer]
    ) -> Iterator[tuple[_Transfer, Signal]]:
        """Each read of a port, with its word as it is after the latency and its stages."""
        by_task = defaultdict[Task, list[_Transfer]](list)
        for each in (each for each in transfers if not each.data):
            by_task[each.issue.timeline.task].append(each)
        for task, own in by_task.items():
            reads = any_of(each.issue.active & each.address.banks[number] for each in own)
            word = response.word
            if not response.holds or len(by_task) > 1:  # A task does not read while it stalls.
                word = task.caught(word, reads, response.latency)
            word = task.delayed(word, self.latency - response.latency)
            yield from ((each, task.delayed(word, each.stages)) for each in own)

    def _connect(
        self, bank: Bank, number: int, port: int, transfers: Sequence[_Transfer], width: int
    ) -> tuple[PortResponse, list[Signal]]:
        """What the bank gives, and the address and any data that the port takes in."""
        due = {each: each.issue.active & each.address.banks[number] for each in transfers}
        # Unless it shares its cycle with others, the cycle alone tells whose address it is.
        chosen = {
            each: due[each]
            if self.layout.partitions or self.is_doubled or issue.group or issue.lender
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
        wanted = any_of(due[each] for each in transfers if not each.data)
        does = any_of(reads) if reads else None, any_of(writes), transfers[0].burst
        response = bank.connect(PortRequest(port, address, data, wanted, *does))
        for each in transfers if response.is_ready.number != 1 else ():
            each.issue.timeline.stall("the bus", due[each] & ~response.is_ready)
        return response, [address, *filter(None, [data])]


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
