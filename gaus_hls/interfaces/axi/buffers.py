"""A memory that is copied to a local buffer before the run, and back after it."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from dialect_adapters.software.analysis.banks import Layout
from gaus_hls.interfaces.axi.transfers import BurstWriter, Far, Write, read_run
from gaus_hls.interfaces.local import LocalRam
from gaus_hls.interfaces.protocol import PortRequest, PortResponse
from gaus_hls.rtl.indices import Index
from gaus_hls.rtl.netlist import (
    ONE,
    ZERO,
    Ram,
    Signal,
    address_bits,
    all_of,
    any_of,
    compare,
    constant,
    flag,
    mux,
    register,
    select,
    wire,
)


class BufferBank:
    """It keeps the ports of the kernel until the copies can join them."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.ports: list[tuple[PortRequest, Signal]] = []

    def connect(self, request: PortRequest) -> PortResponse:
        self.ports.append((request, word := wire(self.width)))
        return PortResponse(word, holds=True)


class _BufferCursor(NamedTuple):
    """A word in row-major order."""

    #: Whether it lies in each bank, and where.
    banks: Mapping[int, Signal]
    address: Signal
    offset: Signal
    is_last: Signal


class CopiedMemory:
    """The kernel does not run during a copy, so these use its ports."""

    def __init__(self, name: str, far: Far, layout: Layout, is_needed: bool) -> None:
        self._name, self._far, self._layout, self._is_needed = name, far, layout, is_needed
        self.banks = defaultdict[int, BufferBank](lambda: BufferBank(far.width))
        #: From the cycle after `loads`, or `stores`, until that copy is done.
        self.is_copying = ZERO
        self.writer: BurstWriter | None = None

    def close(self, loads: Signal, stores: Signal, flushes: Signal) -> None:
        far, words = self._far, math.prod(self._layout.shape)
        written = [n for n, bank in self.banks.items() if any(e.data for e, _ in bank.ports)]
        fills = takes = is_taking = ZERO
        steps, may_take, data = wire(), wire(), constant(0, far.width)
        cursor = _cursor(self._layout, steps)
        if self._is_needed and self.banks:
            whole = constant(0, address_bits(words)), constant(words, words.bit_length())
            client = read_run(far, loads, *whole, ONE)
            fills, data = client.moves, register(client.word, name="copied")
            self.is_copying |= flag(loads, fills & cursor.is_last, "loading")
        if written:
            is_taking = wire()
            takes = is_taking & may_take
            is_taking.assign(flag(stores, takes & cursor.is_last, "storing"))
        steps.assign(fills | takes)
        # The cycle after a step has the address, and a word comes two cycles after that.
        address = register(cursor.address, steps, name="copy_address")
        chosen = {n: register(cursor.banks[n], steps, name="copy_bank") for n in self.banks}
        is_filled, is_read = register(fills, ONE, 0, "filled"), register(takes, may_take, 0, "read")
        found = {}
        for number, bank in sorted(self.banks.items()):
            fill = (is_filled, is_filled & chosen[number], data) if fills is not ZERO else None
            take = (is_read, is_read & may_take) if number in written else None
            found[number] = self._join(number, bank, address, fill, take)
        self.is_copying |= is_filled
        if written:
            self._store(
                cursor,
                takes,
                may_take,
                is_read,
                {n: (chosen[n], found[n]) for n in written},
                flushes,
            )
            self.is_copying |= is_taking | is_read

    def _store(
        self,
        cursor: _BufferCursor,
        takes: Signal,
        moves: Signal,
        is_read: Signal,
        banks: Mapping[int, tuple[Signal, Signal]],
        flushes: Signal,
    ) -> None:
        """A pipeline that stops as a whole. The banks that the kernel never writes stay behind."""
        offset = register(cursor.offset, takes, name="copy_offset")
        chosen = [(register(each, moves, name="copy_bank"), word) for each, word in banks.values()]
        has_word = register(
            is_read & any_of(each for each, _ in banks.values()), moves, 0, "has_word"
        )
        offset, word = register(offset, moves, name="copy_offset"), select(chosen)
        self.is_copying |= has_word
        if len(chosen) > 2:  # A block RAM's word comes late, and leaves time for one LUT.
            masked = [mux(is_chosen, each, 0) for is_chosen, each in chosen]
            pairs = (any_of(masked[n : n + 2]) for n in range(0, len(masked), 2))
            word = any_of(register(each, moves, name="copy_word") for each in pairs)
            offset = register(offset, moves, name="copy_offset")
            has_word = register(has_word, moves, 0, "has_word")
            self.is_copying |= has_word
        self.writer = BurstWriter(self._far, [Write(has_word & moves, offset, word)], flushes)
        moves.assign(self.writer.is_ready)

    def _join(
        self,
        number: int,
        bank: BufferBank,
        address: Signal,
        fill: tuple[Signal, Signal, Signal] | None,
        take: tuple[Signal, Signal] | None,
    ) -> Signal:
        """Builds a bank, and returns the word that `take` reads.

        Each has whether the copy has the port, and whether it uses it. `fill` also has the data.
        """
        # A word that the kernel leaves unwritten must not reach the bus as an unknown.
        initial = None if self._is_needed else np.array(0, object)
        ram = LocalRam(Ram(f"{self._name}_{number}", self._layout.depth, bank.width, initial))
        requests = [each for each, _ in bank.ports]
        writing = next((n for n, each in enumerate(requests) if each.data), 0)
        reading = next((n for n, each in enumerate(requests) if each.reads), 0)
        if fill:
            (is_own, writes, data), own = fill, requests[writing]
            requests[writing] = own._replace(
                address=mux(is_own, address, own.address),
                data=mux(is_own, data, own.data) if own.data else data,
                writes=own.writes | writes,
            )
        if take:
            (is_own, reads), own = take, requests[reading]
            requests[reading] = own._replace(
                address=mux(is_own, address, own.address), reads=(own.reads or ZERO) | reads
            )
        words = [ram.connect(each).word for each in requests]
        for (_, result), word in zip(bank.ports, words, strict=True):
            result.assign(word)
        return words[reading]


