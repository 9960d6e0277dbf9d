"""The command line that the race and the ablations share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from benchmarks.corpus.suites import Benchmark, instances
from benchmarks.peers.attempt import Peer
from benchmarks.peers.roster import family
from benchmarks.race.results import Results
from benchmarks.race.runner import Runner

_Number = TypeVar("_Number", int, float)


def positive(kind: Callable[[str], _Number]) -> Callable[[str], _Number]:
    def number(text: str) -> _Number:
        if not 0 < (value := kind(text)) < float("inf"):
            raise ArgumentTypeError(f"must be a positive number, not {text}")
        return value

    return number


def make_parser(description: str | None, suites: Sequence[str], results: str) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    add = parser.add_argument
    add("corpus", type=Path, help="the folder with dags.csv, epfl/ and the rest")
    add("--suite", choices=suites, default="memory")
    add("--only", nargs="+", metavar="NAME", help="run these instances alone")
    add("--peers", nargs="+", metavar="NAME", help="run these alone, and ours where it is missing")
    add("--seeds", type=positive(int), help="default: 3")
    add("--min-operations", type=positive(int), default=1, metavar="N")
    add("--max-operations", type=positive(int), metavar="N")
    add(
        "--memory", type=positive(float), default=8, metavar="GB", help="each run's cap; default: 8"
    )
    add("--results", type=Path, default=Path(results), help="appended to; default: %(default)s")
    add("--again", action="store_true", help="repeat the runs of --peers that have a result")
    add("--report", action="store_true", help="run nothing, and report what --results holds")
    return parser


def open_suite(parser: ArgumentParser, arguments: Namespace) -> tuple[list[Benchmark], Results]:
    try:
        return instances(arguments.corpus, arguments.suite), Results(arguments.results)
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}")


def choose_instances(
    parser: ArgumentParser, arguments: Namespace, suite: list[Benchmark]
) -> list[Benchmark]:
    """Smallest first, each loaded once."""
    _check_names(parser, "--only", arguments.only, [instance.name for instance in suite])
    chosen = [
        replace(instance, load=cache(instance.load))
        for instance in suite
        if arguments.only is None or instance.name in arguments.only
    ]
    sizes = range(arguments.min_operations, 1 + (arguments.max_operations or 2**62))
    return sorted((i for i in chosen if len(i.load()) in sizes), key=lambda i: len(i.load()))


def choose_peers(parser: ArgumentParser, arguments: Namespace, peers: list[Peer]) -> list[Peer]:
    """A name stands for all of a scheduler's models."""
    names = arguments.peers
    known = [name for peer in peers for name in (family(peer.name), peer.name)]
    _check_names(parser, "--peers", names, dict.fromkeys(known))
    return [peer for peer in peers if not names or {peer.name, family(peer.name)} & set(names)]


def make_runner(arguments: Namespace, results: Results, peers: list[Peer]) -> Runner:
    again = {peer.name for peer in peers} if arguments.again else set()
    return Runner(results, arguments.memory * 2**30, again)


def _check_names(
    parser: ArgumentParser, flag: str, names: list[str] | None, known: Collection[str]
) -> None:
    for name in names or ():
        if name not in known:
            parser.error(f"{flag}: this suite has no '{name}'; it has {', '.join(known)}")
