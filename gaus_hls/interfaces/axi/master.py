"""The AXI4 master, which all memories share.

A beat carries one word of the memory's own size, so an address need only be aligned to that. A
burst stays within one aligned block of `BURST` words, and so never crosses 4 KB. A read is asked
for only if there is room for its words, and a write only once they are all there, so no client
ever holds up the bus. All bursts have one ID, and thus end in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gaus_hls.interfaces.axi.arguments import POINTER_BITS
from gaus_hls.interfaces.local import LocalFifo
from gaus_hls.rtl.netlist import (
    ONE,
    ZERO,
    Module,
    Signal,
    any_of,
    compare,
    concat,
    constant,
    flag,
    mux,
    register,
    select,
    wire,
)

BURST_BITS = 4
BURST = 1 << BURST_BITS
_BURSTS_IN_FLIGHT = 8
# INCR, no lock, normal memory that may be buffered, and an unprivileged access to secure data.
_FIXED = {
    "ID": (0, 1),
    "BURST": (1, 2),
    "LOCK": (0, 1),
    "CACHE": (3, 4),
    "PROT": (0, 3),
    "QOS": (0, 4),
}


@dataclass(eq=False)
class Client:
    """While it `wants`, it asks for `last` + 1 words from word `offset` of the memory at `base`."""

    base: Signal
    #: The bytes of a word.
    size: int
    wants: Signal
    offset: Signal
    last: Signal
    #: A writer's next word, or a wire for a reader's.
    word: Signal
    is_granted: Signal = field(default_factory=wire)
    #: Whether a word comes, or is taken.
    moves: Signal = field(default_factory=wire)

    @property
    def shift(self) -> int:
        return self.size.bit_length() - 1


def place_in_block(base: Signal, size: int, offset: Signal) -> Signal:
    """That of word `offset` within its block of `BURST` words."""
    return base[size.bit_length() - 1 :][:BURST_BITS] + offset.resized(BURST_BITS)


class Master:
    """Add the clients, and then call `build`."""

    def __init__(self, module: Module, size: int) -> None:
        """`size` is that of the bus, in bytes."""
        self._module, self._size = module, size
        self.readers: list[Client] = []
        self.writers: list[Client] = []
        #: From a response with an error until the next reset.
        self.has_failed = wire()
        #: Whether each write that was granted has its response, and whether nothing is under way.
        self.has_written, self.is_quiet = wire(), wire()

    def build(self) -> None:
        read_fails, has_read = self._build_reads()
        write_fails = self._build_writes()
        self.has_failed.assign(flag(read_fails | write_fails, ZERO, "failed"))
        self.is_quiet.assign(has_read & self.has_written)

    def _input(self, name: str, width: int = 1) -> Signal:
        return self._module.input(f"m_axi_gmem_{name}", width)

    def _output(self, name: str, signal: Signal) -> None:
        self._module.output(f"m_axi_gmem_{name}", signal)

    def _build_reads(self) -> tuple[Signal, Signal]:
        bursts = self._ask("AR", self.readers, ONE)
        is_valid, data = self._input("RVALID"), self._input("RDATA", 8 * self._size)
        for name in ("RID", "RLAST"):  # The order and the lengths are known.
            self._input(name)
        comes, word = register(is_valid, ONE, 0, "comes"), register(data, name="beat")
        fails = comes & register(self._input("RRESP", 2)[1], name="refused")
        self._output("RREADY", ONE)
        bursts.moves.assign(comes)
        for client, is_own in zip(self.readers, bursts.owners, strict=True):
            client.moves.assign(comes & is_own & ~(fails | self.has_failed))
            lanes = enumerate(bursts.lanes(client))
            parts = ((each, word[8 * client.size * n :][: client.word.width]) for n, each in lanes)
            client.word.assign(select(parts))
        return fails, bursts.is_idle

    def _build_writes(self) -> Signal:
        unanswered = wire(6)
        bursts = self._ask("AW", self.writers, ~unanswered[-1])
        is_valid, is_ready = wire(), self._input("WREADY")
        bursts.moves.assign(moves := bursts.has_any & (is_ready | ~is_valid))
        is_valid.assign(flag(moves, is_ready, "WVALID"))
        words, strobes = [], []
        for client, is_own in zip(self.writers, bursts.owners, strict=True):
            client.moves.assign(moves & is_own)
            word = client.word.resized(8 * client.size, is_signed=client.word.width > 1)
            words.append((is_own, concat(*[word] * (self._size // client.size))))
            lanes = (each.repeated(client.size) for each in reversed(bursts.lanes(client)))
            strobes.append((is_own, concat(*lanes)))
        for name, choices, width in (("WDATA", words, 8), ("WSTRB", strobes, 1)):
            chosen = select(choices) if choices else constant(0, width * self._size)
            self._output(name, register(chosen, moves, name=name))
        self._output("WLAST", register(bursts.is_last, moves, name="WLAST"))
        self._output("WVALID", is_valid)
        self._output("BREADY", ONE)
        self._input("BID")
        is_answered, is_refused = self._input("BVALID"), self._input("BRESP", 2)[1]
        is_granted = any_of(each.is_granted for each in self.writers)
        counted = mux(is_granted, unanswered + 1, unanswered - 1)
        unanswered.assign(register(counted, is_granted ^ is_answered, 0, "unanswered"))
        self.has_written.assign(~unanswered.any())
        return is_answered & is_refused

    def _ask(self, channel: str, clients: Sequence[Client], may_ask: Signal) -> "_Bursts":
        """One cycle chooses a client, and the next adds up its address."""
        is_ready, has_choice, is_valid = self._input(f"{channel}READY"), wire(), wire()
        loads, bursts = has_choice & ~is_valid, _Bursts(channel, len(clients), self._size)
        is_open = may_ask & bursts.has_room & ~(has_choice | self.has_failed)
        for number, each in enumerate(clients):
            each.is_granted.assign(
                is_open & each.wants & ~any_of(e.wants for e in clients[:number])
            )
        grants = any_of(each.is_granted for each in clients)
        has_choice.assign(flag(grants, loads, "has_choice"))
        is_valid.assign(flag(loads, is_ready, f"{channel}VALID"))
        chosen = [register(each.is_granted, grants, name="chosen") for each in clients]

        def either(conditions: Sequence[Signal], parts: Sequence[Signal], width: int) -> Signal:
            pairs = [(c, e.resized(width)) for c, e in zip(conditions, parts, strict=True)]
            return select(pairs) if pairs else constant(0, width)

        granted = [each.is_granted for each in clients]
        offsets = [concat(each.offset, constant(0, each.shift)) for each in clients]
        offset = either(granted, offsets, max((each.width for each in offsets), default=1))
        last = register(either(granted, [e.last for e in clients], BURST_BITS), grants, name="last")
        bases = [concat(each.base[each.shift :], constant(0, each.shift)) for each in clients]
        offset = register(offset, grants, name="offset").resized(POINTER_BITS)
        address = either(chosen, bases, POINTER_BITS) + offset
        size = either(chosen, [constant(each.shift, 3) for each in clients], 3)
        for name, part in (("ADDR", address), ("LEN", last.resized(8)), ("SIZE", size)):
            self._output(channel + name, register(part, loads, name=channel + name))
        for name, (number, width) in _FIXED.items():
            self._output(channel + name, constant(number, width))
        self._output(f"{channel}VALID", is_valid)
        bursts.connect(loads, chosen, address, last)
        bursts.is_idle = ~(has_choice | bursts.has_any)
        return bursts


class _Bursts:
    """Those that were asked for, and where the data of the oldest has got to."""

    def __init__(self, name: str, clients: int, size: int) -> None:
        self._lane_bits = size.bit_length() - 1
        self._width = clients + self._lane_bits + BURST_BITS
        self._fifo = LocalFifo(f"{name}_bursts", _BURSTS_IN_FLIGHT, self._width, True, True)
        self.has_room, self.moves, self.is_idle = wire(), wire(), ONE

    def connect(
        self, adds: Signal, chosen: Sequence[Signal], address: Signal, last: Signal
    ) -> None:
        entry = concat(*reversed(chosen), address[: self._lane_bits], last)
        self.has_room.assign(self._fifo.writer(adds, entry))
        self._beat, ends = wire(BURST_BITS), wire()
        self.has_any, head = self._fifo.reader(ends, self._width)
        self.is_last = compare("eq", self._beat, head[:BURST_BITS])
        ends.assign(self.moves & self.is_last)
        self._beat.assign(register(mux(self.is_last, 0, self._beat + 1), self.moves, 0, "beat"))
        self._low = head[BURST_BITS:][: self._lane_bits]
        self.owners = [head[BURST_BITS + self._lane_bits + n] for n in range(len(chosen))]

    def lanes(self, client: Client) -> list[Signal]:
        """For each place of such a word on the bus, whether this beat uses it."""
        if not (first := self._low[client.shift :]).width:
            return [ONE]
        lane = first + self._beat.resized(first.width)
        return [compare("eq", lane, number) for number in range(1 << first.width)]
