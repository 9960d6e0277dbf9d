"""Places and routes on an ECP5: does a design meet its clock, and how does it do beside others?

python -m benchmarks.hardware.placed STORE datapaths [--clocks NS...]
python -m benchmarks.hardware.placed STORE kernels [PATH...] [--corpus CORPUS] [--options TEXT]
python -m benchmarks.hardware.placed STORE race --xls-python PYTHON
"""

import argparse
import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.hardware import peers
from benchmarks.hardware.datapaths import datapaths
from benchmarks.hardware.designs import Design
from benchmarks.hardware.harness import around_datapath, around_kernel
from benchmarks.hardware.passes import run_passes, summary
from gaus_hls.characterize.measuring import Measurer
from gaus_hls.passes.flow import whole_flow
from gaus_pass.characterize import Implementation
from gaus_pass.characterize.ecp5 import Ecp5
from gaus_pass.support.threads import core_count


class RecordingEcp5(Ecp5):
    """Keeps each circuit and nextpnr's report of its timing."""

    def __init__(self, store: Path) -> None:
        super().__init__()
        self._store = store

    def implement(self, verilog: Path, top: str) -> Implementation:
        found = super().implement(verilog, top)
        (folder := self.folder(verilog.read_text())).mkdir(exist_ok=True)
        for path in (verilog, verilog.with_name("timing.json")):
            shutil.copy(path, folder)
        return found

    def folder(self, circuit: str) -> Path:
        digest = hashlib.sha256(f"{self.description}\n{circuit}".encode()).hexdigest()
        return self._store / digest[:24]

    def critical_path(self, circuit: str) -> list[str]:
        """A line for each net of the slowest path between registers, with the time at its end."""
        report = json.loads((self.folder(circuit) / "timing.json").read_text())
        (steps,) = (
            each["path"]
            for each in report["critical_paths"]
            if "<async>" not in (each["from"], each["to"])
        )
        start = _short(steps[0]["from"]["cell"])
        lines, time, logic = [f"{'ns':>6} {'logic':>6} {'wire':>6}  from {start}"], 0.0, 0.0
        for step in steps:
            time += step["delay"]
            if step["type"] != "routing":
                logic += step["delay"]
            elif step["delay"]:  # The links of a carry chain take no time, and get no line.
                net = _short(step["net"])
                lines.append(f"{time:6.2f} {logic:6.2f} {step['delay']:6.2f}  {net}")
                logic = 0.0
        end = steps[-1]["to"]
        return [*lines, f"{time:6.2f} {logic:6.2f} {'':6}  {_short(end['cell'])}.{end['port']}"]


def _short(name: str) -> str:
    """Yosys names a net after the way to it from a signal. This keeps the signal."""
    return re.sub(r"_(LUT4|CCU2C|PFUMX|L6MUX21|TRELLIS_FF|MULT18X18D|DP16KD)_.*", r"~", name)


def ours(design: Design, options: str) -> tuple[str, int]:
    """The Verilog, and `gaus.cost`."""
    scheduled = run_passes(design.module(), f"gaus-schedule{{{options}}}")
    return run_passes(scheduled, f"gaus-apply{{{options}}}", verilog=True), summary(
        scheduled, "cost"
    )


def clocks_of_datapaths(
    measurer: Measurer, library: str, clocks: Sequence[float], only: str
) -> None:
    circuits, costs = {}, {}
    for design in (each for each, _ in datapaths() if each.name.startswith(only)):
        for clock in clocks:
            verilog, cost = ours(design, f"library={library} cycle-time={clock}")
            circuits[design.name, clock], own = around_datapath(design, verilog)
            costs[design.name, clock] = cost, own
    found = measurer.all("datapaths", circuits)
    more = {key: (costs[key][0], each.flip_flops - costs[key][1]) for key, each in found.items()}
    _print_slacks(found, ("gaus.cost", "flip-flops"), more)


def kernel_files(paths: Iterable[Path]) -> list[Path]:
    return [each for p in paths for each in (sorted(p.rglob("*.mlir")) if p.is_dir() else [p])]


def kernel_circuit(path: Path, options: str) -> tuple[str, int | None]:
    """The kernel in its harness, and its `gaus.cycles` if it has any.

    The kernel is the function that has the file's name, or else the last one that is built.
    """
    *planning, lowering = map(str, whole_flow(options))
    scheduled = run_passes(path.read_text(), ",".join(planning))
    verilog = run_passes(scheduled, lowering, verilog=True)
    built = re.findall(r"^module (\w+)\(\s*input\s+ap_clk", verilog, re.MULTILINE)
    top = path.stem if path.stem in built else built[-1]
    cycles = re.search(rf"func\.func .*@{top}\(.*\bgaus\.cycles = (\d+)", scheduled)
    return around_kernel(verilog, top), int(cycles[1]) if cycles else None


