"""Takes a kernel through a call: it fills the buffers, runs, and writes everything back."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from gaus_hls.interfaces.axi.arguments import AxiArgument, register_map
from gaus_hls.interfaces.axi.buffers import CopiedMemory
from gaus_hls.interfaces.axi.control import Control
from gaus_hls.interfaces.axi.master import Master
from gaus_hls.interfaces.axi.outside import Ordering, OutsideMemory
from gaus_hls.interfaces.axi.streams import AxiStream
from gaus_hls.interfaces.axi.transfers import Far
from gaus_hls.interfaces.protocol import Bank, Channel, Handshake, MemoryPort
from gaus_hls.rtl.netlist import ONE, Module, Signal, all_of, any_of, flag, register, wire


class AxiInterface:
    def __init__(self, name: str, arguments: Sequence[AxiArgument]) -> None:
        """The results come after the arguments, which count by position."""
        self.arguments, self.registers = arguments, register_map(arguments)
        memories = [each for each in arguments if each.kind == "memory"]
        self.may_stall = not all(each.is_buffered for each in memories)
        self.module = module = Module(name, clock="ap_clk")
        reset, self._aborts = ~module.input("ap_rst_n"), wire()
        module.reset = reset | self._aborts
        self._control = Control(module, reset, self.registers)
        self._master = Master(module, max(4, *(e.size for e in memories))) if memories else None
        self.start, self._is_ending = wire(), wire()
        self._buffers: dict[int, CopiedMemory] = {}
        self._outside: dict[int, OutsideMemory] = {}
        self._orderings = defaultdict[Hashable, Ordering](Ordering)
        self._streams: list[AxiStream] = []
        module.comment += (f"{e.offset:#04x}: {e.argument.name}" for e in self.registers)
        module.comment.append("verilator lint_off SYMRSVDWORD")  # for Vitis's name `interrupt`

    def scalar(self, position: int, width: int) -> Signal:
        return self._control.values[self.arguments[position].name]

    def bank(self, position: int, part: int | None, port: MemoryPort) -> Bank:
        argument = self.arguments[position]
        assert self._master and argument.layout
        far = Far(self._master, self._control.values[argument.name], argument.size, port.width)
        if argument.is_buffered:
            made = CopiedMemory(f"buffer{position}", far, argument.layout, argument.is_needed)
            return self._buffers.setdefault(position, made).banks[part or 0]
        ordering = self._orderings[None if argument.may_alias else position]
        self._outside[position] = OutsideMemory(far, ordering, argument.may_alias)
        return self._outside[position]

    def channel(self, position: int, part: int | None) -> Channel:
        argument = self.arguments[position]
        name = argument.name if part is None else f"{argument.name}_{part}"
        count = argument.counts.get(part or 0)
        self._streams.append(AxiStream(self.module, name, argument.size, count, self._is_ending))
        return self._streams[-1]

    def finish(self, handshake: Handshake) -> None:
        self._handshake = handshake
        for result, source in zip(self._control.results.values(), handshake.results, strict=True):
            result.assign(source)
        self._control.captures.assign(handshake.is_done)

    def close(self) -> list[str]:
        control, master, (is_done, _, is_ready, _) = self._control, self._master, self._handshake
        is_busy, is_loading, is_storing, is_copying, ends = (wire() for _ in range(5))
        begins = control.start & ~is_busy
        has_loaded, has_stored = is_loading & ~is_copying, is_storing & ~is_copying
        is_busy.assign(flag(begins, ends, "calling"))
        is_loading.assign(flag(begins, has_loaded, "loading"))
        self.start.assign(flag(has_loaded, is_ready, "kernel_start"))
        is_storing.assign(flag(is_done, ends, "storing"))
        for buffer in self._buffers.values():
            buffer.close(begins, is_done, has_stored)
        is_copying.assign(any_of(each.is_copying for each in self._buffers.values()))
        for memory in self._outside.values():
            memory.close()
        for ordering in self._orderings.values():
            ordering.close(is_storing)
        is_clean = all_of(each.writer.is_clean for each in self._buffers.values() if each.writer)
        is_clean &= all_of(each.is_clean for each in self._orderings.values())
        is_drained = all_of(each.is_drained for each in self._streams)
        if master:
            master.build()
        has_failed, is_quiet = (master.has_failed, master.is_quiet) if master else (~ONE, ONE)
        self._is_ending.assign(is_storing | has_failed)
        is_over = has_stored & is_clean & is_drained & ~(has_failed | ends)
        ends.assign(register(is_over, ONE, 0, "ends"))
        gives_up = has_failed & is_quiet & is_drained & ~self._aborts
        self._aborts.assign(control.kept(gives_up, ONE, "aborts"))
        control.ends.assign(ends | self._aborts)
        control.fails.assign(self._aborts)
        control.is_idle.assign(~is_busy)
        return [name for name, _, _ in self.module.ports]
