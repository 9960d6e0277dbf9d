"""Checks `time-limit` through `gaus-opt`, and sets it against an even split of the time.

python -m benchmarks.speed.budget --regions 200 --seconds 5 10 20
python -m benchmarks.speed.budget --regions 1 --operations 30000 --seconds 1 2 4
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.corpus.run import GAUS_OPT, Measurement, schedule_file
from benchmarks.race.tables import table
from gaus_pass import Options, Problem, Solution, solve
from gaus_pass.design.processes import Processes
from gaus_pass.design.workload import Workload
from gaus_pass.mlir.export.ssp_writer import InstanceWriter
from gaus_pass.options import option_text
from gaus_pass.solver.budget import Budget
from gaus_pass.support.threads import core_count
from tests.generated import planted_loop, random_dag

Job = tuple[Problem, Options]


def mixed_design(regions: int, seed: int) -> list[Job]:
    """Loops of 20 to 200 operations and graphs of 20 to 5,000, under three objectives."""
    random, jobs = np.random.default_rng(seed), list[Job]()
    for own_seed in random.integers(2**31, size=regions).tolist():
        objective = random.choice(["registers", "memory", "resources"]).item()
        if random.random() < 0.3:
            problem = planted_loop(int(20 * 10 ** random.random()), own_seed)[0]
        else:
            size = int(20 * 250 ** random.random() ** 2)
            problem = random_dag(size, own_seed, depth=int(size**0.5))
        jobs.append((problem, Options(objective=objective)))
    return jobs


def even_split(jobs: Sequence[Job], seconds: float) -> list[Solution]:
    """On all cores, each region gets an equal part of the time that those before it have left."""
    budget, cores = Budget(seconds=seconds), core_count()

    def run(index: int) -> Solution:
        problem, options = jobs[index]
        part = min(cores / (len(jobs) - index), 1)
        options = replace(options, time_limit=part * budget.seconds_left())
        return processes.solve(problem, options, progress=budget.report)

    with closing(Processes(cores)) as processes, ThreadPoolExecutor(cores) as pool:
        return list(pool.map(run, range(len(jobs))))


def selected(jobs: Sequence[Job], seconds: float) -> list[Solution]:
    """What the pass does, without reading and writing IR."""
    budget = Budget(seconds=seconds)
    with closing(Workload(budget, may_fork=True)) as workload:
        tasks = [workload.add(*job) for job in jobs]
        for task in tasks:
            workload.solution(task)
        workload.improve(tasks, budget)
        return [workload.solution(task) for task in tasks]


def _write(jobs: Sequence[Job], path: Path) -> None:
    with path.open("w") as file:
        for index, (problem, options) in enumerate(jobs):
            lines = InstanceWriter(problem, False).lines(f"p{index}", [None] * len(problem))
            print(*lines, f'{{gaus.options = "{option_text(options)}"}}', sep="\n", file=file)


def _quality(results: Sequence[Measurement | Solution]) -> list[str]:
    return [
        f"{sum(result.ii or 0 for result in results):,}",
        f"{sum(result.cost for result in results):,}",
        f"{sum(result.cost - result.bound for result in results):,}",
        f"{mean(1 - result.bound / result.cost for result in results if result.cost):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--regions", type=int, default=200)
    parser.add_argument("--operations", type=int, help="each region is a graph of this size")
    parser.add_argument("--objective", default="memory", help="with --operations")
    parser.add_argument("--seconds", type=float, nargs="+", default=[5, 10, 20])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    jobs = mixed_design(arguments.regions, arguments.seed)
    if size := arguments.operations:
        options = Options(objective=arguments.objective)
        jobs = [(random_dag(size, arguments.seed + n), options) for n in range(len(jobs))]
    for problem, options in mixed_design(12, arguments.seed + 1):  # This loads the kernels.
        solve(problem, replace(options, effort=0.1))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        _write(jobs, source := Path(folder, "design.mlir"))
        for seconds in (0, *arguments.seconds):
            ours = schedule_file(source, f"time-limit={seconds}")
            verify = [GAUS_OPT, str(source.with_suffix(".out")), "--gaus-verify"]
            subprocess.run(verify, stdout=subprocess.DEVNULL, check=True)
            rows.append([seconds, "gaus-opt", f"{ours[0].seconds:.1f}", *_quality(ours)])
    for seconds, split in product(arguments.seconds, (selected, even_split)):
        began, solutions = time.monotonic(), split(jobs, seconds)
        took = f"{time.monotonic() - began:.1f}"
        rows.append([seconds, split.__name__.replace("_", " "), took, *_quality(solutions)])
    print(table(["limit", "", "seconds", "Σ II", "Σ cost", "Σ gap", "mean gap"], rows))


if __name__ == "__main__":
    main()
