"""Races `solve` against its peers, each of which gets a multiple of its time.

The tables go to standard output and cover all that the results file holds for the suite, so a
race can be run in pieces.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpus.suites import SUITES, Benchmark
from benchmarks.peers import roster
from benchmarks.peers.attempt import Peer
from benchmarks.peers.ours import OURS, ours
from benchmarks.race import arguments as race_arguments
from benchmarks.race import tables as race_tables
from benchmarks.race.arguments import positive
from benchmarks.race.results import Results
from benchmarks.race.runner import Job

# On these suites a peer runs until it has proved its result, or for this many seconds.
_CAPS = {"loops": 5.0, "registers": 120.0}
_QUICK = ("int2float", "router", "i2c", "rand_graph_1000_1", "max", "sin")


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    suite, results = race_arguments.open_suite(parser, arguments)
    if arguments.circt_opt and not arguments.circt_opt.is_file():
        parser.error(f"--circt-opt: there is no file {arguments.circt_opt}")
    if arguments.quick:
        if arguments.suite not in ("memory", "resources"):
            parser.error("--quick is for the suites memory and resources")
        arguments.only, arguments.seeds = arguments.only or _QUICK, arguments.seeds or 1
    if not arguments.report:
        _race(parser, arguments, suite, results)
    print(race_tables.report(suite, results, arguments.factor))
    if arguments.suite != "loops":
        from benchmarks.race.plot import draw

        beside = arguments.results.with_name(f"{arguments.results.stem}-{arguments.suite}.svg")
        draw(suite, results, arguments.plot or beside, arguments.only)


def _race(
    parser: ArgumentParser, arguments: Namespace, suite: list[Benchmark], results: Results
) -> None:
    default, curve = ours(), roster.curve(arguments.suite, arguments.efforts)
    rivals = roster.peers(arguments.suite, arguments.circt_opt)
    peers = race_arguments.choose_peers(parser, arguments, [default, *curve, *rivals])
    chosen = race_arguments.choose_instances(parser, arguments, suite)
    runner = race_arguments.make_runner(arguments, results, peers)
    # Seed by seed, so that a race that is cut short leaves a whole table.
    for seed in range(arguments.seeds or 3):
        ours_first = [default, *(peer for peer in peers if peer in curve)]
        runner.run(Job(instance, peer, seed) for instance in chosen for peer in ours_first)
        runner.run(
            _job(instance, peer, seed, arguments, results)
            for instance in chosen
            for peer in peers
            if peer in rivals and results.of(instance)[OURS][0].trace
        )


def _job(instance: Benchmark, peer: Peer, seed: int, arguments: Namespace, results: Results) -> Job:
    """Our first seed sets the limit, which therefore stays when more seeds are run."""
    if instance.suite in _CAPS:
        return Job(instance, peer, seed, arguments.cap or _CAPS[instance.suite])
    first = results.of(instance)[OURS][0]
    return Job(instance, peer, seed, arguments.factor * first.seconds, first.trace[-1].bound)


def _parser() -> ArgumentParser:
    parser = race_arguments.make_parser(__doc__, SUITES, "build/race.jsonl")
    add, number = parser.add_argument, positive(float)
    add("--factor", type=number, default=10, help="a peer's time over ours; default: 10")
    add("--cap", type=number, help="a peer's seconds on loops (default: 5) and registers (120)")
    add(
        "--efforts",
        type=number,
        nargs="*",
        default=[0.1, 0.3, 2],
        help="of ours, for the curve, which --peers calls gaus@0.1 and so on; default: 0.1 0.3 2",
    )
    add("--circt-opt", type=Path, help="enter this executable's ssp-schedule")
    add(
        "--plot", type=Path, help="the picture of --only, or of a sample; default: beside --results"
    )
    add("--quick", action="store_true", help="six graphs and one seed: five minutes")
    return parser


if __name__ == "__main__":
    main()
