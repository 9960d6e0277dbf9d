"""Builds streams: FIFOs inside the module, or `ap_fifo` ports."""

from gaus_pass.rtl.netlist import (
    ZERO,
    Module,
    Ram,
    Signal,
    address_bits,
    any_of,
    compare,
    mux,
    register,
    select,
    wire,
)
from gaus_pass.rtl.units import Issue


class Stream:
    """With a `module`, its other end lies outside that. Its first access gives it its width."""

    def __init__(self, name: str, depth: int, module: Module | None = None) -> None:
        self.name, self.width, self._depth, self._module = name, 0, depth, module
        self.pops: list[Signal] = []
        self.pushes: list[tuple[Signal, Signal]] = []
        self._enables: list[Signal] = []
        self._has_word, self._has_room, self._head = wire(), wire(), ZERO

    def read(self, issue: Issue, width: int) -> Signal:
        """The word, in the cycle of `issue`."""
        self._head = self._head if self.pops else wire(width)
        self.width, task = width, issue.timeline.task
        task.stalls.append(issue.active & ~self._has_word)
        self.pops.append(issue.active & task.enable)
        return self._head

    def write(self, issue: Issue, word: Signal) -> None:
        self.width, task = word.width, issue.timeline.task
        task.stalls.append(issue.active & ~self._has_room)
        self.pushes.append((issue.active, word))
        self._enables.append(issue.active & task.enable)

    def build(self) -> None:
        pops, pushes = any_of(self.pops), any_of(self._enables)
        if (module := self._module) is None:
            self._fifo(pops, pushes)
            return
        if self.pops:
            self._head.assign(module.input(f"{self.name}_dout", self.width))
            self._has_word.assign(module.input(f"{self.name}_empty_n"))
            module.output(f"{self.name}_read", pops)
        if self.pushes:
            module.output(f"{self.name}_din", select(self.pushes))
            self._has_room.assign(module.input(f"{self.name}_full_n"))
            module.output(f"{self.name}_write", pushes)

    def _fifo(self, pops: Signal, pushes: Signal) -> None:
        """A word that is written, or a place that is freed, can be used in the next cycle."""
        count, changes = wire(self._depth.bit_length()), pops ^ pushes
        count.assign(register(mux(pushes, count + 1, count - 1), changes, 0, f"{self.name}_count"))
        has_word = pushes | compare("ne", count, 1)
        has_room = pops | compare("ne", count, self._depth - 1)
        self._has_word.assign(register(has_word, changes, 0, f"{self.name}_empty_n"))
        self._has_room.assign(register(has_room, changes, 1, f"{self.name}_full_n"))
        if self.pops:
            ram = Ram(self.name, self._depth, self.width, has_no_collisions=False)
            ram.writes += (
                [(pushes, self._pointer(pushes)[0], select(self.pushes))] if self.pushes else []
            )
            # An address from a plain register lets synthesis take a block RAM.
            self._head.assign(ram.read(register(self._pointer(pops)[1], name=f"{self.name}_head")))

    def _pointer(self, advances: Signal) -> tuple[Signal, Signal]:
        """Its value now, and in the next cycle."""
        now = wire(address_bits(self._depth))
        following = mux(advances, mux(compare("eq", now, self._depth - 1), 0, now + 1), now)
        now.assign(register(following, reset=0, name=f"{self.name}_pointer"))
        return now, following
