"""A memory that the kernel uses where it lies. Its task stalls until a word is there."""

from gaus_hls.interfaces.axi.master import BURST, BURST_BITS, Client
from gaus_hls.interfaces.axi.transfers import BurstWriter, Far, Write, read_run
from gaus_hls.interfaces.local import LocalFifo
from gaus_hls.interfaces.protocol import PortRequest, PortResponse
from gaus_hls.rtl.netlist import (
    ONE,
    Signal,
    any_of,
    compare,
    constant,
    flag,
    mux,
    register,
    wire,
)

_AHEAD = 4 * BURST  # words, which hide about as many cycles of latency


class Ordering:
    """Lets the reads of some memories wait for the writes before them."""

    def __init__(self) -> None:
        self.is_clean, self.flushes = wire(), wire()
        self.waiting_reads: list[Signal] = []
        self.writers: list[BurstWriter] = []

    def close(self, is_ending: Signal) -> None:
        self.is_clean.assign(~any_of(~each.is_clean for each in self.writers))
        self.flushes.assign(any_of([is_ending, *self.waiting_reads]))


class OutsideMemory:
    def __init__(self, far: Far, ordering: Ordering, may_alias: bool) -> None:
        self._far, self._ordering, self._may_alias = far, ordering, may_alias
        self._writes: list[Write] = []
        self._may_write = wire()

    def connect(self, request: PortRequest) -> PortResponse:
        word, is_ready = constant(0, self._far.width), ONE
        if request.reads is not None:
            read = self._read_ahead if request.burst else self._read_alone
            word, has_word = read(request, request.reads)
            is_ready &= has_word | ~request.wants_to_read
        if request.data is not None:
            self._writes.append(Write(request.writes, request.address, request.data))
            is_ready &= self._may_write | request.wants_to_read
        return PortResponse(word, is_ready)

    def close(self) -> None:
        if self._writes:
            ordering = self._ordering
            flushes = ONE if self._may_alias else ordering.flushes
            ordering.writers.append(writer := BurstWriter(self._far, self._writes, flushes))
            # Two writers keep no order between them.
            self._may_write.assign(ordering.is_clean if self._may_alias else writer.is_ready)

    def _after_writes(self, asks: Signal) -> Signal:
        """High for a cycle, once the words that were written before that have arrived."""
        is_waiting, is_clean = wire(), self._ordering.is_clean
        is_waiting.assign(flag(asks, is_clean, "waiting"))
        self._ordering.waiting_reads.append(is_waiting)
        return is_waiting & is_clean

    def _read_alone(self, request: PortRequest, reads: Signal) -> tuple[Signal, Signal]:
        far, is_busy, wants = self._far, wire(), wire()
        asks = request.wants_to_read & ~is_busy
        is_busy.assign(flag(asks, reads, "busy"))
        offset = register(request.address, asks, name="offset")
        client = Client(far.base, far.size, wants, offset, constant(0, BURST_BITS), wire(far.width))
        wants.assign(flag(self._after_writes(asks), client.is_granted, "wants"))
        far.master.readers.append(client)
        return register(client.word, client.moves, name="word"), flag(
            client.moves, reads, "has_word"
        )

    def _read_ahead(self, request: PortRequest, reads: Signal) -> tuple[Signal, Signal]:
        burst = request.burst
        assert burst
        first, count = (register(each, burst.begins, name="run") for each in burst[1:])
        reserved = wire(_AHEAD.bit_length())
        has_room = compare("ult", reserved, _AHEAD - BURST + 1)
        client = read_run(self._far, self._after_writes(burst.begins), first, count, has_room)
        added = mux(client.is_granted, client.last.resized(reserved.width) + 1, 0)
        reserved.assign(
            register(reserved + added - reads.resized(reserved.width), ONE, 0, "reserved")
        )
        words = LocalFifo("ahead", _AHEAD, self._far.width, True, True)
        words.writer(client.moves, client.word)
        has_word, word = words.reader(reads, self._far.width)
        return register(word, reads, name="word"), has_word
