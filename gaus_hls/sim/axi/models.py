"""Runs inside the simulator: it connects the bus models, and does what a `Board` asks."""

import json
import logging
import mmap
import os
import random
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, First, RisingEdge, Timer
from cocotbext import axi

_PERIOD = 10  # ns
_FILLER = b"\xa5"  # the bytes beside a buffer


class _MappedMemory:
    """Each buffer is a file. An access to any other byte gets an error."""

    def __init__(self) -> None:
        self.buffers: dict[int, mmap.mmap] = {}
        self.refusals: list[str] = []

    async def read(self, address: int, length: int) -> bytes:
        """The model reads a whole beat, which may reach past a buffer's ends."""
        for base, data in self.buffers.items():
            if base < address + length and address < base + len(data):
                found = data[max(address - base, 0) : address + length - base]
                return (_FILLER * (base - address) + found).ljust(length, _FILLER)
        return self._refuse("read", address)

    async def write(self, address: int, words: bytes) -> None:
        for base, data in self.buffers.items():
            if base <= address <= base + len(data) - len(words):
                data[address - base : address - base + len(words)] = words
                return
        self._refuse("wrote", address)

    def _refuse(self, verb: str, address: int) -> bytes:
        self.refusals.append(f"it {verb} the address {address:#x}, which lies in no buffer")
        raise ValueError(address)


class _BusModels:
    """Its public methods are the commands."""

    def __init__(self, top: Any, settings: dict[str, Any]) -> None:
        self._top, self._memory, self._settings = top, _MappedMemory(), settings
        self._random = random.Random(settings["seed"])
        clock = top.ap_clk, top.ap_rst_n
        bus = axi.AxiLiteBus.from_prefix(top, "s_axi_control")
        self._control = axi.AxiLiteMaster(bus, *clock, reset_active_level=False)
        ends = [self._control]
        if settings["has_master"]:
            bus = axi.AxiBus.from_prefix(top, "m_axi_gmem")
            ends.append(axi.AxiSlave(bus, *clock, self._memory, reset_active_level=False))
        self._streams = {
            name: (axi.AxiStreamSink if is_output else axi.AxiStreamSource)(
                axi.AxiStreamBus.from_prefix(top, name), *clock, False, byte_lanes=1
            )
            for name, is_output in settings["streams"].items()
        }
        channels = [
            getattr(side, f"{name}_channel")
            for end in ends
            for side, names in ((end.write_if, ("aw", "w", "b")), (end.read_if, ("ar", "r")))
            for name in names
        ]
        for each in (*channels, *self._streams.values()) if settings["stalls"] else ():
            each.set_pause_generator(self._pauses(self._awaited(each, ends[-1])))

    def _awaited(self, channel: Any, memory: Any) -> Callable[[], bool]:
        """A receiver may wait for valid, and a slave for data before it takes an address."""
        if not hasattr(channel, "recv") or self._random.random() < 0.5:
            return lambda: True
        valid = channel.bus.tvalid if isinstance(channel, axi.AxiStreamSink) else channel.valid
        if isinstance(memory, axi.AxiSlave) and channel is memory.write_if.aw_channel:
            data = memory.write_if.w_channel
            return lambda: data.valid.value == 1 or not data.empty()
        return lambda: bool(valid.value == 1)

    def _pauses(self, may_go: Callable[[], bool]) -> Iterator[bool]:
        while True:
            yield not may_go() or self._random.randrange(100) < self._settings["stalls"]

    async def read(self, offset: int) -> int:
        return int(await self._control.read_dword(offset))

    async def write(self, offset: int, data: bytes) -> None:
        await self._control.write(offset, data)

    async def map(self, address: int, path: str) -> None:
        with open(path, "r+b") as file:
            self._memory.buffers[address] = mmap.mmap(file.fileno(), 0)

    async def send(self, name: str, words: list[int]) -> None:
        await self._streams[name].send(words)

    async def receive(self, name: str) -> list[list[int]]:
        sink = self._streams[name]
        return [list(sink.recv_nowait().tdata) for _ in range(sink.count())]

    async def run(self, cycles: int) -> None:
        """It ends sooner with the interrupt."""
        await ClockCycles(self._top.ap_clk, 2)  # One that was just cleared takes a cycle to fall.
        if self._top.interrupt.value != 1:
            await First(RisingEdge(self._top.interrupt), Timer(cycles * _PERIOD, "ns"))
        await ClockCycles(self._top.ap_clk, 2)

    async def look(self, names: list[str]) -> tuple[list[int], list[str]]:
        """The values of some signals of the bench, and the accesses that were refused."""
        return [int(getattr(self._top, each).value) for each in names], self._memory.refusals


@cocotb.test()
async def serve(top: Any) -> None:
    settings = json.loads(Path("settings.json").read_text())
    logging.disable(logging.WARNING)  # The models tell of each word.
    top.ap_rst_n.value = 0
    Clock(top.ap_clk, _PERIOD, "ns").start()
    await ClockCycles(top.ap_clk, 4)
    bench = _BusModels(top, settings)
    await ClockCycles(top.ap_clk, 2)
    top.ap_rst_n.value = 1
    with Client(settings["address"]) as board:
        while command := board.recv():
            board.send(await getattr(bench, command[0])(*command[1:]))


def main(simulator: str, top: str, *sources: str) -> None:
    """Builds the bench in the current folder, and runs `serve` in it."""
    from cocotb_tools.runner import get_runner

    os.environ.pop("PYTEST_CURRENT_TEST", None)  # The runner would take itself for that test.
    runner, flags = get_runner(simulator), ["-Wno-fatal", "-Wno-lint"] * (simulator == "verilator")
    common: dict[str, Any] = {"hdl_toplevel": top, "build_dir": ".", "timescale": ("1ns", "1ps")}
    runner.build(sources=list(sources), build_args=flags, always=True, **common)
    runner.test("gaus_hls.sim.axi.models", **common)


if __name__ == "__main__":
    main(*sys.argv[1:])
