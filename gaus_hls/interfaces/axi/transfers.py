"""Turns runs of words into bursts, in either direction."""

from collections.abc import Sequence
from typing import NamedTuple

from gaus_hls.interfaces.axi.master import BURST, BURST_BITS, Client, Master, place_in_block
from gaus_hls.interfaces.local import LocalFifo
from gaus_hls.rtl.netlist import (
    ONE,
    Signal,
    any_of,
    compare,
    concat,
    flag,
    mux,
    register,
    select,
    wire,
)

_CLOSED_BURSTS = 4


class Far(NamedTuple):
    """A memory behind the bus: its address, the bytes of a word, and the bits of that in use."""

    master: Master
    base: Signal
    size: int
    width: int


def read_run(far: Far, begins: Signal, first: Signal, count: Signal, may_ask: Signal) -> Client:
    """From `begins` on, it asks for `count` words from word `first`, a burst at a time."""
    count = count.resized(max(count.width, BURST_BITS + 1))
    offset, left, changes = wire(first.width), wire(count.width), wire()
    room = ~place_in_block(far.base, far.size, offset)  # after the first word
    rest = left - 1
    is_short = ~rest[BURST_BITS:].any() & compare("ult", rest[:BURST_BITS], room)
    last = register(mux(is_short, rest[:BURST_BITS], room), name="last")
    has_more = register(left.any() & ~changes, ONE, 0, "has_more")
    client = Client(far.base, far.size, has_more & may_ask, offset, last, wire(far.width))
    changes.assign(begins | client.is_granted)
    passed = offset + last.resized(offset.width) + 1
    offset.assign(register(mux(begins, first, passed), changes, name="offset"))
    left.assign(register(mux(begins, count, rest - last.resized(left.width)), changes, 0, "left"))
    far.master.readers.append(client)
    return client


class Write(NamedTuple):
    happens: Signal
    offset: Signal
    word: Signal


class BurstWriter:
    """Joins the writes of neighbouring words into bursts, and keeps their order."""

    def __init__(self, far: Far, writes: Sequence[Write], flushes: Signal) -> None:
        """The last burst stays open for more words, unless it `flushes`."""
        has_room, width = wire(), writes[0].offset.width
        waiting = [wire() for _ in writes]
        goes = [each & has_room & ~any_of(waiting[:n]) for n, each in enumerate(waiting)]
        for each, own, leaves in zip(writes, waiting, goes, strict=True):
            own.assign(flag(each.happens, leaves, "waiting"))
        held = (register(concat(e.offset, e.word), e.happens, name="write") for e in writes)
        entry, pushes = select(zip(goes, held, strict=True)), any_of(goes)
        offset, word = entry[far.width :], entry[: far.width]
        #: Whether a write may happen.
        self.is_ready = ~any_of(waiting) | has_room if len(writes) == 1 else ~any_of(waiting)

        words = LocalFifo("written", 2 * BURST, far.width, True, True)
        bursts = LocalFifo("closed", _CLOSED_BURSTS, width + BURST_BITS, True, True)
        is_open, last, closes = wire(), wire(BURST_BITS), wire()
        is_full = register(place_in_block(far.base, far.size, offset).all(), pushes, name="full")
        is_next = compare("eq", offset, register(offset + 1, pushes, name="next"))
        extends = is_open & ~is_full & is_next
        first = register(offset, pushes & ~extends, name="first")
        last.assign(register(mux(extends, last + 1, 0), pushes, name="last"))
        may_close = bursts.writer(closes, concat(first, last))
        closes.assign(is_open & may_close & mux(pushes, ~extends, is_full | flushes))
        is_open.assign(flag(pushes, closes, "open"))
        has_room.assign(words.writer(pushes, word) & may_close)

        is_granted, moves = wire(), wire()
        wants, head = bursts.reader(is_granted, width + BURST_BITS)
        _, oldest = words.reader(moves, far.width)
        parts = wants, head[BURST_BITS:], head[:BURST_BITS], oldest, is_granted, moves
        far.master.writers.append(Client(far.base, far.size, *parts))
        #: Whether the memory holds each word that was written.
        self.is_clean = ~(any_of(waiting) | is_open | wants) & far.master.has_written
