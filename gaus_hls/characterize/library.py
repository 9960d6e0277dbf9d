"""Measures a device, and writes what it found as an operator library."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dialect_adapters.software.ir.operations import APPROXIMATE
from gaus_hls.characterize import circuits
from gaus_hls.characterize.estimates import Calibration, Estimate
from gaus_hls.characterize.measuring import Measurer
from gaus_hls.characterize.plan import COMBINATIONAL, PIPELINED, SAMPLED, SAMPLED_WIDTHS, Measured
from gaus_hls.codegen.hardware import cores_for
from gaus_hls.rtl.cores import Cores
from gaus_hls.rtl.netlist import Signal, binary
from gaus_pass.characterize.device import Implementation
from gaus_pass.library.depths import depth_for
from gaus_pass.library.schema import VERSION, quoted
from gaus_pass.mlir.library import load_library

_STEPS = (2, 4, 8, 12, 16, 20, 24, 32, 48, 64)  # the widths that a delay is stated for
_PARITY_WIDTHS = (4, 16, 64, 256)
_DEFAULT_CLOCK = 15.0  # ns, for the latencies that hold without a cycle-time
# The periods of a sampled unit, over that of a multiplier. The first is the one that is measured.
_SLOWER = (1.15, 1.3, 1.5, 1.75, 2.1, 2.6, 3.5, 6, 1)
_GATES = (
    "arith.andi arith.negf arith.ori arith.xori comb.and comb.or comb.xor synth.* "
    "index.and index.or index.xor"
)
_Results = Mapping[tuple[str, int, int], Implementation]


def characterize(measurer: Measurer, margin: float, most_bits: int) -> str:
    """Every delay is raised by the share `margin`, for designs whose wires are longer."""
    document = _Document(measurer, 1 + margin)
    found = measurer.all("logic", _circuits(COMBINATIONAL, None, most_bits))
    for each in COMBINATIONAL:
        document.add_combinational(each, found)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "logic.toml")).write_text(document.text())
        cores = cores_for(load_library(str(path)))
    found = measurer.all("units", _circuits(PIPELINED, cores, most_bits))
    for each in PIPELINED:
        document.add_pipelined(each, found)
    if most_bits >= 32:
        document.add_sampled(measurer, cores, most_bits)
    return document.text()


def _circuits(
    plan: Sequence[Measured], cores: Cores | None, most_bits: int
) -> dict[tuple[str, int, int], str]:
    return {
        (each.op, width, latency): circuits.operation(
            each.op, each.types.format(width).split(), cores, latency
        )
        for each in plan
        for width, latencies in each.latencies.items()
        for latency in latencies
        if width <= most_bits
    }


class _Document:
    def __init__(self, measurer: Measurer, factor: float) -> None:
        self._device, self._factor = measurer.device, factor
        size = self._device.multiplier_bits

        def product(a: Signal, b: Signal) -> list[Signal]:
            return [binary("mul", a.resized(2 * size), b.resized(2 * size))]

        basics: dict[Any, str] = {width: circuits.parity(width) for width in _PARITY_WIDTHS}
        basics |= {"ram": circuits.block_ram(), "multiplexer": circuits.multiplexer(4)}
        basics["dsp"] = circuits.between_registers([size, size], product)
        periods = {key: e.period * factor for key, e in measurer.all("basics", basics).items()}
        # Each fourfold width of a parity adds one level of LUTs. The first lies by its register.
        level = (periods[_PARITY_WIDTHS[-1]] - periods[_PARITY_WIDTHS[0]]) / (
            len(_PARITY_WIDTHS) - 1
        )
        self._register, self._level = periods[_PARITY_WIDTHS[0]] - level / 2, level
        self._settings = {
            "version": VERSION,
            "register_delay": self._register,
            "multiplexer_delay": periods["multiplexer"] - self._register,
            "multiplier_bits": size,
        }
        if budget := getattr(self._device, "budget", None):
            self._settings["device"] = budget
        self._operators: dict[str, dict[str, Any]] = {}
        self._remarks: dict[str, str] = {}
        self._set(_GATES, delay=level / 2, luts={width: (width + 1) // 2 for width in _STEPS})
        self._set("arith.select comb.mux", delay=level, luts={width: width for width in _STEPS})
        self._set("comb.parity", delay={w: periods[w] - self._register for w in _PARITY_WIDTHS})
        classes = "math.isfinite math.isinf math.isnan math.isnormal"
        self._set(classes, delay=periods[64] - self._register)
        self._remarks |= dict.fromkeys(classes.split(), "  # estimated from comb.parity")
        self._set("comb.mul", latency=0, delay=periods["dsp"] - self._register)
        self._dsp = periods["dsp"]
        access = {"latency": 1, "delay": 2 * level}
        self._set(
            "affine.load memref.load", **access, outgoing_delay=periods["ram"] - self._register
        )
        self._set("affine.store memref.store", **access)

    def add_combinational(self, measured: Measured, found: _Results) -> None:
        widths = [width for width in measured.latencies if (measured.op, width, 0) in found]
        own = [found[measured.op, width, 0] for width in widths]
        delays = np.maximum.accumulate([e.period * self._factor - self._register for e in own])
        steps = [each for each in _STEPS if each <= widths[-1]]
        luts = np.interp(steps, [0, *widths], [0, *(each.luts for each in own)]).round().astype(int)
        self._set(
            measured.stands_for,
            delay=dict(zip(steps, np.interp(steps, widths, delays).tolist(), strict=True)),
            luts=dict(zip(steps, luts.tolist(), strict=True)),
        )

    def add_pipelined(self, measured: Measured, found: _Results) -> None:
        rows = {
            width: {latency: found[measured.op, width, latency] for latency in latencies}
            for width, latencies in measured.latencies.items()
            if (measured.op, width, latencies[0]) in found
        }
        periods = {
            w: {n: e.period * self._factor for n, e in row.items()} for w, row in rows.items()
        }
        if measured.op == "muli" and (size := self._device.multiplier_bits) in periods:
            periods[size] = {n: max(each, self._dsp) for n, each in periods[size].items()}
        entry = self._timed(periods)
        entry["luts"] = {width: min(e.luts for e in row.values()) for width, row in rows.items()}
        entry["dsps"] = {width: max(e.dsps for e in row.values()) for width, row in rows.items()}
        if rows:
            self._set(measured.stands_for, **entry)

    def add_sampled(self, measurer: Measurer, cores: Cores, most_bits: int) -> None:
        widths = [each for each in SAMPLED_WIDTHS if each <= most_bits]
        types = {(e.op, w): e.types.format(w).split() for e in SAMPLED for w in widths}
        periods = [each * (self._dsp - self._register) for each in _SLOWER]
        estimates = {key: Estimate(key[0], each, cores) for key, each in types.items()}
        depths = {key: list(map(e.stages_needed, periods)) for key, e in estimates.items()}
        keys = [(each.op, width) for each in SAMPLED for width in each.measured if width in widths]
        texts = {key: circuits.operation(key[0], types[key], cores, depths[key][0]) for key in keys}
        known = {
            key: Calibration.of(
                estimates[key], depths[key][0], found, found.period * self._factor - self._register
            )
            for key, found in measurer.all("functions", texts).items()
        }
        slowest = max(ratios.delay for (op, _), ratios in known.items() if op in APPROXIMATE)
        for each in SAMPLED:
            rows, luts, dsps = {}, {}, {}
            for width in widths:
                own, estimate = each.like or each.op, estimates[each.op, width]
                ratios = known.get((own, width), known[own, 32])
                delay, least = ratios.delay, self._dsp if estimate.dsps else 0
                if estimate.dsps and (each.op, width) not in known:
                    delay = max(delay, slowest)  # It may route as badly as any function did.
                rows[width] = {
                    n: max(self._register + delay * period, least)
                    for n, period in estimate.periods(depths[each.op, width]).items()
                }
                luts[width] = round(ratios.luts * estimate.luts)
                dsps[width] = round(ratios.dsps * estimate.dsps)
            name = f"{each.dialect}.{each.op}"
            self._set(name, **self._timed(rows), luts=luts, dsps=dsps)
            measured = [f"f{w} at latency {depths[op, w][0]}" for op, w in keys if op == each.op]
            self._remarks[name] = (
                f"  # measured: {', '.join(measured)}"
                if measured
                else f"  # estimated from {each.like}"
            )

    def text(self) -> str:
        lines = [
            f"# Measured by gaus-characterize on {self._device.description}.",
            f"# Delays and periods are in ns, and include a margin of {self._factor - 1:.0%}.",
            "# Where an entry has a remark, all that this does not name as measured is estimated.",
            *(f"{name} = {_toml(value)}" for name, value in self._settings.items()),
            f'\n[memories]\n"*" = {{ ports = {self._device.memory_ports} }}\n\n[operators]',
            *(
                f"{quoted(name)} = {_toml(entry)}{self._remarks.get(name, '')}"
                for name, entry in self._operators.items()
            ),
        ]
        return "\n".join(lines) + "\n"

    def _timed(self, periods: Mapping[int, Mapping[int, float]]) -> dict[str, Any]:
        entry: dict[str, Any] = {"periods": periods}
        if not any(0 in row for row in periods.values()):
            entry["latency"] = {
                w: depth_for([*r.items()], _DEFAULT_CLOCK)[0] for w, r in periods.items()
            }
            entry["outgoing_delay"] = self._level  # for the multiplexer of a carried value
        return entry

    def _set(self, names: str, **entry: Any) -> None:
        self._operators |= dict.fromkeys(names.split(), entry)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{name} = {_toml(each)}' for name, each in value.items())} }}"
    return f"{max(value, 0.0):.2f}" if isinstance(value, float) else str(value)
