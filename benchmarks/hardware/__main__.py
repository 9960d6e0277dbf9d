"""Measures the hardware adapters: python -m benchmarks.hardware {peer,epfl CORPUS,reading}"""

import argparse
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.corpus.aiger import read_aiger
from benchmarks.hardware import designs
from benchmarks.hardware.designs import Design
from benchmarks.hardware.passes import run_passes, summary
from benchmarks.hardware.simulation import count_after_yosys, count_flip_flops, simulate
from gaus_pass import Options
from gaus_pass.design import workload
from gaus_pass.mlir import bindings, schedule
from gaus_pass.solver.solve import solve

# pipeline-schedule-linear knows latencies only. An op that is not listed has latency 0.
LIBRARIES = {
    "registered": {"comb.mul": 3} | {f"comb.{op}": 1 for op in ("add", "sub", "icmp", "shru")},
    "multipliers only": {"comb.mul": 3},
}


class Comparison(NamedTuple):
    """Flip-flops, those inside multi-cycle ops included, and latencies."""

    ours: int
    linear: int
    our_latency: int
    linear_latency: int


def reference_verilog(design: Design) -> str:
    return run_passes(design.module("reference"), "", verilog=True)


def compare_with_linear(
    design: Design, latencies: Mapping[str, int], yosys: bool = False
) -> Comparison:
    """Builds `design` with both schedulers, and checks both by simulation."""
    text, reference = design.pipeline(latencies=latencies), reference_verilog(design)
    counts, cycles = [], []
    for pipeline in ("gaus-schedule,gaus-apply", "hw.module(pipeline-schedule-linear)"):
        verilog = run_passes(text, pipeline, verilog=True)
        trace = simulate(design, reference + verilog, stall=False)
        if not trace.is_equal:
            raise RuntimeError(f"{design.name} computes something else after {pipeline}")
        data, inner, _ = count_flip_flops(verilog)
        counts.append(count_after_yosys(verilog) if yosys else data + inner)
        cycles.append(trace.latency)
    return Comparison(*counts, *cycles)


def peer(steps: list[int], yosys: bool) -> bool:
    families = {
        "kernels": [
            *(designs.fir(taps) for taps in (8, 32)),
            *(designs.dot_product(length) for length in (4, 16)),
            *(designs.horner(degree) for degree in (3, 7)),
            designs.alpha_blend(),
        ],
        "random": [designs.random_datapath(seed, n) for n in steps for seed in range(5)],
    }
    passed = True
    print("| Library | Design | Latency | Linear | Ours | Fewer |\n" + "| --- " * 6 + "|")
    for library, latencies in LIBRARIES.items():
        ratios: dict[str, list[float]] = {family: [] for family in families}
        for family, members in families.items():
            for design in members:
                ours, linear, latency, linear_latency = compare_with_linear(
                    design, latencies, yosys
                )
                passed &= ours <= linear and latency == linear_latency
                ratios[family].append(ours / linear)
                _row(library, design.name, latency, linear, ours, f"{1 - ours / linear:.1%}")
        ratios["all"] = [ratio for family in families for ratio in ratios[family]]
        for family, values in ratios.items():
            fewer = 1 - geometric_mean(values)
            _row(library, f"geometric mean, {family}", "", "", "", f"{fewer:.1%}")
    return passed


def epfl(corpus: Path, circuits: list[str], cycle_time: float) -> bool:
    passed = True
    print("| Circuit | Gates | Latency | Bound | Cost | Flip-flops | Seconds | Simulates equal |")
    print("| --- " * 8 + "|")
    for name in circuits:
        circuit = read_aiger(corpus / "epfl" / f"{name}.aig")
        design = designs.and_inverter_graph(name, circuit)
        began = time.process_time()
        scheduled = run_passes(design.module(), f"gaus-schedule{{cycle-time={cycle_time}}}")
        seconds = time.process_time() - began
        length, bound, cost = (summary(scheduled, key) for key in ("length", "bound", "cost"))
        reference, equal = reference_verilog(design), True
        for stall in (False, True):
            applying = f"gaus-apply{{cycle-time={cycle_time} stall={str(stall).lower()}}}"
            verilog = run_passes(scheduled, applying, verilog=True)
            trace = simulate(design, reference + verilog, stall=stall, cycles=300, drain=length + 1)
            built = count_flip_flops(verilog).data
            equal &= trace.is_equal and trace.latency == length
            passed &= equal and built == cost
        _row(name, len(circuit.gates), length, bound, cost, built, f"{seconds:.1f}", equal)
    return passed


def reading(sizes: list[int], repeats: int) -> bool:
    """Times what `gaus-schedule` does besides solving, in CPU seconds, as the best of some runs."""
    passed = True
    print("| Ops | Parse and print | Read and annotate | Ratio |\n" + "| --- " * 4 + "|")
    for size in sizes:
        text = designs.comb_soup(size).module()
        runs = [_time_reading(text) for _ in range(repeats)]
        baseline, ours = (min(times) for times in zip(*runs, strict=True))
        passed &= ours <= 5 * baseline
        _row(size, f"{baseline:.2f} s", f"{ours:.2f} s", f"{ours / baseline:.1f}")
    return passed


def _time_reading(text: str) -> tuple[float, float]:
    solving = 0.0

    def timed_solve(*arguments: Any, **keywords: Any) -> Any:
        nonlocal solving
        began = time.process_time()
        solution = solve(*arguments, **keywords)
        solving += time.process_time() - began
        return solution

    context = bindings.circt_context()
    began = time.process_time()
    module = bindings.ir_of(context).Module.parse(text, context)
    str(module)
    printed = time.process_time()
    with patch.object(workload, "solve", timed_solve):
        schedule(module, Options(objective="latency", cycle_time=2))
    return printed - began, time.process_time() - printed - solving


def _row(*cells: object) -> None:
    shown = (f"{cell:,}" if type(cell) is int else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("peer", help="flip-flops beside pipeline-schedule-linear")
    command.add_argument("--steps", nargs="+", type=int, default=[20, 60, 200])
    command.add_argument("--yosys", action="store_true", help="count after synthesis")
    command.set_defaults(run=peer)
    command = commands.add_parser("epfl", help="pipeline and simulate CORPUS/epfl/*.aig")
    command.add_argument("corpus", type=Path)
    command.add_argument("--circuits", nargs="+", default=["adder", "sin", "max"])
    command.add_argument("--cycle-time", type=float, default=2.0)
    command.set_defaults(run=epfl)
    command = commands.add_parser("reading", help="time to read and annotate a large hw.module")
    command.add_argument("--sizes", nargs="+", type=int, default=[25_000, 100_000, 400_000])
    command.add_argument("--repeats", type=int, default=3)
    command.set_defaults(run=reading)
    arguments = vars(parser.parse_args())
    return 0 if arguments.pop("run")(**arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
