"""Takes `scheduler=gaus` apart, to show what each part gives.

The variants marked "equal time" get the time that relaxation and polish took together, and the
same two cores.
"""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import get_args

from benchmarks.peers import annealing, gaus_paper, plain
from benchmarks.peers.attempt import Peer
from benchmarks.peers.ours import ours
from benchmarks.race import arguments as race_arguments
from benchmarks.race.results import median_run, median_seconds
from benchmarks.race.runner import Job
from benchmarks.race.tables import Entry, measured, seconds, spread, table
from gaus_pass.options import Family

_SUBSET = ("i2c", "sin", "rand_graph_5000_1", "square", "multiplier", "log2", "mem_ctrl")
_BOTH = ours("both", scheduler="gaus")
_FAMILIES = [ours(name, scheduler="gaus", polish=False, family=name) for name in get_args(Family)]
_START = Peer("start", plain.better_extreme)
_AT_EQUAL_TIME = [
    Peer("polish", annealing.run, cores=2, seeded=True),
    # The effort is more than fits, so the run is paced by the clock.
    ours("relaxation", timed=True, scheduler="gaus", polish=False, effort=3),
    Peer("independent", gaus_paper.run, cores=2, seeded=True),
]
_TABLES = (
    {
        "start": "start only",
        "polish": "start and polish, equal time",
        "gaussian": "relaxation only",
        "relaxation": "relaxation only, equal time",
        "both": "both",
    },
    {"independent": "independent, equal time", "relaxation": "coupled, equal time"},
    {name: f"{name}, no polish" for name in get_args(Family)},
)


def main(argv: Sequence[str] | None = None) -> None:
    suites = ("memory", "resources", "pipelined")
    parser = race_arguments.make_parser(__doc__, suites, "build/ablations.jsonl")
    arguments = parser.parse_args(argv)
    suite, results = race_arguments.open_suite(parser, arguments)
    if not arguments.report:
        arguments.only = arguments.only or [i.name for i in suite if i.name in _SUBSET]
        variants = [_BOTH, _START, *_FAMILIES, *_AT_EQUAL_TIME]
        variants = race_arguments.choose_peers(parser, arguments, variants)
        chosen = race_arguments.choose_instances(parser, arguments, suite)
        runner = race_arguments.make_runner(arguments, results, variants)
        for seed in range(arguments.seeds or 3):
            runner.run(Job(instance, _BOTH, seed) for instance in chosen)
            times = [results.of(instance)[_BOTH.name][0].seconds for instance in chosen]
            runner.run(
                Job(instance, variant, seed, limit if variant in _AT_EQUAL_TIME else None)
                for instance, limit in zip(chosen, times, strict=True)
                for variant in variants
                if variant is not _BOTH
            )
    entries = measured(suite, results, _BOTH.name)
    print("\n\n".join(_table(entries, columns) for columns in _TABLES))


def _table(entries: list[Entry], columns: dict[str, str]) -> str:
    rows = [
        [f"`{instance.name}`", f"{instance.best:,}" if instance.best else ""]
        + [
            f"{spread(runs[name])} in {seconds(median_seconds(runs[name]))}" if name in runs else ""
            for name in columns
        ]
        for instance, runs in entries
    ]
    means = ["over best known, geometric mean", "", *(_mean(entries, name) for name in columns)]
    return table(["graph", "best known", *columns.values()], [*rows, means])


def _mean(entries: list[Entry], name: str) -> str:
    """Empty unless the variant has a cost on every graph, so that the columns compare."""
    known = [(instance.best, runs.get(name)) for instance, runs in entries if instance.best]
    ratios = [median_run(runs).rank[1] / best for best, runs in known if runs and runs[0].trace]
    return f"{geometric_mean(ratios):.3f}" if 0 < len(ratios) == len(known) else ""


if __name__ == "__main__":
    main()
