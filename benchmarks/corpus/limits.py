"""Problems whose resource limits bind, each with its operations in a random order.

python -m benchmarks.corpus.limits tight CORPUS [--race] [--options effort=0.1] [--without relax]
python -m benchmarks.corpus.limits shops JSPLIB --only ta01 ta02 ta03
python -m benchmarks.corpus.limits filters MINIZINC_BENCHMARKS/filters
"""

import argparse
import csv
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from benchmarks.corpus.graphs import read_filter, read_job_shop, read_tight_loop
from benchmarks.peers import cpsat
from benchmarks.peers.attempt import Attempt, TooLargeError
from gaus_pass import Options, Problem, Solution, solve
from gaus_pass.mlir.passes.pass_options import parse_options
from gaus_pass.solver.strategies import STRATEGIES
from gaus_pass.support.threads import core_count
from tests.generated import reordered

_PEER_TIME = 10  # times ours
_Row = dict[str, float | str]


def timed(problem: Problem, options: Options) -> tuple[Solution, float]:
    began = time.perf_counter()
    return solve(problem, options), time.perf_counter() - began


def tight(folder: Path, only: list[str], options: Options, race: bool) -> Iterator[_Row]:
    with (folder / "tight.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["name"] in (only or [row["name"]])]
    for row in rows:
        problem = reordered(read_tight_loop(folder, row["name"]), options.seed)
        given = replace(options, ii=int(row["ii"]), max_latency=int(row["max_latency"]))
        found, seconds = timed(problem, given)
        free, free_seconds = timed(problem, replace(options, objective="latency", ii=given.ii))
        result: _Row = {
            "instance": row["name"],
            "registers": found.cost,
            "/ best known": found.cost / int(row["registers_best"]),
            "bound / LP": found.bound / float(row["lp_bound"]) if row["lp_bound"] else "",
            "seconds": seconds,
            "length / best known": free.length / int(row["length_best"]),
            "its seconds": free_seconds,
        }
        if race:
            result["CP-SAT / ours"] = _cpsat_ratio(problem, given, _PEER_TIME * seconds, found.cost)
        yield result


def shops(folder: Path, only: list[str], options: Options, _: bool) -> Iterator[_Row]:
    for entry in json.loads((folder / "instances.json").read_text()):
        if entry["name"] in only or (not only and entry["jobs"] == entry["machines"] == 15):
            problem = reordered(read_job_shop(folder / entry["path"]), options.seed)
            found, seconds = timed(problem, replace(options, objective="latency"))
            ratio = found.length / entry["optimum"] if entry["optimum"] else ""
            yield {"instance": entry["name"], "/ optimum": ratio, "seconds": seconds}


def filters(folder: Path, only: list[str], options: Options, _: bool) -> Iterator[_Row]:
    """The set states no optima, so CP-SAT looks for them."""
    options = replace(options, objective="latency")
    for file in sorted(each for each in folder.glob("*.dzn") if each.stem in (only or [each.stem])):
        found, seconds = timed(problem := reordered(read_filter(file), options.seed), options)
        exact = solve(problem, replace(options, scheduler="cpsat", time_limit=2))
        yield {"instance": file.stem, "/ CP-SAT": found.length / exact.length, "seconds": seconds}


def _cpsat_ratio(problem: Problem, options: Options, seconds: float, ours: int) -> float | str:
    """By the better of its two models, each of which gets all of the time."""
    costs = []
    for model in (cpsat.cumulative, cpsat.indexed):
        attempt = Attempt(problem, options, seconds, cores=core_count(), memory=8e9)
        try:
            model(attempt)
        except TooLargeError:
            continue
        costs += [attempt.best.cost] if attempt.best else []
    return min(costs) / ours if costs else "none"


def main() -> None:
    sets = {each.__name__: each for each in (tight, shops, filters)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=sets)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", default=[])
    parser.add_argument("--options", default="", help="more options of gaus-schedule")
    parser.add_argument("--race", action="store_true", help="run CP-SAT on the tight loops too")
    stages = (auto := STRATEGIES["auto"]).stages
    names = [stage.run.__name__ for stage in stages]
    parser.add_argument("--without", nargs="+", choices=names, default=[], help="stages to omit")
    given = parser.parse_args()
    kept = [stage for stage in stages if stage.run.__name__ not in given.without]
    STRATEGIES["auto"] = auto._replace(stages=kept)
    rows: list[_Row] = []
    for row in sets[given.set](
        given.folder, given.only, parse_options(given.options)[0], given.race
    ):
        if not rows:
            print("|", *(f"{name} |" for name in row))
        print(
            "|",
            *(f"{c:.3f} |" if isinstance(c, float) else f"{c} |" for c in row.values()),
            flush=True,
        )
        rows.append(row)
    for name in rows[0] if rows else ():
        if figures := [cell for row in rows if isinstance(cell := row[name], float)]:
            mean = geometric_mean(figures)
            print(
                f"{name}: geometric mean {mean:.3f}, from {min(figures):.3f} to {max(figures):.3f}"
            )


if __name__ == "__main__":
    main()
