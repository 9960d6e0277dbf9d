"""What a kernel's hardware needs of its surroundings. The datapath knows no name of a port."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gaus_hls.rtl.netlist import ONE, Module, Signal


class MemoryPort(NamedTuple):
    """The bits of a word, and what the directives of an argument ask for."""

    width: int
    latency: int = 1
    is_wires: bool = False


class Burst(NamedTuple):
    """Once that `begins`, a port reads so many `words` in order, from word `first` on."""

    begins: Signal
    first: Signal
    words: Signal


class PortRequest(NamedTuple):
    """The accesses that take turns on one port of a bank. `data` is None if none of them writes."""

    number: int
    address: Signal
    data: Signal | None
    #: Whether a read is due, stalled or not.
    wants_to_read: Signal
    #: Whether a read, or a write, takes place in this cycle. `reads` is None if none reads.
    reads: Signal | None
    writes: Signal
    burst: Burst | None = None


class PortResponse(NamedTuple):
    #: The word, `latency` cycles after a read.
    word: Signal
    #: Until this holds, a task that wants the port stalls. It may depend on `wants_to_read`.
    is_ready: Signal = ONE
    latency: int = 1
    #: Whether the word stays until the next read.
    holds: bool = False


class Bank(Protocol):
    def connect(self, request: PortRequest) -> PortResponse:
        """Adds a port."""


class Channel(Protocol):
    """One FIFO. Each end is connected at most once, and is used only while it is ready."""

    def reader(self, pops: Signal, width: int) -> tuple[Signal, Signal]:
        """Whether there is a word, and that word."""

    def writer(self, pushes: Signal, word: Signal) -> Signal:
        """Whether there is room."""


class Handshake(NamedTuple):
    is_done: Signal
    is_idle: Signal
    #: Whether the arguments have been taken, so that the caller may replace them.
    is_ready: Signal
    results: Sequence[Signal]


class Interface(Protocol):
    """It adds the ports to `module`. `part` numbers a bank, or a FIFO of an array."""

    module: Module
    start: Signal
    #: Whether a port of a memory can fail to be ready.
    may_stall: bool

    def scalar(self, position: int, width: int) -> Signal: ...

    def bank(self, position: int, part: int | None, port: MemoryPort) -> Bank: ...

    def channel(self, position: int, part: int | None) -> Channel: ...

    def finish(self, handshake: Handshake) -> None:
        """Called before any bank or channel is connected."""

    def close(self) -> list[str]:
        """Called last. Gives the ports their arguments' names, and returns those by position."""
