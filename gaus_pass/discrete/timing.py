"""The search for the least II, then for the least length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gaus_pass.analysis.constraints import Constraints, Frame
from gaus_pass.analysis.timing_bounds import check_capacity, least_length, resource_ii
from gaus_pass.budget import Budget
from gaus_pass.discrete.list_scheduling import ListScheduler
from gaus_pass.model.errors import (
    IllegalScheduleError,
    InfeasibleError,
    NotFoundError,
    UnschedulableError,
)
from gaus_pass.model.problem import Ints, Problem
from gaus_pass.model.schedule import Schedule
from gaus_pass.model.verify import verify
from gaus_pass.options import Options

# What a schedule in a frame would gain, and so how much work it is worth.
Stakes = Literal["any schedule", "lower ii", "lower length"]
# Finds a legal schedule in a frame, gives up with None, or raises InfeasibleError as a proof.
Finder = Callable[[Frame, Stakes], Ints | None]

_QUICK_STEPS = 4_000
_THOROUGH_STEPS = 300_000
_STEPS_PER_OPERATION = 200
_MOST_PROOFS = 32


@dataclass(frozen=True, eq=False)
class Timing:
    """A legal schedule, and the frame in which the objective is to be minimized."""

    frame: Frame
    start: Ints
    length_bound: int = 0
    ii_bound: int | None = None
    warnings: tuple[str, ...] = ()


class TimingSearch:
    """List scheduling goes first. `finders` get the frames in which it fails, in turn."""

    def __init__(
        self, problem: Problem, options: Options, budget: Budget, finders: Sequence[Finder]
    ) -> None:
        self._problem, self._options, self._budget = problem, options, budget
        self._constraints = Constraints(problem, options.cycle_time)
        self._finders = finders

    def run(self) -> Timing:
        problem, options = self._problem, self._options
        ii = (options.ii or problem.target_ii) if problem.pipelined else None
        try:
            timing = self._meet(ii, options.max_latency)
        except UnschedulableError as failure:
            timing = self._fall_back(failure, ii)
        if options.max_latency is None or options.objective == "latency":
            return self._shorten(timing)
        return timing

    def _fall_back(self, failure: UnschedulableError, ii: int | None) -> Timing:
        """Meets a wish as well as it can be met, or raises with a value that works."""
        max_latency = self._options.max_latency
        verdict = "cannot be met" if isinstance(failure, InfeasibleError) else "was not reached"
        if ii is not None and (timing := self._try(None, max_latency)):
            least = timing.frame.ii
            assert least is not None
            if self._is_legal(timing.start, ii, max_latency):
                return Timing(self._frame(ii, max_latency), timing.start)
            if self._options.ii is None:
                warning = f"target II {ii} {verdict}: {failure}; using II {least}"
                return replace(timing, warnings=(warning,))
            raise _refusal(failure, f"ii={ii} {verdict}", {"ii": least})
        kept_ii = self._options.ii and ii
        for new_ii in dict.fromkeys((kept_ii, None)) if max_latency is not None else ():
            if timing := self._try(new_ii, None):
                timing = self._shorten(timing)
                if new_ii == kept_ii and self._is_legal(timing.start, timing.frame.ii, max_latency):
                    return Timing(self._frame(timing.frame.ii, max_latency), timing.start)
                works: dict[str, float] = {"max_latency": timing.frame.horizon}
                asked = f"max-latency={max_latency}"
                if new_ii != kept_ii:
                    assert timing.frame.ii is not None
                    asked, works = f"ii={ii} with {asked}", {"ii": timing.frame.ii, **works}
                raise _refusal(failure, f"{asked} {verdict}", works)
        if ii is not None or max_latency is not None:
            self._meet(None, None)  # the options are not at fault: this raises what is
        raise failure

    def _is_legal(self, start: Ints, ii: int | None, max_latency: int | None) -> bool:
        """A search with more freedom may find a schedule that meets the request after all."""
        try:
            cycle_time = self._options.cycle_time
            verify(
                self._problem, Schedule(start, ii), cycle_time=cycle_time, max_latency=max_latency
            )
        except IllegalScheduleError:
            return False
        return True

    def _try(self, ii: int | None, max_latency: int | None) -> Timing | None:
        try:
            return self._meet(ii, max_latency)
        except UnschedulableError:
            return None

    def _meet(self, ii: int | None, max_latency: int | None) -> Timing:
        if ii is None and self._problem.pipelined:
            return self._least_ii(max_latency)
        return self._find(self._frame(ii, max_latency), "any schedule")

    def _least_ii(self, max_latency: int | None) -> Timing:
        low = self._constraints.recurrence_bound(resource_ii(self._problem))
        if best := self._glance(low, max_latency):
            return replace(best, ii_bound=low)
        # Iterations do not overlap at this II, so what fails here fails at every II.
        apart = self._meet(max(low, 2 * self._constraints.serial_length), max_latency)
        high = max(low, int((apart.start + self._problem.occupancy + self._problem.latency).max()))
        best = Timing(self._frame(high, max_latency), apart.start)
        low = _least_passing(low, high, lambda ii: self._frame_or_none(ii, max_latency) is not None)

        def improves(ii: int) -> bool:
            nonlocal best
            found = self._glance(ii, max_latency)
            best = found or best
            return found is not None

        high = _least_passing(low, high, improves)
        # Feasibility is not monotone in the II, so a proof at one II does not end the descent.
        proofs = 0
        for ii in range(high - 1, low - 1, -1):
            if self._budget.expired() or proofs == _MOST_PROOFS:
                break
            self._budget.report("searching for the least II", (high - 1 - ii) / (high - low))
            try:
                best = self._find(self._frame(ii, max_latency), "lower ii")
            except InfeasibleError:
                proofs += 1
            except NotFoundError:
                break
        else:
            low = best.frame.ii or low
        return replace(best, ii_bound=low)

    def _shorten(self, timing: Timing) -> Timing:
        frame, start = timing.frame, timing.start
        bound = least_length(frame)

        def improves(horizon: int) -> bool:
            nonlocal start
            if horizon >= frame.length(start):
                return True
            found = self._list_schedule(frame.within(horizon), _QUICK_STEPS)
            start = start if found is None else found
            return found is not None

        _least_passing(bound, frame.length(start), improves)
        low = bound
        while low < frame.length(start) and not self._budget.expired():
            self._budget.report("searching for the least latency", low / frame.length(start))
            horizon = frame.length(start) - 1 - (frame.length(start) - low) // 4
            try:
                check_capacity(shorter := frame.within(horizon))
                start = self._find(shorter, "lower length").start
            except InfeasibleError:
                low = bound = horizon + 1
            except NotFoundError:
                low = horizon + 1
        shortest = frame.within(frame.length(start))
        return replace(timing, frame=shortest, start=start, length_bound=bound)

    def _frame(self, ii: int | None, max_latency: int | None) -> Frame:
        frame = self._constraints.frame(ii, max_latency)
        check_capacity(frame)
        return frame

    def _frame_or_none(self, ii: int, max_latency: int | None) -> Frame | None:
        try:
            return self._frame(ii, max_latency)
        except InfeasibleError:
            return None

    def _glance(self, ii: int, max_latency: int | None) -> Timing | None:
        frame = self._frame_or_none(ii, max_latency)
        if frame is None or (start := self._list_schedule(frame, _QUICK_STEPS)) is None:
            return None
        return Timing(frame, start)

    def _find(self, frame: Frame, stakes: Stakes) -> Timing:
        steps = min(_THOROUGH_STEPS, _STEPS_PER_OPERATION * len(self._problem))
        start = self._list_schedule(frame, self._budget.steps(steps))
        for finder in self._finders:
            if start is None and not self._budget.expired():
                start = finder(frame, stakes)
        if start is None:
            raise NotFoundError(
                "the search found no schedule within the resource limits, though more effort may"
            )
        return Timing(frame, start)

    def _list_schedule(self, frame: Frame, steps: int) -> Ints | None:
        return ListScheduler(frame, self._options.seed).search(steps, self._budget)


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


def _refusal(cause: UnschedulableError, what: str, works: dict[str, float]) -> UnschedulableError:
    values = " ".join(f"{name.replace('_', '-')}={value}" for name, value in works.items())
    return type(cause)(f"{what}: {cause}; {values} works", cause.operations, works)
