"""The race's results as Markdown."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import geometric_mean, median

from benchmarks.corpus.suites import Benchmark
from benchmarks.peers.ours import OURS
from benchmarks.peers.roster import PLAIN, SEARCHES, family
from benchmarks.race.results import (
    FINISHED,
    OUT_OF_TIME,
    Result,
    Results,
    median_run,
    median_seconds,
)

Runs = dict[str, list[Result]]
Entry = tuple[Benchmark, Runs]

_LEGEND = (
    "Costs are medians over the seeds, with the range. A peer's median that beats ours is marked "
    "**loss**, and one that equals it *tie*, each with the time at which it reached our cost. "
    "A tie is *plain* if ASAP, ALAP, list or SDC has it too. [n×] is a limit other than {:g}× ours."
)


def report(suite: list[Benchmark], results: Results, factor: float) -> str:
    entries = measured(suite, results, OURS)
    if not entries:
        return "No results."
    if suite[0].suite == "loops":
        return "\n\n".join(_loops(entries))
    if suite[0].suite == "registers":
        return _registers(entries)
    return "\n\n".join((_costs(entries, factor), _LEGEND.format(factor), _summary(entries)))


def measured(suite: list[Benchmark], results: Results, reference: str) -> list[Entry]:
    """The instances that `reference` has run on, smallest first."""
    entries = [(instance, results.of(instance)) for instance in suite]
    entries = [(instance, runs) for instance, runs in entries if reference in runs]
    return sorted(entries, key=lambda entry: entry[1][reference][0].operations)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def spread(runs: list[Result]) -> str:
    """The median cost and the range, or why there is no cost."""
    if not (middle := median_run(runs)).trace:
        return "none" if middle.status in (FINISHED, OUT_OF_TIME) else middle.status.split(":")[0]
    least, most = (pick(run.rank[1] for run in runs) for pick in (min, max))
    return f"{middle.rank[1]:,}" + (f" ({least:,}–{most:,})" if least < most else "")


def seconds(value: float) -> str:
    return f"{value:.3f} s" if value < 0.1 else f"{value:.2f} s"


def better_model(runs: Runs, scheduler: str) -> list[Result]:
    """The runs of the model with the least median cost; then, that reached or proved it first."""

    def merit(model: list[Result]) -> tuple[tuple[float, float], float, bool]:
        middle = median_run(model)
        took = middle.seconds if middle.suite == "loops" else middle.reached(middle.rank)
        return middle.rank, took, middle.status != OUT_OF_TIME

    return min((runs[name] for name in runs if family(name) == scheduler), key=merit, default=[])


def rivals(entries: list[Entry]) -> list[str]:
    ran = {family(name) for _, runs in entries for name in runs}
    names = dict.fromkeys([*(family(peer.name) for peer in (*PLAIN, *SEARCHES)), "circt"])
    return [name for name in names if name in ran]


def _verdict(runs: Runs, peer: list[Result]) -> str:
    """Ours against a peer."""
    ours, theirs = median_run(runs[OURS]).rank, median_run(peer).rank
    if ours != theirs:
        return "win" if ours < theirs else "loss"
    plain = (median_run(runs[other.name]).rank for other in PLAIN if other.name in runs)
    return "plain tie" if any(rank <= ours for rank in plain) else "tie"


def _costs(entries: list[Entry], factor: float) -> str:
    names = rivals(entries)
    rows = [
        [
            f"`{instance.name}`",
            f"{runs[OURS][0].operations:,}",
            f"{instance.best:,}" if instance.best else "",
            spread(runs[OURS]),
            seconds(median_seconds(runs[OURS])),
            *(_cell(runs, better_model(runs, name), factor) for name in names),
        ]
        for instance, runs in entries
    ]
    return table(["graph", "operations", "best known", OURS, "its time", *names], rows)


def _cell(runs: Runs, peer: list[Result], factor: float) -> str:
    if not peer:
        return ""
    words, middle, verdict = [spread(peer)], median_run(peer), _verdict(runs, peer)
    if middle.trace and "/" in middle.peer:
        words.append(middle.peer.partition("/")[2])
    if verdict != "win":
        mark = "**loss**" if verdict == "loss" else f"*{verdict}*"
        words.append(f"{mark} at {seconds(middle.reached(median_run(runs[OURS]).rank))}")
    our_time = runs[OURS][0].seconds
    if middle.limit and not middle.stands_for(factor * our_time):
        words.append(f"[{middle.limit / our_time:.1f}×]")
    return " ".join(words)


def _summary(entries: list[Entry]) -> str:
    rows = []
    for name in rivals(entries):
        pairs = [(runs, peer) for _, runs in entries if (peer := better_model(runs, name))]
        verdicts = Counter(_verdict(runs, peer) for runs, peer in pairs)
        costs = [(median_run(peer).rank[1], median_run(runs[OURS]).rank[1]) for runs, peer in pairs]
        ratios = [theirs / ours for theirs, ours in costs if 0 < theirs * ours < math.inf]
        empty = sum(theirs == math.inf for theirs, _ in costs)
        counts = (verdicts[verdict] for verdict in ("win", "tie", "plain tie", "loss"))
        rows.append([name, *counts, empty, f"{geometric_mean(ratios):.3f}" if ratios else ""])
    header = ["against", "wins", "ties", "plain ties", "losses", "no schedule", "its cost / ours"]
    return table(header, rows)


def _registers(entries: list[Entry]) -> str:
    rows = []
    for instance, runs in entries:
        flow = runs["sdc"][0] if "sdc" in runs else None
        optimum = flow.trace[-1].cost if flow and flow.trace else instance.best
        # Without the optimum, a bound that we proved serves: it is the harder target.
        steps = (step for each in runs.values() for run in each for step in run.trace)
        least = optimum or max((step.bound for step in steps), default=0)
        near = [
            (median_seconds(each), name)
            for name, each in runs.items()
            if name.startswith(f"{OURS}@") and 1000 * median_run(each).rank[1] <= 1001 * least
        ]
        over = "" if flow is None or flow.trace else "over "
        rows.append(
            [
                f"`{instance.name}`",
                f"{runs[OURS][0].operations:,}",
                f"{least:,}" if optimum else f"at least {least:,}",
                f"{spread(runs[OURS])} in {seconds(median_seconds(runs[OURS]))}",
                f"{seconds(min(near)[0])} ({min(near)[1]})" if near else "**not reached**",
                over + seconds(flow.seconds) if flow else "",
                f"{over}{flow.seconds / min(near)[0]:.2g}×" if flow and near else "",
            ]
        )
    header = ["graph", "operations", "optimum", OURS, "within 0.1%, without flow", "min-cost flow"]
    return table([*header, "its time / ours"], rows)


def _loops(entries: list[Entry]) -> Iterator[str]:
    names = [OURS, *rivals(entries)]
    closed = [entry for entry in entries if entry[0].best_ii == entry[0].ii_bound]
    header = ["loops of known least II", "run", "as best known", "better", "worse", "capped"]
    rows = [_loop_totals(closed, name) for name in names]
    yield table([*header, "time to its best", "time to its end"], rows)
    yield "CP-SAT's better model counts, up to its proof of II and length, or up to the cap."
    notable = [
        [
            f"`{instance.name}`",
            f"{runs[OURS][0].operations:,}",
            instance.ii_bound,
            f"{instance.best_ii}, {instance.best}",
            *(_loop_cell(runs, better_model(runs, name)) for name in names),
        ]
        for instance, runs in entries
        if instance.best_ii != instance.ii_bound
        or any(run.rank != (instance.best_ii, instance.best) for run in runs[OURS])
        or any(_verdict(runs, peer) == "loss" for peer in runs.values())
    ]
    yield "II and length where the least II is open, ours is not the best known, or a peer wins:"
    yield table(["loop", "operations", "II bound", "best known", *names], notable)


def _loop_totals(entries: list[Entry], name: str) -> list[object]:
    ran = [(instance, model) for instance, runs in entries if (model := better_model(runs, name))]
    middles = [(median_run(runs), (loop.best_ii or 0, loop.best or 0)) for loop, runs in ran]
    found = sum(median(min(run.reached(run.rank), run.seconds) for run in runs) for _, runs in ran)
    by_seed = [sum(run.seconds for run in seed) for seed in zip(*(r for _, r in ran), strict=False)]
    extent = f" ({min(by_seed):.2f}–{max(by_seed):.2f})" if len(by_seed) > 1 else ""
    return [
        name,
        len(ran),
        sum(run.rank == known for run, known in middles),
        sum(run.rank < known for run, known in middles),
        sum(run.rank > known for run, known in middles),
        sum(run.status == OUT_OF_TIME for run, _ in middles),
        seconds(found),
        seconds(median(by_seed or [0])) + extent,
    ]


def _loop_cell(runs: Runs, peer: list[Result]) -> str:
    if not peer or not (middle := median_run(peer)).trace:
        return spread(peer) if peer else ""
    least, most = ("{}, {}".format(*pick(run.rank for run in peer)) for pick in (min, max))
    extent = f" ({least} to {most})" if least != most else ""
    mark = " **loss**" if _verdict(runs, peer) == "loss" else ""
    return "{}, {}".format(*middle.rank) + f"{extent} in {seconds(median_seconds(peer))}{mark}"
