"""Compares the evolving population with independent restarts that take as many steps.

python -m benchmarks.gpu.population CORPUS [--members 2 8 32] [--seeds 2] [SUITE/NAME ...]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.corpus.suites import Benchmark, instances
from gaus_pass import Options
from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.model.problem import Floats
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.devices import Batch
from gaus_pass.solver.relax.population import Scheme, evolve
from gaus_pass.solver.search import SearchState
from gaus_pass.solver.stages import polish

_SMALL = ("router", "cavlc", "priority", "i2c", "rand_graph_1000_1", "rand_graph_sparse_1000_1")
_DEFAULT = [
    *(f"{suite}/{name}" for suite in ("memory", "resources") for name in _SMALL),
    "pipelined/cavlc",
    "pipelined/i2c",
]
_METHODS = {"independent": Scheme(evolves=False), "members evolve": Scheme(evolves=True)}
_MOST_POLISHED = 4


def costs(windows: Windows, options: Options, members: int, scheme: Scheme) -> tuple[float, float]:
    """The least cost before polish, and after polishing the best few members."""
    search = SearchState(windows, options, None)
    batch = Batch("numba", "cpu", members)
    program = search.program
    seeds = [
        (start, member.price)
        for start, member in evolve(program, options, Budget(), batch, members, scheme)
        if start is not None
    ]
    seeds.sort(key=lambda seed: SearchState(windows, options, seed[0]).best.cost)
    if not seeds:
        return np.inf, np.inf
    search.best.offer(seeds[0][0])
    before = search.best.cost
    search.seeds += seeds[:_MOST_POLISHED]
    polish(search, Budget())
    return before, search.best.cost


def ratios(chosen: list[Benchmark], members: int, scheme: Scheme, seeds: int) -> Floats:
    """Cost over best known, by instance, seed, and before or after polish."""
    table = []
    for instance in chosen:
        options = instance.options
        windows = Constraints(instance.load(), None).windows(options.ii, options.max_latency)
        runs = [
            costs(windows, replace(options, seed=seed), members, scheme) for seed in range(seeds)
        ]
        table.append(np.array(runs) / instance.best)
    return np.array(table)


def compare(chosen: list[Benchmark], members: int, seeds: int) -> Iterator[str]:
    """Rows of a table: geometric means, and the runs won and lost against independent restarts."""
    suite = chosen[0].suite
    for method, scheme in _METHODS.items():
        table = ratios(chosen, members, scheme, seeds)
        if method == "independent":
            baseline = table
        mean = np.exp(np.log(table).mean(axis=(0, 1)))
        won, lost = (table < baseline).sum(axis=(0, 1)), (table > baseline).sum(axis=(0, 1))
        cells = " | ".join(f"{mean[at]:.3f} ({won[at]}:{lost[at]})" for at in range(2))
        yield f"| {suite} | {members} | {method} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", default=_DEFAULT, metavar="SUITE/NAME")
    parser.add_argument("--members", type=int, nargs="+", default=[2, 8, 32])
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_intermixed_args()
    known = {
        f"{suite}/{instance.name}": instance
        for suite in ("memory", "resources", "registers", "pipelined")
        for instance in instances(arguments.corpus, suite)
        if instance.best is not None
    }
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"the corpus has no best known cost for {', '.join(unknown)}")
    print("| Suite | Members | Method | Before polish | After polish |\n" + "| --- " * 5 + "|")
    chosen = [known[name] for name in arguments.names]
    for suite in dict.fromkeys(instance.suite for instance in chosen):
        for members in arguments.members:
            of_suite = [instance for instance in chosen if instance.suite == suite]
            for row in compare(of_suite, members, arguments.seeds):
                print(row, flush=True)


if __name__ == "__main__":
    main()
