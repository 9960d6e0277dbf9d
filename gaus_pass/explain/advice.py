"""What would lower the II or the length. Nothing is advised that was not scheduled first."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, Context

from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.timing_bounds import limited
from gaus_pass.explain.findings import (
    IISummary,
    Link,
    critical_path,
    overloaded,
    tightest_recurrence,
    units,
)
from gaus_pass.model.costs import peak_holders
from gaus_pass.model.errors import GausError
from gaus_pass.model.problem import MAX_DISTANCE, Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.solve import solve

MOST_OPERATIONS = 2_000
_MOST_RESOURCES = 8
_BISECTIONS = 16
_ROUND_UP = Context(prec=3, rounding=ROUND_CEILING)


@dataclass(frozen=True)
class Change:
    """New limits by resource, new latencies by operation, and so on. They apply together."""

    limits: Mapping[int, int] = field(default_factory=dict)
    latencies: Mapping[int, int] = field(default_factory=dict)
    distance_factor: int = 1
    cycle_time: float | None = None
    free_ii: bool = False

    def apply(self, problem: Problem, options: SolverOptions) -> tuple[Problem, SolverOptions]:
        """The problem and the options after the change."""
        latency = problem.latency.copy()
        latency[list(self.latencies)] = list(self.latencies.values())
        distance = problem.dependences.distance * self.distance_factor
        problem = replace(
            problem,
            latency=latency,
            dependences=problem.dependences._replace(distance=distance),
            resources=tuple(
                resource._replace(limit=self.limits.get(index, resource.limit))
                for index, resource in enumerate(problem.resources)
            ),
        )
        if self.free_ii:
            problem, options = replace(problem, target_ii=None), replace(options, ii=None)
        return problem, replace(options, cycle_time=self.cycle_time or options.cycle_time)

    def promise(self, problem: Problem, outcome: str) -> str:
        """`2 ports on '%A' give II 2`, for the outcome `II 2`."""
        parts = [units(problem, index, limit) for index, limit in self.limits.items()]
        parts += [f"latency {new} for {problem.label(op)}" for op, new in self.latencies.items()]
        if self.distance_factor > 1:
            parts.append(f"multiplying every dependence distance by {self.distance_factor}")
        if self.cycle_time is not None:
            parts.append(f"cycle-time={self.cycle_time:g}")
        if self.free_ii:
            parts.append("requesting no II")
        verb = "give" if self.limits or len(parts) > 1 else "gives"
        return f"{' and '.join(parts)} {verb} {outcome}"


@dataclass(frozen=True)
class Advice:
    """A change, and the II and length of a verified schedule with it."""

    message: str
    change: Change
    ii: int | None
    length: int


def advise(
    constraints: Constraints,
    windows: Windows,
    interval: IISummary | None,
    solution: Solution,
    options: SolverOptions,
) -> Iterator[Advice]:
    """Changes that lower the II of a pipelined problem, or the length of another."""
    problem, budget = windows.problem, Budget(seconds=options.time_limit)
    if len(problem) > MOST_OPERATIONS or budget.expired():
        return
    if interval is not None:
        changes = _interval_changes(constraints, interval, solution, options)
    else:
        changes = _length_changes(constraints, windows, solution, options)
    tried: list[Change] = []
    for change in changes:
        if change in tried or change == Change():
            continue
        tried.append(change)
        found = solve_quickly(*change.apply(problem, options), budget)
        if found and (found.ii or found.length) < (solution.ii or solution.length):
            yield Advice(change.promise(problem, _outcome(found)), change, found.ii, found.length)


def solve_quickly(problem: Problem, options: SolverOptions, budget: Budget) -> Solution | None:
    """The II and the length that list scheduling reaches, unless it fails or the time is up."""
    if budget.expired():
        return None
    quick = replace(options, scheduler="list", objective="latency", effort=min(options.effort, 1))
    try:
        return solve(problem, replace(quick, time_limit=budget.time_limit()))
    except GausError:
        return None


def _outcome(found: Solution) -> str:
    """A full search may beat the quick one, unless that met its bound."""
    if found.ii is None:
        return f"length {found.length}{' or less' if found.length > found.bound else ''}"
    return f"II {found.ii}{' or less' if found.ii > (found.ii_bound or found.ii) else ''}"


def _interval_changes(
    constraints: Constraints, interval: IISummary, solution: Solution, options: SolverOptions
) -> Iterator[Change]:
    problem, ii = constraints.problem, interval.reached
    if ii == 1:
        return
    requested = ii == interval.wanted
    if requested and ii > interval.bound:
        yield Change(free_ii=True)
        return
    goal = min(interval.wanted or ii, ii - 1)
    base = Change(dict(overloaded(problem, goal)), free_ii=requested)
    if interval.recurrence_bound > goal:
        for change in _recurrence_changes(constraints, interval, goal, options):
            yield replace(change, limits=base.limits, free_ii=requested)
    elif base.limits:
        yield base
        if interval.wanted is None:
            yield Change(dict(overloaded(problem, interval.recurrence_bound)))
    else:
        yield from _more_units(problem, solution)


def _recurrence_changes(
    constraints: Constraints, interval: IISummary, goal: int, options: SolverOptions
) -> Iterator[Change]:
    problem = constraints.problem
    links = tightest_recurrence(constraints, interval.recurrence_bound)
    excess = sum(link.delay - goal * link.distance for link in links)
    slowest = max((link.source for link in links), key=lambda op: problem.latency[op])
    if (latency := int(problem.latency[slowest])) > 1:
        yield Change(latencies={slowest: max(latency - excess, 1)})
    factor = -(-interval.recurrence_bound // goal)
    if factor * int(problem.dependences.distance.max()) <= MAX_DISTANCE:
        yield Change(distance_factor=factor)
    yield from _slower_clock(problem, links, options, lambda c: c.rec_mii(1) <= goal)


def _length_changes(
    constraints: Constraints, windows: Windows, solution: Solution, options: SolverOptions
) -> Iterator[Change]:
    if options.max_latency is not None and options.objective != "latency":
        return  # Slack would be spent on the objective.

    def is_shorter(relaxed: Constraints) -> bool:
        return windows.length(relaxed.windows(None, None).earliest) < solution.length

    if is_shorter(constraints):
        yield from _more_units(windows.problem, solution)
    else:
        _, links = critical_path(constraints, None)
        yield from _slower_clock(windows.problem, links, options, is_shorter)


def _more_units(problem: Problem, solution: Solution) -> Iterator[Change]:
    """Doubles the busiest resource that reaches its limit, and then all that do."""
    full = sorted(
        (-problem.occupancy[holders].sum() / limit, index, 2 * limit)
        for index, limit, holders in limited(problem)
        if len(holders) > limit == peak_holders(problem, solution, index)[0]
    )
    for count in (1, _MOST_RESOURCES):
        yield Change({index: limit for _, index, limit in full[:count]})


def _slower_clock(
    problem: Problem,
    links: list[Link],
    options: SolverOptions,
    helps: Callable[[Constraints], bool],
) -> Iterator[Change]:
    """If the clock lengthens `links`, the least period, to three digits, that `helps`."""
    if options.cycle_time is None or all(link.kind != "clock" for link in links):
        return
    low = options.cycle_time
    high = max(low, float((problem.incoming_delay + problem.outgoing_delay).sum()))
    if not helps(Constraints(problem, high)):
        return
    for _ in range(_BISECTIONS):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if helps(Constraints(problem, middle)) else (middle, high)
    yield Change(cycle_time=float(_ROUND_UP.create_decimal(low)))
