"""Writes the test bench of a module and its data, and reads back what the simulation left."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gaus_hls.sim.banks import BankLayout
from gaus_hls.sim.data import Stimulus
from gaus_hls.sim.reference.elements import ElementType
from gaus_hls.sim.reference.protocol import Words
from gaus_pass.support.templates import code_templates

BENCH = "gaus_bench"
#: What one call left, by name. A word with an unknown bit is masked.
Outputs = dict[str, np.ma.MaskedArray]
_DIGITS = np.array(["0123456789abcdef".find(chr(n)) % 256 for n in range(256)], np.uint8)


@dataclass(frozen=True, kw_only=True)
class BenchSettings:
    most_cycles: int
    #: The chance, in percent, that a stream outside is empty or full in a cycle.
    stalls: int = 0
    seed: int = 0
    has_waveform: bool = False
    #: As in `FunctionHardware`.
    late_writes: Mapping[int, int | None] = field(default_factory=dict)
    #: Whether the module itself keeps the writes of two calls apart.
    overlaps: bool = False
    #: Wires of the module. The bench prints for how many cycles each was high in each run.
    probes: Sequence[str] = ()


class Bench:
    """It knows the module by its ports alone: each one's width, and whether it is an output."""

    def __init__(self, ports: Mapping[str, tuple[int, bool]], data: Stimulus, folder: Path) -> None:
        self._ports, self._data, self._folder = ports, data, folder
        self._places: dict[str, Words] = {}

    def write(self, top: str, layouts: Sequence[BankLayout], settings: BenchSettings) -> None:
        """`top` is the module's name in Verilog."""
        groups: dict[str, list[Any]] = {"memory": [], "stream": [], "scalar": []}
        for position, (name, kind, element, *_) in enumerate(self._data.parameters):
            given = [call[position] for call in self._data.calls]
            common: dict[str, Any] = {"name": name, "width": 8 * element.size}
            if kind == "scalar":
                self._save(f"{name}_in", element, np.stack(given))
                groups[kind].append(common)
            elif kind == "memory":
                common |= {"lag": settings.late_writes.get(position, 0)}
                groups[kind].append(common | self._memory(name, element, layouts[position], given))
            for row, fifo in enumerate(
                self._data.parameters[position].parts if kind == "stream" else ()
            ):
                counts = [outcome.consumed[fifo] for outcome in self._data.outcomes]
                read = [each[row, :count] for each, count in zip(given, counts, strict=True)]
                self._save(
                    f"{fifo}_in", element, np.concatenate([*read, np.zeros(1, read[0].dtype)])
                )
                groups[kind].append(common | {"name": fifo, "counts": counts})
        text = (
            code_templates(__package__)
            .get_template("bench.sv.jinja")
            .render(
                groups,
                bench=BENCH,
                top=top,
                ports=self._ports,
                results=list(zip(self._result_ports(), self._data.results, strict=True)),
                runs=len(self._data.calls),
                settings=settings,
            )
        )
        (self._folder / "bench.sv").write_text(text)

    def outputs(self) -> list[Outputs]:
        expected = [outcome.outputs for outcome in self._data.outcomes]
        found: list[Outputs] = [{} for _ in expected]
        for parameter in (*self._data.parameters, *self._data.results):
            for name in (each for each in parameter.parts if each in expected[0]):
                if parameter.kind == "memory":
                    files = (f"{name}_out{run}" for run in range(len(found)))
                    words = [self._load(e, parameter.element)[self._places[name]] for e in files]
                else:
                    ends = np.cumsum([each[name].size for each in expected[:-1]], dtype=int)
                    words = np.split(self._load(f"{name}_out", parameter.element), ends)
                for outputs, wanted, each in zip(found, expected, words, strict=True):
                    is_stream = parameter.kind == "stream"
                    outputs[name] = each if is_stream else each.reshape(wanted[name].shape)
        return found

    def _result_ports(self) -> list[str]:
        count = len(self._data.results)
        return ["ap_return"] if count == 1 else [f"ap_return_{n}" for n in range(count)]

    def _memory(
        self, name: str, element: ElementType, layout: BankLayout, given: Sequence[Words]
    ) -> dict[str, Any]:
        matches = [re.fullmatch(rf"({name}(?:_(\d+))?)_ce(\d+)", port) for port in self._ports]
        ports = [(found[1], int(found[2] or 0), found[3]) for found in matches if found]
        matches = [re.fullmatch(rf"{name}(?:_(\d+))?(_i|_o)?", port) for port in self._ports]
        wires = [(e[0], int(e[1] or 0), self._ports[e[0]][1]) for e in matches if e]
        is_banked = any(each[0] != name for each in ports) or any(e and e[1] for e in matches)
        places, depth = layout.places(given[0].shape, is_banked)
        self._places[name], size = places, (int(places.max(initial=0)) // depth + 1) * depth
        for run, words in enumerate(given):
            spread = np.zeros(size, words.dtype)
            spread[places] = words.ravel()
            self._save(f"{name}_in{run}", element, spread)
        return {
            "ports": ports,
            "wires": wires,
            "depth": depth,
            "size": size,
            "latency": layout.latency,
        }

    def _save(self, name: str, element: ElementType, words: Words) -> None:
        text = element.pack(words)[:, ::-1].tobytes().hex("\n", element.size)
        (self._folder / f"{name}.hex").write_text(text + "\n")

    def _load(self, name: str, element: ElementType) -> Any:
        text = np.fromfile(self._folder / f"{name}.hex", np.uint8)
        digits: Words = _DIGITS[text.reshape(-1, 2 * element.size + 1)[:, -2::-1]]
        is_unknown = (digits > 15).any(1)
        digits[is_unknown] = 0
        return np.ma.array(element.unpack(digits[:, ::2] | digits[:, 1::2] << 4), mask=is_unknown)
