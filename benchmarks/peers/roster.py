"""Who runs on which suite."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.peers import (
    annealing,
    circt,
    cpsat,
    force_directed,
    gaus_paper,
    gs_schedule,
    highs,
    plain,
    sdc,
)
from benchmarks.peers.attempt import Peer
from benchmarks.peers.ours import OURS, ours

_LIST = Peer("list", plain.list_schedule)
_SDC = Peer("sdc", sdc.run)
PLAIN = (Peer("asap", plain.asap), Peer("alap", plain.alap), _LIST, _SDC)
SEARCHES = (
    Peer("fds", force_directed.run),
    Peer("annealing", annealing.run, cores=2, seeded=True),
    Peer("cpsat/cumulative", cpsat.cumulative, cores=2, seeded=True),
    Peer("cpsat/indexed", cpsat.indexed, cores=2, seeded=True),
    Peer("highs/compact", highs.compact),
    Peer("highs/indexed", highs.indexed),
    Peer("gs-schedule", gs_schedule.run, seeded=True),
    Peer("gaus-paper", gaus_paper.run, seeded=True),
)
_ON_LOOPS = (
    Peer("cpsat/cumulative", partial(cpsat.least_ii, slots=False), cores=2, seeded=True),
    Peer("cpsat/indexed", partial(cpsat.least_ii, slots=True), cores=2, seeded=True),
)


def peers(suite: str, circt_opt: Path | None) -> list[Peer]:
    by_circt = []
    if circt_opt and suite != "pipelined":  # CIRCT cannot be given an II
        by_circt.append(Peer("circt", partial(circt.run, circt_opt)))
    if suite == "loops":
        return [_LIST, *_ON_LOOPS, *by_circt]
    return [_SDC] if suite == "registers" else [*PLAIN, *SEARCHES, *by_circt]


def curve(suite: str, efforts: Sequence[float]) -> list[Peer]:
    """Ours at other efforts. On `registers` it must not call on the flow that it races."""
    if suite == "registers":
        return [ours(f"{OURS}@{effort:g}", effort=effort, scheduler="gaus") for effort in efforts]
    if suite == "loops":
        return []
    return [ours(f"{OURS}@{effort:g}", effort=effort, seeded=False) for effort in efforts]


def family(name: str) -> str:
    """The scheduler that a model belongs to."""
    return name.partition("/")[0]
