"""The ports of Vitis HLS: `ap_ctrl_hs`, `ap_memory` and `ap_fifo`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gaus_hls.interfaces.protocol import Handshake, PortRequest, PortResponse
from gaus_hls.rtl.netlist import ZERO, Module, Signal, constant, wire


class ApInterface:
    may_stall = False

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self.module = module = Module(name, clock="ap_clk")
        module.reset, self.start = module.input("ap_rst"), module.input("ap_start")
        self._status = {name: wire() for name in ("ap_done", "ap_idle", "ap_ready")}
        for name, signal in self._status.items():
            module.output(name, signal)

    def scalar(self, position: int, width: int) -> Signal:
        return self.module.input(_name(position, None), width)

    def bank(self, position: int, part: int | None, width: int) -> "ApMemory":
        return ApMemory(self.module, _name(position, part), width)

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

    def name_ports(self) -> list[str]:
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

    def connect(self, request: PortRequest) -> PortResponse:
        module, (number, address, data, _, reads, writes) = self.module, request
        module.output(f"{self.name}_address{number}", address)
        module.output(f"{self.name}_ce{number}", (reads or ZERO) | writes)
        if data:
            module.output(f"{self.name}_we{number}", writes)
            module.output(f"{self.name}_d{number}", data)
        if not reads:
            return PortResponse(constant(0, self.width))
        return PortResponse(module.input(f"{self.name}_q{number}", self.width))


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
