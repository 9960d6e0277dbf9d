"""Places and routes on an ECP5: does a design meet its clock, and how does it do beside others?

python -m benchmarks.hardware.placed STORE datapaths [--clocks NS...]
python -m benchmarks.hardware.placed STORE kernels --corpus CORPUS [--clocks NS...]
python -m benchmarks.hardware.placed STORE race --xls-python PYTHON
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.hardware import peers
from benchmarks.hardware.datapaths import datapaths
from benchmarks.hardware.designs import Design
from benchmarks.hardware.harness import around_datapath, around_kernel
from benchmarks.hardware.passes import run_passes, summary
from gaus_pass.characterize import Implementation
from gaus_pass.characterize.ecp5 import Ecp5
from gaus_pass.characterize.measuring import Measurer
from gaus_pass.mlir.passes.flow import whole_flow
from gaus_pass.support.threads import core_count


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


def clocks_of_kernels(
    measurer: Measurer, library: str, clocks: Sequence[float], only: str, corpus: Path
) -> None:
    circuits = {}
    for path in sorted(corpus.glob(f"kernels/{only}*_16.mlir")):
        for clock in clocks:
            passes = ",".join(map(str, whole_flow(f"library={library} cycle-time={clock}")))
            verilog = run_passes(path.read_text(), passes, verilog=True)
            circuits[path.stem, clock] = around_kernel(verilog, path.stem)
    found = measurer.all("kernels", circuits)
    _print_slacks(found, ("LUTs", "flip-flops"), {key: each[1:3] for key, each in found.items()})


def _print_slacks(
    found: Mapping[tuple[str, float], Implementation],
    columns: Sequence[str],
    more: Mapping[tuple[str, float], Sequence[float]],
) -> None:
    print(f"| design | cycle-time | routed | slack | {' | '.join(columns)} |\n{'| --- ' * 6}|")
    slacks = {key: 1 - each.period / key[1] for key, each in found.items()}
    for (name, clock), slack in slacks.items():
        figures = " | ".join(f"{each:,}" for each in more[name, clock])
        print(f"| {name} | {clock:g} | {found[name, clock].period:.2f} | {slack:.0%} | {figures} |")
    met, worst, middle = (
        sum(e >= 0 for e in slacks.values()),
        min(slacks.values()),
        median(slacks.values()),
    )
    print(f"{met} of {len(slacks)} meet their clock; least slack {worst:.0%}, median {middle:.0%}")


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
    parser.add_argument("--clocks", nargs="+", type=float)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument(
        "--xls-python", default="python", help="one that has the package xls-python"
    )
    parser.add_argument("--library", default="ecp5")
    parser.add_argument("--only", default="", metavar="PREFIX")
    parser.add_argument("-j", "--jobs", type=int, default=core_count())
    flags = parser.parse_args()
    flags.store.mkdir(parents=True, exist_ok=True)
    measurer = Measurer(Ecp5(), flags.store, flags.jobs, None)
    if flags.task == "datapaths":
        clocks_of_datapaths(measurer, flags.library, flags.clocks or (10, 15), flags.only)
    elif flags.task == "kernels":
        clocks_of_kernels(
            measurer, flags.library, flags.clocks or (10, 20), flags.only, flags.corpus
        )
    else:
        retiming = Measurer(Ecp5(retimes=True), flags.store, flags.jobs, None)
        race(measurer, retiming, flags.library, flags.only, flags.xls_python)


if __name__ == "__main__":
    main()
