"""The search for the least II, then for the least length."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from gaus_pass.analysis import causes
from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.timing_bounds import check_capacity, least_length, res_mii
from gaus_pass.model.errors import (
    IllegalScheduleError,
    InfeasibleError,
    NotFoundError,
    ProblemError,
    UnschedulableError,
)
from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Ints, Problem
from gaus_pass.model.schedule import Schedule
from gaus_pass.model.verify import verify
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete import tabu
from gaus_pass.solver.discrete.list_scheduling import ListScheduler
from gaus_pass.solver.tuning import EXACT, TIMING
from gaus_pass.support.jit import StillCompiling

# What a schedule in some windows would gain, and so how much work it is worth.
Goal = Literal["any schedule", "lower ii", "lower length"]


class Probe(NamedTuple):
    """Windows in which to find a legal schedule. `hint` is one that is legal in wider windows.

    `gap` is the share of the II or the length that may be needless, as far as its bound tells.
    """

    windows: Windows
    goal: Goal
    hint: Ints | None = None
    gap: float = 1.0


# Finds a legal schedule in the windows, gives up with None, or raises InfeasibleError as a proof.
Finder = Callable[[Probe, SolverOptions, Budget], Ints | None]


@dataclass(frozen=True, eq=False)
class TimingResult:
    """A legal schedule, and the windows in which the objective is to be minimized."""

    windows: Windows
    start: Ints
    length_bound: int | None = None
    ii_bound: int | None = None
    warnings: tuple[str, ...] = ()


class TimingSearch:
    """List scheduling goes first. `finders` get the windows in which it fails, in turn."""

    def __init__(
        self, problem: Problem, options: SolverOptions, budget: Budget, finders: Sequence[Finder]
    ) -> None:
        self._problem, self._options, self._budget = problem, options, budget
        may_idle = load_objective(options.objective).expected is not None
        self._constraints = Constraints(problem, options.cycle_time, may_idle)
        self._finders = finders

    def run(self) -> TimingResult:
        problem, options = self._problem, self._options
        if problem.target_ii is not None and options.ii is None:
            timing = self._meet_target_ii(problem.target_ii, options.max_latency)
        else:
            ii = options.ii if problem.pipelined else None
            timing = self._meet_or_refuse(ii, options.max_latency)
        free = options.max_latency is None or options.objective == "latency"
        return self._shorten(timing) if free else timing

    def _meet_target_ii(self, ii: int, max_latency: int | None) -> TimingResult:
        """Meets a target II, or warns and takes the least II."""
        try:
            return self._meet(ii, max_latency)
        except UnschedulableError as failure:
            timing = self._meet_or_refuse(None, max_latency)
            cause = f"{causes.verdict(failure)}: {failure}"
            warning = f"target II {ii} {cause}; using II {timing.windows.ii}"
            met = self._reuse_if_legal(timing, ii, max_latency)
            return met or replace(timing, warnings=(warning,))

    def _meet_or_refuse(self, ii: int | None, max_latency: int | None) -> TimingResult:
        """Meets a request, or raises with values that work."""
        try:
            return self._meet(ii, max_latency)
        except UnschedulableError as error:
            failure = error
        refusal = None
        for loose in dict.fromkeys([(None, max_latency), (ii, None), (None, None)]):
            if loose == (ii, max_latency) or (timing := self._try(*loose)) is None:
                continue
            timing = self._shorten(timing) if loose[1] is None else timing
            if met := self._reuse_if_legal(timing, ii or timing.windows.ii, max_latency):
                return met
            changes: dict[str, tuple[Any, Any]] = {}
            if loose[0] != ii:
                changes["ii"] = ii, timing.windows.ii
            if loose[1] != max_latency:
                changes["max_latency"] = max_latency, timing.windows.horizon
            refusal = refusal or causes.refusal(failure, changes)
            if isinstance(failure, InfeasibleError):
                break
        if refusal is None and (ii, max_latency) != (None, None):
            self._meet(None, None)  # the options are not at fault: this raises what is
        raise refusal or failure

    def _reuse_if_legal(
        self, timing: TimingResult, ii: int | None, max_latency: int | None
    ) -> TimingResult | None:
        """A search with more freedom may find a schedule that meets the request after all."""
        schedule, cycle_time = Schedule(timing.start, ii), self._options.cycle_time
        try:
            verify(self._problem, schedule, cycle_time=cycle_time, max_latency=max_latency)
        except IllegalScheduleError:
            return None
        return TimingResult(self._windows(ii, max_latency), timing.start)

    def _try(self, ii: int | None, max_latency: int | None) -> TimingResult | None:
        try:
            return self._meet(ii, max_latency)
        except UnschedulableError:
            return None

    def _meet(self, ii: int | None, max_latency: int | None) -> TimingResult:
        if ii is None and self._problem.pipelined:
            timing = self._least_ii(max_latency)
        else:
            timing = self._find(self._windows(ii, max_latency), "any schedule")
        distance = int(self._problem.dependences.distance.max(initial=0))
        if (timing.windows.ii or 0) * distance > 2**60:
            raise ProblemError(f"II {timing.windows.ii} times a distance does not fit in 64 bits")
        return timing

    def _least_ii(self, max_latency: int | None) -> TimingResult:
        low = self._constraints.rec_mii(res_mii(self._problem))
        if best := self._try_list_scheduling(low, max_latency):
            return replace(best, ii_bound=low)
        # Iterations do not overlap at this II, so what fails here fails at every II.
        ample = self._windows(max(low, 2 * self._constraints.serial_length), max_latency)
        apart = self._find(ample, "any schedule")
        high = max(low, int((apart.start + self._problem.occupancy + self._problem.latency).max()))
        best = TimingResult(self._windows(high, max_latency), apart.start)
        low = _least_passing(low, high, lambda ii: bool(self._windows_or_none(ii, max_latency)))

        def improves(ii: int) -> bool:
            nonlocal best
            found = self._try_list_scheduling(ii, max_latency)
            best = found or best
            return found is not None

        high = _least_passing(low, high, improves)
        return self._descend(best, low, high, max_latency)

    def _descend(
        self, best: TimingResult, low: int, high: int, max_latency: int | None
    ) -> TimingResult:
        """Tries harder below II `high`. Feasibility is not monotone, so a proof is no end."""
        failed: set[int] = set()
        refuted: set[int] = set()
        ii, stride = high, 1
        for _ in range(TIMING.most_probes):
            if ii == low or self._budget.expired():
                break
            self._budget.report("searching for the least II", (high - ii) / (high - low))
            probe = max(ii - stride, low)
            if probe not in failed:
                try:
                    best = self._find(
                        self._windows(probe, max_latency), "lower ii", None, 1 - low / ii
                    )
                except UnschedulableError as failure:
                    failed.add(probe)
                    if isinstance(failure, InfeasibleError):
                        refuted.add(probe)
            if probe not in failed:
                ii, stride = probe, 2 * stride
            elif probe < ii - 1:
                stride = 1
            elif probe in refuted:
                ii, stride = probe, 1
            else:
                break
        while low in refuted:
            low += 1
        return replace(best, ii_bound=low)

    def _shorten(self, timing: TimingResult) -> TimingResult:
        windows, start = timing.windows, timing.start
        bound = least_length(windows)

        def improves(horizon: int) -> bool:
            nonlocal start
            if horizon >= windows.length(start):
                return True
            found = self._list_schedule(windows.within(horizon), TIMING.quick_placements)
            start = start if found is None else found
            return found is not None

        _least_passing(bound, windows.length(start), improves)
        low = bound
        if self._reorders(windows) and not self._budget.expired():
            with suppress(StillCompiling):
                start = tabu.shorten(windows, start, bound, self._options.seed, self._budget)
                # On single units nothing else comes near the tabu search.
                low = windows.length(start) if tabu.covers(windows) else low
        # Under any other objective the length comes first, and `gap` is that of the cost.
        needed = 1 - self._options.gap * (self._options.objective == "latency")
        while low < needed * windows.length(start) and not self._budget.expired():
            self._budget.report("searching for the least latency", low / windows.length(start))
            horizon = windows.length(start) - 1 - (windows.length(start) - low) // 4
            try:
                check_capacity(shorter := windows.within(horizon))
                gap = 1 - low / windows.length(start)
                start = self._find(shorter, "lower length", start, gap).start
            except InfeasibleError:
                low = bound = horizon + 1
            except NotFoundError:
                low = horizon + 1
        shortest = windows.within(windows.length(start))
        return replace(timing, windows=shortest, start=start, length_bound=bound)

    def _reorders(self, windows: Windows) -> bool:
        options = self._options
        is_heuristic = options.polish and options.scheduler not in ("list", "cpsat")
        is_tiny = options.scheduler == "auto" and len(self._problem) < EXACT.proof_variables
        return windows.ii is None and is_heuristic and not is_tiny

    def _windows(self, ii: int | None, max_latency: int | None) -> Windows:
        windows = self._constraints.windows(ii, max_latency)
        check_capacity(windows)
        return windows

    def _windows_or_none(self, ii: int, max_latency: int | None) -> Windows | None:
        try:
            return self._windows(ii, max_latency)
        except InfeasibleError:
            return None

    def _try_list_scheduling(self, ii: int, max_latency: int | None) -> TimingResult | None:
        if (windows := self._windows_or_none(ii, max_latency)) is None:
            return None
        start = self._list_schedule(windows, TIMING.quick_placements)
        return None if start is None else TimingResult(windows, start)

    def _find(
        self, windows: Windows, goal: Goal, hint: Ints | None = None, gap: float = 1.0
    ) -> TimingResult:
        wanted = TIMING.placements_per_operation * len(self._problem)
        is_far = goal == "lower length" and gap > TIMING.wide_gap
        has_help = self._finders and self._options.polish
        most = TIMING.shortening_placements if is_far and has_help else TIMING.thorough_placements
        steps = self._budget.steps(min(wanted, most))
        start = self._list_schedule(windows, steps)
        for finder in self._finders:
            if start is None and not self._budget.expired():
                with suppress(StillCompiling):
                    start = finder(Probe(windows, goal, hint, gap), self._options, self._budget)
        if start is None:
            raise NotFoundError(
                "the search found no schedule within the resource limits, though more effort may"
            )
        return TimingResult(windows, start)

    def _list_schedule(self, windows: Windows, steps: int) -> Ints | None:
        return ListScheduler(windows, self._options.seed).search(steps, self._budget)


def _least_passing(low: int, high: int, passes: Callable[[int], bool]) -> int:
    """Gallops up from `low`, then bisects. `high` is known to pass."""
    stride = 0
    while low < high:
        probe = min(low + stride, (low + high) // 2)
        if passes(probe):
            high = probe
        else:
            low, stride = probe + 1, 2 * stride + 1
    return high