def _cursor(layout: Layout, steps: Signal) -> _BufferCursor:
    """Counters in place of divisions. After the last word they are back at the first."""
    words = math.prod(layout.shape)
    offset, carries = wire(address_bits(words)), steps
    is_last = compare("eq", offset, words - 1)
    offset.assign(register(mux(is_last, 0, offset + 1), steps, 0, "copy_offset"))
    if not layout.partitions:
        return _BufferCursor({0: ONE}, offset, offset, is_last)
    address, stride, tests = Index(), 1, list[list[Signal]]()
    for dim in reversed(range(len(layout.shape))):
        (banks, depth), is_cyclic = layout.sizes(dim), layout.partitions.get(dim, (True,))[0]
        # A subscript has two digits. The low one counts the banks if they are cyclic.
        sizes = (depth, banks) if is_cyclic else (banks, depth)
        high, low = (wire((each - 1).bit_length()) for each in sizes)
        ends = divmod(layout.shape[dim] - 1, sizes[1])
        is_end = _equals(high, ends[0]) & _equals(low, ends[1])
        wraps = is_end | _equals(low, sizes[1] - 1)
        for digit, resets, counts in ((low, wraps, carries), (high, is_end, carries & wraps)):
            if digit.width:
                digit.assign(register(mux(resets, 0, digit + 1), counts, 0, "copy_digit"))
        bank, word = (low, high) if is_cyclic else (high, low)
        address += Index.of(word, 0, depth - 1) * stride if word.width else 0
        tests.insert(0, [_equals(bank, each) for each in range(banks)])
        stride, carries = stride * depth, carries & is_end
    chosen = dict(enumerate(map(all_of, product(*tests))))
    return _BufferCursor(chosen, address.bits(address_bits(layout.depth)), offset, is_last)


def _equals(digit: Signal, number: int) -> Signal:
    return compare("eq", digit, number) if digit.width else ONE
