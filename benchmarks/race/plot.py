"""Draws cost against time, one panel to a graph."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmarks.corpus.suites import Benchmark
from benchmarks.peers.ours import OURS
from benchmarks.race.results import Results, median_run, median_seconds
from benchmarks.race.tables import Runs, better_model, measured, rivals

_COLUMNS = 3
_SAMPLE = 9
# Okabe and Ito's colours, which stay apart under colour blindness.
_STYLES = {
    "asap": ("#888888", "^"),
    "alap": ("#888888", "v"),
    "sdc": ("#888888", "D"),
    "circt": ("#888888", "P"),
    "fds": ("#B8A800", "s"),
    "annealing": ("#D55E00", "o"),
    "cpsat": ("#0072B2", "o"),
    "highs": ("#56B4E9", "X"),
    "gs-schedule": ("#009E73", "o"),
    "gaus-paper": ("#CC79A7", "o"),
}


def draw(
    suite: list[Benchmark], results: Results, path: Path, only: Collection[str] | None
) -> None:
    """Without `only`, it takes graphs evenly by size."""
    entries = [e for e in measured(suite, results, OURS) if not only or e[0].name in only]
    if not entries:
        return
    if not only and len(entries) > _SAMPLE:
        entries = [entries[index] for index in np.linspace(0, len(entries) - 1, _SAMPLE, dtype=int)]
    columns, rows = min(_COLUMNS, len(entries)), -(-len(entries) // _COLUMNS)
    figure = Figure(figsize=(3.6 * columns + 1.4, 2.8 * rows + 0.4), layout="constrained")
    legend: dict[object, Artist] = {}
    for index, (instance, runs) in enumerate(entries):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(f"{instance.name}, {runs[OURS][0].operations:,} operations", fontsize=10)
        _draw_ours(axes, runs)
        for name in rivals(entries):
            _draw_peer(axes, runs, name)
        _label(axes)
        legend |= {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
    figure.legend(handles=legend.values(), loc="outside right upper", frameon=False)
    figure.supxlabel("seconds", fontsize=10)
    figure.supylabel(f"{suite[0].options.objective} cost", fontsize=10)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def _draw_ours(axes: Axes, runs: Runs) -> None:
    """A point for each effort. The star is the default."""
    points = {
        name: (median_seconds(each), median_run(each).rank[1])
        for name, each in runs.items()
        if name.partition("@")[0] == OURS
    }
    times, costs = zip(*sorted(points.values()), strict=True)
    axes.plot(times, costs, ".-", color="black", zorder=3, label=f"{OURS}, by effort")
    axes.plot(*points[OURS], "*", color="black", markersize=11, zorder=3, label=f"{OURS}, default")
    axes.axhline(points[OURS][1], color="black", linewidth=0.5, linestyle=":")


def _draw_peer(axes: Axes, runs: Runs, name: str) -> None:
    """The median seed's improvements, on to the end of its run."""
    model = better_model(runs, name)
    if name not in _STYLES or not model or not (run := median_run(model)).trace:
        return
    times = [step.seconds for step in run.trace] + [run.seconds]
    costs = [step.cost for step in run.trace] + [run.trace[-1].cost]
    colour, marker = _STYLES[name]
    style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 5, "markevery": [-1]}
    axes.step(times, costs, where="post", linewidth=1.2, label=name, **style)


def _label(axes: Axes) -> None:
    axes.set(xscale="log", yscale="log")
    least, most = axes.get_ylim()
    axes.set_yticks(np.unique(np.geomspace(least, most, 6)[1:-1].round()))
    axes.xaxis.set_major_locator(LogLocator(numticks=8))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.8g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.tick_params(labelsize=8)
    axes.tick_params(axis="y", which="minor", left=False)
    axes.spines[["top", "right"]].set_visible(False)
