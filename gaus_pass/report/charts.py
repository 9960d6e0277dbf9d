"""The geometry of the page's charts. Its size follows neither operations nor cycles."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from gaus_pass.explain.explanation import Explanation
from gaus_pass.model.problem import Ints
from gaus_pass.model.schedule import Milestone
from gaus_pass.report.entry import StepFunction

# The plotting areas, in the units of the SVG.
GANTT_WIDTH, ROW_HEIGHT = 700, 16
PLOT_WIDTH, PLOT_HEIGHT = 260, 90

MOST_BARS = 120
_BANDS, _BAND_SPANS, _SHADES = 24, 100, 5
_PLOT_SPANS = 130
_LEAST_BAR_WIDTH = 3


class Tick(NamedTuple):
    x: float
    label: str


class Bar(NamedTuple):
    """An operation, and the line that follows it for as long as its result is stored."""

    operation: int
    x: float
    width: float
    stored_until: float


class Band(NamedTuple):
    """Consecutive operations, and a path for each shade: how many start in each span of cycles."""

    first: int
    last: int
    shades: dict[float, str]


class Plot(NamedTuple):
    """The paths of a quantity and of what it is compared with, and the highest value of each."""

    path: str
    other_path: str
    peak: int
    other_peak: int
    top: int
    ticks: list[Tick]
    limit_y: float | None = None


def spans(cycles: int, most: int) -> Ints:
    """The edges of at most `most` spans that cover `cycles` cycles, all equal but the last."""
    return np.append(np.arange(0, cycles, -(-cycles // most)), cycles)


def ticks(cycles: int, width: int) -> list[Tick]:
    """Round cycle numbers, as many as fit into `width`."""
    room = width // (20 + 8 * len(f"{cycles:,}"))
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    step = next(step for step in steps if cycles <= step * max(room, 1))
    return [Tick(round(at * width / cycles, 1), f"{at:,}") for at in range(0, cycles + 1, step)]


def bars(explanation: Explanation, last_used: Ints, cycles: int) -> list[Bar]:
    """One bar for each operation, in source order."""
    problem, scale = explanation.problem, GANTT_WIDTH / cycles
    x = explanation.solution.start * scale
    width = np.maximum(problem.latency * scale, _LEAST_BAR_WIDTH)
    stored_until = np.where(problem.bits > 0, last_used * scale, 0)
    rows = np.column_stack((x, width, stored_until)).round(1).tolist()
    return [Bar(op, *row) for op, row in enumerate(rows)]


def bands(start: Ints, cycles: int) -> list[Band]:
    """A heat map of start times, for more operations than can have a bar each."""
    rows, edges = spans(len(start), _BANDS).tolist(), spans(cycles, _BAND_SPANS)
    span = np.searchsorted(edges, start, side="right") - 1
    counts = np.array([np.bincount(span[a:b], minlength=len(edges) - 1) for a, b in pairwise(rows)])
    shades = np.ceil(_SHADES * np.sqrt(counts / counts.max())) / _SHADES
    x = (edges * (GANTT_WIDTH / cycles)).round().astype(int)
    return [
        Band(first, end - 1, _strokes(row, x))
        for (first, end), row in zip(pairwise(rows), shades, strict=True)
    ]


def profile_plot(steps: StepFunction, asap: StepFunction, cycles: int, limit: int = 0) -> Plot:
    """Two step functions over time. Each span of cycles shows its highest level."""
    edges = spans(cycles, _PLOT_SPANS)
    x = edges * (PLOT_WIDTH / cycles)
    return _plot(x, steps.peaks(edges), asap.peaks(edges), ticks(cycles, PLOT_WIDTH), limit)


def convergence_plot(history: Sequence[Milestone]) -> Plot:
    """The cost and its bound. Each stage of the search gets the same width."""
    stages = [list(group) for _, group in groupby(history, lambda milestone: milestone.stage)]
    width = PLOT_WIDTH / len(stages)
    x, shown = [], []
    for number, stage in enumerate(stages):
        stage = stage[:: -max(1, len(stage) // 10)][::-1]
        x += [(number + index / len(stage)) * width for index in range(len(stage))]
        shown += [(milestone.cost, milestone.bound) for milestone in stage]
    labels = [Tick(round((n + 0.5) * width, 1), stage[0].stage) for n, stage in enumerate(stages)]
    cost, bound = np.array(shown).T
    return _plot(np.array([*x, PLOT_WIDTH]), cost, bound, labels)


def _plot(x: np.ndarray, level: Ints, other: Ints, labels: list[Tick], limit: int = 0) -> Plot:
    peak, other_peak = int(level.max()), int(other.max())
    top = max(peak, other_peak, 1)

    def y(value: int) -> float:
        return round(PLOT_HEIGHT * (1 - value / top), 1)

    def path(levels: Ints) -> str:
        changes = np.flatnonzero(np.diff(levels)) + 1
        moves = "".join(f"H{x[index]:.1f}V{y(levels[index])}" for index in changes)
        return f"M0 {y(levels[0])}{moves}H{PLOT_WIDTH}"

    limit_y = y(limit) if 0 < limit <= top else None
    return Plot(path(level), path(other), peak, other_peak, top, labels, limit_y)


def _strokes(shades: np.ndarray, x: Ints) -> dict[float, str]:
    paths: dict[float, str] = {}
    for shade, group in groupby(range(len(shades)), lambda span: float(shades[span])):
        run = list(group)
        if shade:
            end = max(x[run[-1] + 1], x[run[0]] + _LEAST_BAR_WIDTH)
            paths[shade] = paths.get(shade, "") + f"M{x[run[0]]} 0H{end}"
    return paths
