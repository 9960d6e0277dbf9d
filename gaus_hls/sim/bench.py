"""Writes the test bench of a module and its data, and reads back what the simulation left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from dialect_adapters.software.building.functions import FunctionHardware
from gaus_hls.sim.data import Expectation
from gaus_pass.rtl.memories import Layout, Memory
from gaus_pass.rtl.streams import Stream

BENCH = "gaus_bench"
#: A word that has a bit that is unknown is None.
Words = list[int | None]


@dataclass(frozen=True, kw_only=True)
class Settings:
    most_cycles: int
    #: The chance, in percent, that a stream outside is empty or full in a cycle.
    stalls: int = 0
    seed: int = 0
    has_waveform: bool = False


class Bench:
    def __init__(self, hardware: FunctionHardware, expected: Expectation, folder: Path) -> None:
        self._hardware, self._expected, self._folder = hardware, expected, folder
        #: For each memory, the bank and the address of each of its words, and the size of a bank.
        self._places = {
            position: _places(store.layout, expected.arguments[position].shape or ())
            for position, store in enumerate(hardware.arguments)
            if isinstance(store, Memory)
        }

    def write(self, top: str, settings: Settings) -> None:
        """`top` is the module's name in Verilog."""
        hardware, runs = self._hardware, self._expected.runs
        memories, streams, scalars = [], [], []
        for position, store in enumerate(hardware.arguments):
            given = [run.before[position] for run in runs]
            if isinstance(store, Memory):
                places, depth = self._places[position]
                size = int(places.max(initial=0)) // depth * depth + depth
                memories.append((f"arg{position}", store, depth, size))
                for number, words in enumerate(given):
                    spread = np.zeros(size, object)
                    spread[places] = words
                    self._save(f"arg{position}_in{number}", spread.tolist())
            elif isinstance(store, Stream):
                counts = [len(each) for each in given]
                streams.append((f"arg{position}", store, counts))
                self._save(f"arg{position}_in", [word for each in given for word in each] + [0])
            else:
                scalars.append((f"arg{position}", store.width, [each[0] for each in given]))
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        text = environment.get_template("bench.sv.jinja").render(
            bench=BENCH,
            top=top,
            ports=[
                (name, signal.width, is_output) for name, signal, is_output in hardware.module.ports
            ],
            memories=memories,
            streams=streams,
            scalars=scalars,
            runs=len(runs),
            settings=settings,
        )
        (self._folder / "bench.sv").write_text(text)

    def words(self, position: int, run: int) -> Words:
        """Those of a memory after a run, or those written to a stream during it."""
        store = self._hardware.arguments[position]
        if isinstance(store, Memory):
            spread = self._load(f"arg{position}_out{run}")
            return [spread[place] for place in self._places[position][0]]
        return (
            self._load(f"arg{position}_out{run}")
            if isinstance(store, Stream) and store.pushes
            else []
        )

    def results(self, run: int) -> Words:
        return self._load(f"results{run}")

    def _save(self, name: str, words: Sequence[int]) -> None:
        (self._folder / f"{name}.hex").write_text("".join(f"{word:x}\n" for word in words))

    def _load(self, name: str) -> Words:
        lines = (self._folder / f"{name}.hex").read_text().lower().split()
        return [None if "x" in line or "z" in line else int(line, 16) for line in lines]


def _places(layout: Layout, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """Where each element lies if the banks follow each other, and the words of one bank."""
    subscripts = np.indices(shape).reshape(len(shape), math.prod(shape))
    bank = address = np.zeros(math.prod(shape), int)
    for dim, subscript in enumerate(subscripts):
        banks, words = layout.sizes(dim)
        is_cyclic = layout.partitions.get(dim, (True,))[0]
        bank = bank * banks + (subscript % banks if is_cyclic else subscript // words)
        address = address * words + (subscript // banks if is_cyclic else subscript % words)
    depth = int(address.max(initial=0)) + 1
    return bank * depth + address, depth
