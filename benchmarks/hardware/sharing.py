"""What `objective=area` saves, what the relaxation adds to that, and how true its figures are.

python -m benchmarks.hardware.sharing objectives STORE [--options 'library=ecp5 cycle-time=10']
python -m benchmarks.hardware.sharing searches [--corpus CORPUS]
python -m benchmarks.hardware.sharing registers PATH... [--options TEXT]
"""

import argparse
import csv
import json
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import gaus_hls
from benchmarks.corpus.budgets import SMALL_DSPS
from benchmarks.corpus.models import compiled
from benchmarks.hardware.area import synthesized
from benchmarks.hardware.placed import kernel_files
from benchmarks.hardware.wide import BODIES
from gaus_pass.characterize.ecp5 import Ecp5
from gaus_pass.mlir.passes.pass_options import split_options
from gaus_pass.solver import area_stage, stages
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.search import SearchState
from gaus_pass.solver.strategies import STRATEGIES, Strategy
from gaus_pass.solver.tuning import AREA

Options = dict[str, Any]
Build = Callable[[], gaus_hls.CompiledDesign]
_RELAXING = (stages.relax_unless_swapping, stages.legalize_relaxation)


def objectives(store: Path, options: Options) -> Iterator[str]:
    """The LUTs and flip-flops that Yosys builds."""
    yield "| Body | Cycles | `registers` | `area` | Ratio |\n" + "| --- " * 5 + "|"
    ratios = []
    for body in BODIES:
        text, units = body.source()
        designs = [
            gaus_hls.compile(text, units=units, objective=name, **options)
            for name in ("registers", "area")
        ]
        cells = [synthesized(each, Ecp5(), store) for each in designs]
        ratios.append(_size(cells[1]) / _size(cells[0]))
        cycles = " and ".join(dict.fromkeys(str(each.cycles) for each in designs))
        sizes = " | ".join(f"{each['lut']:,} + {each['ff']:,}" for each in cells)
        yield f"| {body} | {cycles} | {sizes} | {ratios[-1]:.2f} |"
    yield f"geometric mean {geometric_mean(ratios):.2f}, at worst {max(ratios):.2f}"


def searches(corpus: Path | None, options: Options) -> Iterator[str]:
    """Estimated LUTs and flip-flops. The first two get the seconds that the third took."""
    yield "| Design | List | Discrete | Relaxation | Seconds |\n" + "| --- " * 5 + "|"
    designs: dict[str, Build] = {
        str(body): partial(gaus_hls.compile, text, units=units, **options)
        for body in BODIES
        for text, units in [body.source()]
    }
    for row in csv.DictReader((corpus / "models.csv").open(newline="")) if corpus else ():
        if corpus and int(row["dsp"]) < SMALL_DSPS:
            given = {"reassociate": True, "budget": {"dsp": int(row["dsp"])}}
            designs[f"{row['name']}, {row['dsp']} DSPs"] = partial(
                compiled, corpus, row["name"], given
            )
    auto = STRATEGIES["auto"]
    # The swap search stands in for the relaxation.
    kept = (each for each in auto.stages if each.run not in _RELAXING)
    discrete = [
        each._replace(serves_area=each.serves_area or each.run is stages.swap) for each in kept
    ]
    _timed(next(iter(designs.values())))  # loads the kernels
    for name, build in designs.items():
        size, seconds = _timed(build)
        # It gets the II and the length of the others, and its schedule is only bound.
        with (
            patch.dict(STRATEGIES, auto=auto._replace(stages=[])),
            patch.object(area_stage, "AREA", AREA._replace(retiming=0, retiming_if_tiny=0)),
        ):
            listed = _within(seconds, build)
        with patch.dict(STRATEGIES, auto=auto._replace(stages=discrete)):
            alone = _within(seconds, build)
        yield f"| {name} | {listed:,} | {alone:,} | {size:,} | {seconds:.1f} |"


def registers(kernels: list[Path], options: Options) -> Iterator[str]:
    """The register bits in the report, and the flip-flops that Yosys keeps of those registers."""
    yield "| Kernel | Reported | Built | Ratio |\n" + "| --- " * 4 + "|"
    totals, near = [0, 0], 0
    for path in (paths := list(kernel_files(kernels))):
        with TemporaryDirectory() as name:
            folder = Path(name)
            design = gaus_hls.compile(path, report=str(folder / "report.json"), **options)
            regions = json.loads((folder / "report.json").read_text())["regions"]
            reported = sum(each["area"]["registers"] for each in regions if each["area"])
            (folder / "kernel.sv").write_text(design.verilog)
            Ecp5().synthesize(folder / "kernel.sv", design.top)
            built = _value_bits(
                json.loads((folder / "netlist.json").read_text())["modules"][design.top]
            )
        totals, near = (
            [totals[0] + reported, totals[1] + built],
            near + (abs(reported - built) <= built / 10),
        )
        yield f"| {path.stem} | {reported:,} | {built:,} | {reported / max(built, 1):.2f} |"
    yield f"{near} of {len(paths)} are within 10%; in all {totals[0]:,} against {totals[1]:,}"


def _value_bits(module: dict[str, Any]) -> int:
    nets = (net for name, net in module["netnames"].items() if re.fullmatch(r"value_\d+", name))
    cells = (each for each in module["cells"].values() if each["type"] == "TRELLIS_FF")
    stored = {each["connections"]["Q"][0] for each in cells}
    return len(stored.intersection(bit for net in nets for bit in net["bits"]))


def _size(area: dict[str, int]) -> int:
    return area["lut"] + area["ff"]


def _timed(build: Build, effort: float = 1) -> tuple[int, float]:
    """The area, and the seconds that went into it. `effort` scales only those."""
    minimize, seconds = Strategy.minimize, []

    def timed(strategy: Strategy, search: SearchState, budget: Budget) -> None:
        began = time.perf_counter()
        minimize(strategy, search, budget.scaled(effort if search.best.sharing else 1))
        seconds.append((time.perf_counter() - began) * bool(search.best.sharing))

    with patch.object(Strategy, "minimize", timed):
        return _size(build().area), sum(seconds)


def _within(seconds: float, build: Build) -> int:
    size, taken = _timed(build)
    effort = min(seconds / taken, 10)
    return size if 0.9 < effort < 1 else _timed(build, effort)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("objectives", "searches", "registers"))
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--options", default="", help="of --gaus-compile")
    flags = parser.parse_args()
    options = {n: True if e is None else e for n, e in split_options(flags.options).items()}
    if flags.table != "searches" and not flags.paths:
        parser.error(f"'{flags.table}' needs a path")
    if flags.table == "objectives":
        lines = objectives(flags.paths[0], options)
    elif flags.table == "searches":
        lines = searches(flags.corpus, options)
    else:
        lines = registers(flags.paths, options)
    for line in lines:
        print(line, flush=True)


if __name__ == "__main__":
    main()
