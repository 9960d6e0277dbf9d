"""The instances of a corpus folder, with their options and best known costs."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.corpus.graphs import read_dag, read_loop
from gaus_pass import Options, Problem

SUITES = ("memory", "resources", "registers", "pipelined", "loops")


@dataclass(frozen=True)
class Benchmark:
    """For a loop, `best` is the length at `best_ii`."""

    suite: str
    name: str
    load: Callable[[], Problem]
    options: Options
    best: int | None
    best_ii: int | None = None
    ii_bound: int | None = None


def instances(corpus: Path, suite: str) -> list[Benchmark]:
    table = suite if suite in ("pipelined", "loops") else "dags"
    with (corpus / f"{table}.csv").open(newline="") as file:
        return [_instance(corpus, suite, row) for row in csv.DictReader(file)]


def _instance(corpus: Path, suite: str, row: dict[str, str]) -> Benchmark:
    name = row.pop("name")
    figure = {column: int(text) for column, text in row.items() if text}
    if suite == "loops":
        load, options = partial(read_loop, corpus, name), Options(objective="latency")
        return Benchmark(
            suite, name, load, options, figure["length_best"], figure["ii_best"], figure["ii_bound"]
        )
    if suite == "pipelined":
        load = partial(read_dag, corpus, name, limit=figure["limit"])
        options = Options(objective="memory", ii=figure["ii"], max_latency=figure["max_latency"])
        return Benchmark(suite, name, load, options, figure["memory_best"])
    options = Options(objective=suite, max_latency=figure["depth"])
    best = figure.get("registers_optimum" if suite == "registers" else f"{suite}_best")
    return Benchmark(suite, name, partial(read_dag, corpus, name), options, best)