def clocks_of_kernels(
    store: Path,
    jobs: int,
    library: str,
    clocks: Sequence[float],
    files: Sequence[Path],
    paths: bool,
    options: str,
) -> None:
    circuits, cycles = {}, {}
    stems_differ = len({path.stem for path in files}) == len(files)
    for path in files:
        for clock in clocks:
            key = path.stem if stems_differ else str(path), clock
            try:
                circuits[key], cycles[key] = kernel_circuit(
                    path, f"library={library} cycle-time={clock} {options}"
                )
            except RuntimeError as error:
                raise SystemExit(f"{path} does not compile at {clock:g} ns:\n{error}") from None
    device = RecordingEcp5(store)
    found = Measurer(device, store, jobs, None).all("kernels", circuits)
    more = {key: (cycles[key], each.luts, each.flip_flops) for key, each in found.items()}
    _print_slacks(found, ("gaus.cycles", "LUTs", "flip-flops"), more)
    for (name, clock), circuit in circuits.items():
        if paths and found[name, clock].period > clock:
            print(f"\n{name} misses {clock:g} ns; its files are in {device.folder(circuit)}")
            print("\n".join(device.critical_path(circuit)))


def _print_slacks(
    found: Mapping[tuple[str, float], Implementation],
    columns: Sequence[str],
    more: Mapping[tuple[str, float], Sequence[float | None]],
) -> None:
    print(f"| design | cycle-time | routed | slack | {' | '.join(columns)} |")
    print("| --- " * (4 + len(columns)) + "|")
    slacks = {key: 1 - each.period / key[1] for key, each in found.items()}
    for (name, clock), slack in slacks.items():
        figures = " | ".join(
            "unknown" if each is None else f"{each:,}" for each in more[name, clock]
        )
        print(f"| {name} | {clock:g} | {found[name, clock].period:.2f} | {slack:.0%} | {figures} |")
    met, worst, middle = (
        sum(e >= 0 for e in slacks.values()),
        min(slacks.values()),
        median(slacks.values()),
    )
    print(f"{met} of {len(slacks)} meet their clock; least slack {worst:.1%}, median {middle:.0%}")


def race(measurer: Measurer, retiming: Measurer, library: str, only: str, python: str) -> None:
    print("| design | stages | ours | XLS | CIRCT's linear | retiming |\n" + "| --- " * 6 + "|")
    rows = []
    for design, stages in (each for each in datapaths() if each[0].name.startswith(only)):
        texts = {
            model: peers.by_xls(design, stages, model, python) for model in ("asap7", "sky130")
        }
        texts["ours"] = ours(
            design, f"library={library} cycle-time=least max-latency={stages - 1}"
        )[0]
        texts["linear"] = peers.by_circt(design, stages)
        found = measurer.all(
            "race", {key: around_datapath(design, e)[0] for key, e in texts.items()}
        )
        plain, own = around_datapath(
            design, run_passes(design.module(), "", verilog=True), stages - 1
        )
        xls = min(found["asap7"], found["sky130"])
        results = (found["ours"], xls, found["linear"], retiming.all("race", {0: plain})[0])
        rows.append([(1000 / each.period, each.flip_flops - own, each.luts) for each in results])
        cells = (f"{mhz:.0f} MHz, {flip_flops:,}, {luts:,}" for mhz, flip_flops, luts in rows[-1])
        print(f"| {design.name} | {stages} | {' | '.join(cells)} |", flush=True)
    means = (
        ", ".join(
            f"{geometric_mean(r[0][n] / max(r[peer][n], 1) for r in rows):.2f}" for n in range(3)
        )
        for peer in (1, 2, 3)
    )
    print(f"| ours over theirs | | | {' | '.join(means)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="a folder that keeps each result")
    parser.add_argument("task", choices=("datapaths", "kernels", "race"))
    parser.add_argument(
        "kernels", nargs="*", type=Path, metavar="PATH", help="an .mlir file, or a folder of them"
    )
    parser.add_argument("--paths", action="store_true", help="print the critical path of each miss")
    parser.add_argument("--clocks", nargs="+", type=float)
    parser.add_argument("--corpus", type=Path, help="adds its PolyBench kernels of size 16")
    parser.add_argument(
        "--xls-python", default="python", help="one that has the package xls-python"
    )
    parser.add_argument("--library", default="ecp5")
    parser.add_argument("--options", default="", help="further ones of --gaus-compile")
    parser.add_argument("--only", default="", metavar="PREFIX")
    parser.add_argument("-j", "--jobs", type=int, default=core_count())
    flags = parser.parse_intermixed_args()
    flags.store.mkdir(parents=True, exist_ok=True)
    measurer = Measurer(Ecp5(), flags.store, flags.jobs, None)
    if flags.task == "datapaths":
        clocks_of_datapaths(measurer, flags.library, flags.clocks or (10, 15), flags.only)
    elif flags.task == "kernels":
        files = kernel_files(flags.kernels)
        files += sorted(flags.corpus.glob("kernels/*_16.mlir")) if flags.corpus else []
        if not (files := [each for each in files if each.name.startswith(flags.only)]):
            parser.error("no kernels: give files, folders or --corpus")
        clocks = flags.clocks or (10, 20)
        clocks_of_kernels(
            flags.store, flags.jobs, flags.library, clocks, files, flags.paths, flags.options
        )
    else:
        retiming = Measurer(Ecp5(retimes=True), flags.store, flags.jobs, None)
        race(measurer, retiming, flags.library, flags.only, flags.xls_python)


if __name__ == "__main__":
    main()
