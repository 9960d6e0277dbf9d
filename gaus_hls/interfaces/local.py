"""The memories and the FIFOs that lie inside a module."""

from gaus_hls.interfaces.protocol import PortRequest, PortResponse
from gaus_hls.rtl.netlist import ZERO, Ram, Signal, address_bits, compare, mux, register, wire


class LocalRam:
    def __init__(self, ram: Ram) -> None:
        self._ram = ram

    def connect(self, request: PortRequest) -> PortResponse:
        ram, reads = self._ram, (request.reads or ZERO) & ~request.writes
        ram.writes += [(request.writes, request.address, request.data)] if request.data else []
        word = register(ram.read(request.address), reads, name=f"{ram.name}_q")
        return PortResponse(word, holds=True)


class LocalFifo:
    """A word that is written, or a place that is freed, can be used in the next cycle."""

    def __init__(self, name: str, depth: int, width: int, is_read: bool, is_written: bool) -> None:
        self._ram = Ram(name, depth, width, has_no_collisions=False)
        self._pops, self._pushes = pops, pushes = [
            wire() if e else ZERO for e in (is_read, is_written)
        ]
        count, changes = wire(depth.bit_length()), pops ^ pushes
        count.assign(register(mux(pushes, count + 1, count - 1), changes, 0, f"{name}_count"))
        has_word, has_room = (
            pushes | compare("ne", count, 1),
            pops | compare("ne", count, depth - 1),
        )
        self._has_word = register(has_word, changes, 0, f"{name}_empty_n")
        self._has_room = register(has_room, changes, 1, f"{name}_full_n")

    def reader(self, pops: Signal, width: int) -> tuple[Signal, Signal]:
        self._pops.assign(pops)
        # An address from a plain register lets synthesis take a block RAM.
        head = register(self._pointer(pops)[1], name=f"{self._ram.name}_head")
        return self._has_word, self._ram.read(head)

    def writer(self, pushes: Signal, word: Signal) -> Signal:
        self._pushes.assign(pushes)
        self._ram.writes.append((pushes, self._pointer(pushes)[0], word))
        return self._has_room

    def _pointer(self, advances: Signal) -> tuple[Signal, Signal]:
        """Its value now, and in the next cycle."""
        now, last = wire(address_bits(self._ram.depth)), self._ram.depth - 1
        following = mux(advances, mux(compare("eq", now, last), 0, now + 1), now)
        now.assign(register(following, reset=0, name=f"{self._ram.name}_pointer"))
        return now, following
