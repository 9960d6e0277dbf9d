"""The ports of Vitis HLS: `ap_ctrl_hs`, `ap_memory`, `ap_vld` and `ap_fifo`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gaus_hls.interfaces.protocol import Bank, Handshake, MemoryPort, PortRequest, PortResponse
from gaus_hls.rtl.netlist import (
    ONE,
    ZERO,
    Module,
    Signal,
    any_of,
    constant,
    flag,
    mux,
    register,
    select,
    wire,
)


class ApInterface:
    may_stall = False

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        self._arguments, self._wires = arguments, list[ApWires]()
        self.module = module = Module(name, clock="ap_clk")
        module.reset, self.start = module.input("ap_rst"), module.input("ap_start")
        self._status = {name: wire() for name in ("ap_done", "ap_idle", "ap_ready")}
        for name, signal in self._status.items():
            module.output(name, signal)

    def scalar(self, position: int, width: int) -> Signal:
        return self.module.input(_name(position, None), width)

    def bank(self, position: int, part: int | None, port: MemoryPort) -> Bank:
        if not port.is_wires:
            return ApMemory(self.module, _name(position, part), port.width, port.latency)
        self._wires.append(ApWires(self.module, _name(position, part), port.width))
        return self._wires[-1]

    def channel(self, position: int, part: int | None) -> "ApFifo":
        return ApFifo(self.module, _name(position, part))

    def finish(self, handshake: Handshake) -> None:
        *status, results = handshake
        for signal, source in zip(self._status.values(), status, strict=True):
            signal.assign(source)
        for position, result in enumerate(results):
            self.module.output(
                "ap_return" if len(results) == 1 else f"ap_return_{position}", result
            )

    def close(self) -> list[str]:
        for each in self._wires:
            each.close(self._status["ap_ready"])
        ports, by_position = self.module.ports, [name for name, _, _ in self.module.ports]
        for index, (name, *rest) in enumerate(ports):
            named = re.sub(r"^arg(\d+)", lambda found: self._arguments[int(found[1])], name)
            ports[index] = named, *rest  # type: ignore[assignment]
        return by_position


@dataclass
class ApMemory:
    module: Module
    name: str
    width: int
    latency: int

    def connect(self, request: PortRequest) -> PortResponse:
        module, (number, address, data, _, reads, writes, _) = self.module, request
        module.output(f"{self.name}_address{number}", address)
        module.output(f"{self.name}_ce{number}", (reads or ZERO) | writes)
        if data:
            module.output(f"{self.name}_we{number}", writes)
            module.output(f"{self.name}_d{number}", data)
        if not reads:
            return PortResponse(constant(0, self.width))
        return PortResponse(module.input(f"{self.name}_q{number}", self.width), ONE, self.latency)


class ApWires:
    """One word, as `ap_none`, `ap_vld` or `ap_ovld`. The input need not follow what is written."""

    def __init__(self, module: Module, name: str, width: int) -> None:
        self._module, self._name = module, name
        self._word, self._is_read = wire(width), False
        self._writes: list[tuple[Signal, Signal]] = []

    def connect(self, request: PortRequest) -> PortResponse:
        self._writes += [(request.writes, request.data)] if request.data else []
        self._is_read |= request.reads is not None
        return PortResponse(register(self._word, request.reads or ZERO, name="word"))

    def close(self, is_ready: Signal) -> None:
        module, name, is_both = self._module, self._name, bool(self._is_read and self._writes)
        width = self._word.width
        word = module.input(name + "_i" * is_both, width) if self._is_read else constant(0, width)
        if self._writes:
            writes, data = any_of(each for each, _ in self._writes), select(self._writes)
            module.output(name + "_o" * is_both, data)
            module.output(name + "_o" * is_both + "_ap_vld", writes)
            is_written = flag(writes & ~is_ready, is_ready, "written")
            word = mux(is_written, register(data, writes, name="word"), word)
        self._word.assign(word)


@dataclass
class ApFifo:
    module: Module
    name: str

    def reader(self, pops: Signal, width: int) -> tuple[Signal, Signal]:
        word = self.module.input(f"{self.name}_dout", width)
        has_word = self.module.input(f"{self.name}_empty_n")
        self.module.output(f"{self.name}_read", pops)
        return has_word, word

    def writer(self, pushes: Signal, word: Signal) -> Signal:
        self.module.output(f"{self.name}_din", word)
        has_room = self.module.input(f"{self.name}_full_n")
        self.module.output(f"{self.name}_write", pushes)
        return has_room


def _name(position: int, part: int | None) -> str:
    return f"arg{position}" if part is None else f"arg{position}_{part}"
