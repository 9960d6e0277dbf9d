"""Schedules one design under many options, and finds the Pareto front."""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice, product

import numpy as np

from gaus_pass.model.costs import peak_holders
from gaus_pass.model.errors import GausError, OptionError
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Schedule
from gaus_pass.options import Options, UnrolledOptions, counts_text, unit_counts
from gaus_pass.solver.solve import solve

MAX_POINTS = 10_000
Axes = Mapping[str, Iterable[float]]


@dataclass(frozen=True)
class SweepPoint:
    """What `options` gave, or else the `error`. `units` has the peak use of each varied unit."""

    options: Options
    ii: int | None = None
    cycles: int | None = None
    cost: int | None = None
    units: Mapping[str, int] = field(default_factory=dict)
    error: str | None = None
    #: The period that `cycle_time="least"` found, and the LUTs if the library states them.
    cycle_time: float | None = None
    luts: int | None = None
    #: Under a budget, the estimate of what is built: dsp, bram, lut and ff.
    area: Mapping[str, int] = field(default_factory=dict)

    def figures(self) -> dict[str, float]:
        """The figures that apply, by name. Less is better in each."""
        if self.area:
            return {**self.area, **({} if self.cycles is None else {"cycles": self.cycles})}
        named = {
            "ii": self.ii,
            "cycles": self.cycles,
            "cycle-time": self.cycle_time or self.options.cycle_time,
            "luts": self.luts,
        }
        named |= {f"units.{name}": count for name, count in self.units.items()}
        named["cost"] = self.cost
        return {name: value for name, value in named.items() if value is not None}


@dataclass(frozen=True)
class Sweep:
    """All points, in the order of the axes, and those that no other beats. Of equals, the first."""

    points: tuple[SweepPoint, ...]
    front: tuple[SweepPoint, ...]


def sweep(
    problem: Problem,
    vary: Axes,
    options: Options | None = None,
    *,
    executor: Executor | None = None,
) -> Sweep:
    """Solves `problem` for each combination of the values in `vary`.

    Its keys are `ii`, `max_latency`, `cycle_time`, and `units.NAME` for the limit of a resource.
    """
    if any(axis.partition(".")[0] in ("unroll", "budget") for axis in vary):
        raise OptionError("a problem has no loops to unroll; sweep its MLIR instead")
    return run_sweep(partial(_measure, problem), vary, options or Options(), executor)


def run_sweep(
    measure: Callable[[Options], SweepPoint], vary: Axes, base: Options, executor: Executor | None
) -> Sweep:
    """`measure` may run in another process, so it must pickle. Its point may list any units."""
    attempt, grid = partial(_attempt, measure), _grid(vary, base)
    if executor is None:
        points = [attempt(options) for options in grid]
    else:
        futures = [_submit(executor, attempt, options) for options in grid]
        try:
            points = [_collect(attempt, *pair) for pair in zip(grid, futures, strict=True)]
        finally:
            for future in futures:
                future.cancel()
    varied = [axis.partition(".")[2] for axis in vary if axis.startswith(("units.", "pool."))]
    if "unroll" in vary:  # Unrolling buys cycles with units of any kind, but not with memories.
        used = {name for point in points for name in point.units if name[0] not in "%@"}
        varied += sorted(used - set(varied))
    points = [_with_units(point, varied) for point in points]
    return Sweep(tuple(points), _front([point for point in points if point.error is None]))


def peak_units(problem: Problem, schedule: Schedule) -> dict[str, int]:
    """The most holders that the resources of each name have at once."""
    peaks: dict[str, int] = {}
    for index, name in enumerate(resource.owner for resource in problem.resources):
        peaks[name] = max(peaks.get(name, 0), peak_holders(problem, schedule, index)[0])
    return peaks


def _measure(problem: Problem, options: Options) -> SweepPoint:
    found = solve(problem, options)
    return SweepPoint(options, found.ii, found.length, found.cost, peak_units(problem, found))


def _grid(vary: Axes, base: Options) -> list[Options]:
    if base.report or base.explain or base.summary:
        raise OptionError("a sweep takes no report, explain or summary; give them to one point")
    axes = {axis: list(islice(values, MAX_POINTS + 1)) for axis, values in vary.items()}
    if not axes or not all(axes.values()):
        raise OptionError("a sweep needs something to vary, and a value for each")
    if math.prod(map(len, axes.values())) > MAX_POINTS:
        raise OptionError(f"a sweep has at most {MAX_POINTS:,} points")
    grid = []
    for values in product(*axes.values()):
        options = base
        for axis, value in zip(axes, values, strict=True):
            options = _with_value(options, axis, value)
        grid.append(options)
    return grid


def _with_value(options: Options, axis: str, value: float) -> Options:
    option, _, unit = axis.partition(".")
    if axis in ("ii", "max_latency", "cycle_time"):
        return replace(options, **{axis: value})  # type: ignore[arg-type]
    if axis == "unroll":
        return UnrolledOptions(**asdict(options) | {"unroll": value})  # type: ignore[arg-type]
    if option not in ("units", "pool", "budget") or not unit:
        known = "ii, max-latency, cycle-time, unroll, units.NAME, pool.NAME and budget.NAME"
        raise OptionError(f"a sweep cannot vary '{axis}', only {known}")
    if option == "budget":
        options = UnrolledOptions(**asdict(options))
    counts = {**unit_counts(getattr(options, option), least=0), unit: value}
    return replace(options, **{option: counts_text(counts)})  # type: ignore[arg-type]


def _attempt(measure: Callable[[Options], SweepPoint], options: Options) -> SweepPoint:
    try:
        return measure(options)
    except Exception as error:
        return _failure(options, error)


def _submit(
    executor: Executor, attempt: Callable[[Options], SweepPoint], options: Options
) -> Future[SweepPoint]:
    try:
        return executor.submit(attempt, options)
    except BrokenExecutor as error:
        broken = Future[SweepPoint]()
        broken.set_exception(error)
        return broken


def _collect(
    attempt: Callable[[Options], SweepPoint], options: Options, future: Future[SweepPoint]
) -> SweepPoint:
    try:
        with suppress(BrokenExecutor):
            return future.result()
        # A process that dies takes its pool along. Alone, the point shows if it was the cause.
        with ProcessPoolExecutor(1) as alone:
            return alone.submit(attempt, options).result()
    except BrokenExecutor:
        return SweepPoint(options, error="its process died, most likely for lack of memory")
    except Exception as error:
        return _failure(options, error)


def _failure(options: Options, error: Exception) -> SweepPoint:
    return SweepPoint(options, error=str(error) if isinstance(error, GausError) else repr(error))


def _with_units(point: SweepPoint, names: list[str]) -> SweepPoint:
    units = {name: point.units.get(name, 0) for name in names if point.error is None}
    return replace(point, units=units)


def _front(points: list[SweepPoint]) -> tuple[SweepPoint, ...]:
    """In lexicographic order, a point can be beaten only by one before it."""
    figures = [tuple(point.figures().values()) for point in points]
    table, kept = np.array(figures, object), list[int]()
    for index in sorted(range(len(points)), key=figures.__getitem__):
        if not (table[kept] <= table[index]).all(axis=1).any():
            kept.append(index)
    return tuple(points[index] for index in kept)
