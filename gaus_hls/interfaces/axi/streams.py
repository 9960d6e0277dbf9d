"""AXI4-Stream. A FIFO at each port keeps the kernel's stalls off its signals."""

from dataclasses import dataclass

from gaus_hls.interfaces.local import LocalFifo
from gaus_hls.rtl.netlist import ONE, Module, Signal, compare, concat, flag, mux, register, wire

_DEPTH = 2


@dataclass
class AxiStream:
    module: Module
    name: str
    #: The bytes of a word, and the words that a run writes if those are known.
    size: int
    count: int | None
    #: Whether the kernel has ended, or must not go on.
    is_ending: Signal
    #: Whether all that was written has left.
    is_drained: Signal = ONE

    def reader(self, pops: Signal, width: int) -> tuple[Signal, Signal]:
        data = self.module.input(f"{self.name}_TDATA", 8 * self.size)
        is_valid, has_room = self.module.input(f"{self.name}_TVALID"), wire()
        self.module.output(f"{self.name}_TREADY", has_room)
        self.module.input(f"{self.name}_TLAST")
        fifo = LocalFifo(self.name, _DEPTH, width, True, True)
        has_room.assign(fifo.writer(is_valid & has_room, data[:width]))
        return fifo.reader(pops, width)

    def writer(self, pushes: Signal, word: Signal) -> Signal:
        fifo = LocalFifo(self.name, _DEPTH, word.width + 1, True, True)
        has_room, pops = wire(), wire()
        if self.count:
            sent = wire(self.count.bit_length())
            is_last, is_held = compare("eq", sent, self.count - 1), None
            sent.assign(register(mux(is_last, 0, sent + 1), pushes, 0, "sent"))
        else:  # Only the next word, or the end of the run, tells whether a word is the last.
            is_held, is_last = wire(), self.is_ending
            passes = is_held & (pushes | (is_last & has_room))
            is_held.assign(flag(pushes, passes, "held"))
            pushes, word = passes, register(word, pushes, name="held")
        has_room.assign(fifo.writer(pushes, concat(is_last, word)))
        is_valid, head = fifo.reader(pops, word.width + 1)
        data = head[:-1].resized(8 * self.size, is_signed=word.width > 1)
        self.module.output(f"{self.name}_TDATA", data)
        self.module.output(f"{self.name}_TVALID", is_valid)
        pops.assign(is_valid & self.module.input(f"{self.name}_TREADY"))
        self.module.output(f"{self.name}_TLAST", head[-1])
        self.is_drained = ~(is_valid | is_held if is_held else is_valid)
        return has_room & ~self.is_ending
