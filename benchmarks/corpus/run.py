"""Schedules a corpus through the installed `gaus-opt`: cost, bound, time and peak memory.

python -m benchmarks.corpus.run CORPUS --suite memory --only i2c sin --options scheduler=gaus
"""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.corpus.suites import SUITES, Benchmark, instances
from gaus_pass import Problem
from gaus_pass.mlir.export.ssp_writer import InstanceWriter

GAUS_OPT = str(Path(sysconfig.get_path("scripts")) / "gaus-opt")


class Measurement(NamedTuple):
    ii: int | None
    cost: int
    bound: int
    seconds: float
    megabytes: float


def write_ssp(problems: list[Problem], path: Path) -> None:
    with path.open("w") as file:
        for index, problem in enumerate(problems):
            lines = InstanceWriter(problem, chaining=False).lines(
                f"p{index}", [None] * len(problem)
            )
            file.writelines(f"{line}\n" for line in lines)


def schedule_file(source: Path, options: str) -> list[Measurement]:
    """One result for each instance in the file. Time and memory are those of the whole process."""
    output = source.with_suffix(".out")
    began = time.perf_counter()
    process = subprocess.Popen([GAUS_OPT, source, f"--gaus-schedule={options}", "-o", output])
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"gaus-opt failed with {options}")
    results = []
    for text in output.read_text().split("ssp.instance")[1:]:
        figure = {
            name: int(value)
            for name, value in re.findall(r"(II<|gaus.cost = |gaus.bound = )(\d+)", text)
        }
        costs = figure["gaus.cost = "], figure["gaus.bound = "]
        results.append(Measurement(figure.get("II<"), *costs, seconds, usage.ru_maxrss / 1024))
    return results


def run_suite(suite: list[Benchmark], extra: str, batch: bool, folder: Path) -> None:
    print("| instance | operations | best known | II | cost | bound | seconds | MB |")
    print("| --- " * 8 + "|")
    finished: list[tuple[Benchmark, Measurement]] = []
    seconds = 0.0
    for group in [suite] if batch else [[instance] for instance in suite]:
        problems = [instance.load() for instance in group]
        write_ssp(problems, source := folder / "problem.mlir")
        results = schedule_file(source, f"{_pass_options(group[0])} {extra}")
        finished += zip(group, results, strict=True)
        seconds += results[0].seconds
        for instance, problem, result in zip(group, problems, results, strict=True):
            best = (
                f"{instance.best} at II {instance.best_ii}" if instance.best_ii else instance.best
            )
            usage = f"{result.seconds:.1f}", f"{result.megabytes:.0f}"
            row = instance.name, len(problem), best, *result[:3], *usage
            print("|", *(f"{'' if cell is None else cell} |" for cell in row), flush=True)
    print(f"\n{suite[0].suite}: {_summary(finished)}; {seconds:.0f} s in all\n")


def _pass_options(instance: Benchmark) -> str:
    options = instance.options
    given = {"objective": options.objective, "ii": options.ii, "max-latency": options.max_latency}
    return " ".join(f"{name}={value}" for name, value in given.items() if value is not None)


def _summary(finished: list[tuple[Benchmark, Measurement]]) -> str:
    known = [
        (
            (result.ii or 0 if instance.best_ii else 0, result.cost),
            (instance.best_ii or 0, instance.best),
        )
        for instance, result in finished
        if instance.best
    ]
    better, worse = (
        sum(ours < best for ours, best in known),
        sum(ours > best for ours, best in known),
    )
    summary = f"{better} better than best known, {worse} worse"
    if ratios := [ours[1] / best[1] for ours, best in known if not best[0]]:
        summary += f"; cost/best {geometric_mean(ratios):.4f}, at worst {max(ratios):.4f}"
    proved = geometric_mean(max(result.bound, 1) / max(result.cost, 1) for _, result in finished)
    return f"{summary}; bound/cost {proved:.4f} (geometric means)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="run these instances alone")
    parser.add_argument("--options", default="", help="more options of gaus-schedule")
    parser.add_argument("--batch-loops", action="store_true", help="all loops in one file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.suite:
            try:
                suite = instances(arguments.corpus, name)
            except OSError as error:
                parser.error(str(error))
            if suite := [item for item in suite if item.name in (arguments.only or [item.name])]:
                batch = arguments.batch_loops and name == "loops"
                run_suite(suite, arguments.options, batch, Path(folder))


if __name__ == "__main__":
    main()
