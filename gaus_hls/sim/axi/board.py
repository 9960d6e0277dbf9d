"""A simulated board: the registers of an AXI design, and the memory and the streams around it."""

import json
import random
import re
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from gaus_hls.rtl.netlist import Module
from gaus_hls.sim.bench import BENCH
from gaus_hls.sim.signals import postponing
from gaus_hls.sim.simulators import failure, started
from gaus_pass.model.errors import GausError
from gaus_pass.support.templates import code_templates

_SETTINGS = "settings.json"
_PAUSE = 4096  # cycles
_PAGE, _WIDEST = 4096, 128  # bytes


class BoardSettings(NamedTuple):
    simulator: str = "icarus"
    #: The chance, in percent, that a channel pauses in a cycle.
    stalls: int = 0
    seed: int = 0
    most_cycles: int = 100_000_000
    sources: Sequence[Path] = ()
    has_waveform: bool = False


class BoardBuffer(np.memmap):
    """An array in the board's memory, with the methods of PYNQ's buffers. It has no cache."""

    device_address: int

    def invalidate(self) -> None:
        """There is nothing to fetch."""


class Board:
    """It has `read` and `write` for a driver. The clock runs only within its methods."""

    def __init__(
        self, connection: Connection, place: Path, settings: BoardSettings, channels: Sequence[str]
    ) -> None:
        self._connection, self._place = connection, place
        self._settings, self._channels = settings, channels
        self._random, self._free = random.Random(settings.seed), 1 << 32

    def read(self, offset: int) -> int:
        self._check()
        return int(self._ask("read", offset))

    def write(self, offset: int, word: int | bytes) -> None:
        """Bytes are written with their strobes."""
        self._ask("write", offset, word if isinstance(word, bytes) else word.to_bytes(4, "little"))

    def allocate(self, shape: int | Sequence[int], dtype: Any, alignment: int = 0) -> BoardBuffer:
        """Zeros at a random address, which suits their type. Bytes may stand for any type."""
        shape, dtype = tuple(np.atleast_1d(shape).tolist()), np.dtype(dtype)
        step = alignment or (_WIDEST if dtype == np.uint8 else dtype.itemsize)
        address = self._free + self._random.randrange(_PAGE // 2, _PAGE, step)
        buffer = BoardBuffer(path := self._place / f"{address:x}.bin", dtype, "w+", shape=shape)
        buffer.device_address = address
        self._free += (buffer.nbytes // _PAGE + 3) * _PAGE
        self._ask("map", address, str(path))
        return buffer

    def send(self, stream: str, words: Sequence[int]) -> None:
        """Offers the bits of these words as one packet."""
        self._ask("send", stream, [int(each) for each in words])

    def receive(self, stream: str) -> list[list[int]]:
        """The packets that have ended since the last call."""
        return list(self._ask("receive", stream))

    def pause(self) -> None:
        """Lets the clock run for a while, or until the interrupt."""
        self._ask("run", _PAUSE)

    @property
    def cycles(self) -> int:
        """From the start of the latest call to its interrupt, if that is enabled."""
        began, ended = self.look("started", "ended")
        return ended - began

    @property
    def refusals(self) -> list[str]:
        """The accesses that the memory has answered with an error."""
        return list(self._ask("look", [])[1])

    def look(self, *signals: str) -> list[int]:
        """The values of some ports of the design, or of registers of the bench."""
        return list(self._ask("look", list(signals))[0])

    def _check(self) -> None:
        cycle, began, ended, broken = self.look("cycle", "started", "ended", "broken")
        if broken:
            name = self._channels[broken - 1]
            raise GausError(f"{name}VALID came with unknown bits, or did not wait for {name}READY")
        if cycle - max(began, ended) > self._settings.most_cycles:
            raise GausError(f"it is still running after {self._settings.most_cycles:,} cycles")

    def _ask(self, *command: Any) -> Any:
        self._connection.send(command)
        return self._connection.recv()


@contextmanager
def opened(
    module: Module, top: str, verilog: str, folder: Path | None, settings: BoardSettings
) -> Iterator[Board]:
    """`top` is the module's name in Verilog. The files stay in `folder`, if there is one."""
    if find_spec("cocotbext") is None:
        raise GausError("simulating AXI needs cocotbext-axi: pip install 'gaus-pass[axi]'")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="gaus-axi-")))
        place, address = (folder or scratch).resolve(), str(scratch / "socket")
        channels = _write_bench(module, top, verilog, place, settings, address)
        listener = stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        listener.settimeout(0.2)
        sources = [
            place / "kernel.sv",
            place / "bench.sv",
            *(e.resolve() for e in settings.sources),
        ]
        command = [sys.executable, "-m", f"{__package__}.models", settings.simulator, BENCH]
        log = stack.enter_context((scratch / "log").open("w+"))
        with postponing():
            process = stack.enter_context(started([*command, *map(str, sources)], place, log))
        with suppress(EOFError, ConnectionError):
            while process.poll() is None:
                with suppress(TimeoutError):
                    peer = listener.accept()[0]
                    break
            else:
                raise EOFError
            with Connection(peer.detach()) as connection:
                yield Board(connection, scratch, settings, channels)
                connection.send(None)
            process.wait()
            return
        process.wait()
        raise failure(
            settings.simulator, (scratch / "log").read_text(errors="replace").splitlines(True)
        )


def _write_bench(
    module: Module, top: str, verilog: str, place: Path, settings: BoardSettings, address: str
) -> list[str]:
    """Returns the prefix of each channel that the design drives."""
    ports = {name: (signal.width, is_output) for name, signal, is_output in module.ports}
    outputs = [name for name, (_, is_output) in ports.items() if is_output]
    fields = "ID|ADDR|LEN|SIZE|DATA|STRB|LAST|RESP"
    channels = {
        prefix: {e: ports[e][0] for e in outputs if re.fullmatch(rf"{prefix}({fields})", e)}
        for prefix in (each.removesuffix("VALID") for each in outputs if each.endswith("VALID"))
    }
    text = (
        code_templates(__package__)
        .get_template("bench.sv.jinja")
        .render(
            bench=BENCH,
            top=top,
            ports=ports,
            channels=channels,
            probes=module.probes,
            has_waveform=settings.has_waveform,
        )
    )
    streams = {n.removesuffix("_TDATA"): n in outputs for n in ports if n.endswith("_TDATA")}
    told = {"stalls": settings.stalls, "seed": settings.seed, "address": address}
    told |= {"streams": streams, "has_master": "m_axi_gmem_ARVALID" in ports}
    for name, content in (
        ("kernel.sv", verilog),
        ("bench.sv", text),
        (_SETTINGS, json.dumps(told)),
    ):
        (place / name).write_text(content)
    return list(channels)
