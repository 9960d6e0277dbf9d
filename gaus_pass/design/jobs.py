"""The distinct problems of a design, and how a time limit is divided among them."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from gaus_pass.model.errors import GausError
from gaus_pass.model.problem import Floats, Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.options import SolverOptions

# As in the search, the II counts most, and then the length.
_II_WEIGHT, _LENGTH_WEIGHT = 50, 2
# In operations. The steps get more up to the first size, and the sweeps fewer from the second.
_SMALL, _MEDIUM = 300, 5_000
_MEMORY = 9
_LEAST_PART = 0.12  # of the time of a full run, below which the fixed work is all that gets done
_LEAST_GROWTH = 2  # A run starts anew, so it must be much longer than the last to gain on it.
# After a first run, and under resource limits, much of a gap is the weakness of the bound.
_SECOND_GAIN, _LIMITED_GAIN = 0.2, 0.3
_BISECTIONS = 40


@dataclass(eq=False)
class SolverJob:
    """`last_seconds` is how long its latest run took; the first legal schedule is no run."""

    problem: Problem
    options: SolverOptions
    solution: Solution | None = None
    error: GausError | None = None
    finished: bool = False
    seconds: float = 0.0
    last_seconds: float = 0.0
    #: The factor on its effort in its longest run, and the runs above 1 since one gained anything.
    share: float = 1.0
    fruitless_runs: int = 0

    @property
    def untried(self) -> bool:
        return self.solution is None and self.error is None

    def gap(self) -> float:
        """The weighted shares of the II, the length and the cost that may still be needless."""
        best = self.solution
        assert best is not None
        cost_gap = _excess(best.cost, best.bound)
        gap = cost_gap if cost_gap > self.options.gap else 0.0
        if self.options.objective != "latency":
            gap += _LENGTH_WEIGHT * _excess(best.length, best.length_bound)
        if best.ii is not None:
            target = self.problem.target_ii if self._misses_target(best) else None
            gap += _II_WEIGHT * _excess(best.ii, max(best.ii_bound or 0, target or 0) or None)
        return gap

    def offer(self, found: Solution) -> bool:
        """Keeps the better schedule and the better bound. Returns whether the schedule improved."""
        old = self.solution or found
        best, other = sorted((old, found), key=self._rank)
        if self._rank(best)[:-1] == self._rank(other)[:-1] and other.bound > best.bound:
            best = replace(best, bound=other.bound)
        self.solution = best
        return self._rank(found) < self._rank(old)

    def _rank(self, solution: Solution) -> tuple[int, ...]:
        length = solution.length if self.options.max_latency is None else 0
        return self._misses_target(solution), solution.ii or 0, length, solution.cost

    def _misses_target(self, solution: Solution) -> bool:
        return self.options.ii is None and self.problem.target_ii not in (None, solution.ii)


def fingerprint(problem: Problem, options: SolverOptions) -> Hashable:
    """Equal for problems that `solve` cannot tell apart."""
    digest = hashlib.blake2b()
    for part in vars(problem).values():
        for column in part if hasattr(part, "_fields") else (part,):
            if isinstance(column, np.ndarray):
                digest.update(b"%d:%b" % (len(column), column.tobytes()))
    resources = tuple((resource.limit, resource.cost) for resource in problem.resources)
    # The warning of a missed target names operations and resources.
    names = problem.target_ii and (tuple(problem.names), problem.resources)
    return digest.digest(), resources, problem.pipelined, problem.target_ii, names, options


def _excess(value: int, bound: int | None) -> float:
    return 0.0 if bound is None or value <= bound else 1 - bound / value


class Estimator:
    """Predicts how long `solve` takes, from a problem's size and from the runs so far.

    A formula gives the shape. Each kind of problem learns a factor on it, for this machine.
    Analysis and rounding do not shrink with the effort, so a share f of it takes √f of the time.
    """

    def __init__(self) -> None:
        self._ratios: dict[Hashable, deque[float]] = defaultdict(lambda: deque([1.0], _MEMORY))

    def seconds(self, job: SolverJob) -> float:
        """For a run at the job's full effort."""
        return _nominal_seconds(job) * median(self._ratios[_kind(job)].copy())

    def learn(self, job: SolverJob, share: float, seconds: float) -> None:
        """Hears that a run at `share` of the job's effort took `seconds`."""
        self._ratios[_kind(job)].append(seconds / (_nominal_seconds(job) * share**0.5))


def _is_linear(job: SolverJob) -> bool:
    """Whether min-cost flow solves it, which is as quick as the shortest relaxation."""
    objective, problem = job.options.objective, job.problem
    linear = objective == "registers" or (objective == "resources" and not problem.resources)
    return linear and job.options.scheduler == "auto" and not _is_limited(job)


def _kind(job: SolverJob) -> Hashable:
    options = job.options
    return options.objective, options.scheduler, _is_limited(job), len(job.problem) > _SMALL


def _nominal_seconds(job: SolverJob) -> float:
    options, size = job.options, len(job.problem)
    if options.scheduler == "list" or options.objective == "latency":
        seconds = 2e-4 * size
    elif _is_linear(job):
        seconds = 6e-5 * size
    else:
        seconds = (1e-2 if _is_limited(job) else 2e-3) * min(size, _SMALL)
        seconds += 3e-4 * min(size, _MEDIUM) + 1.2e-4 * size
    return 0.005 + seconds * options.effort


def _is_limited(job: SolverJob) -> bool:
    return any(resource.limit for resource in job.problem.resources)


def plan(
    jobs: Sequence[SolverJob], estimator: Estimator, seconds: float, workers: int
) -> dict[SolverJob, float]:
    """The seconds for each job that should run, the most promising first.

    The shortest run already closes most of a gap, so as many jobs as fit get one. If a part p of
    a full run's time leaves a gap of g / p, the rest is best spent with p as √(g / that time).
    """
    jobs = [job for job in jobs if not job.finished and job.gap()]
    full = np.array([estimator.seconds(job) for job in jobs])
    promise = np.sqrt(np.array([_closable_gap(job) for job in jobs]) / full)
    longer = _LEAST_GROWTH * np.array([job.last_seconds for job in jobs])
    least = np.maximum(np.minimum(full * [_least_part(job) for job in jobs], seconds), longer)
    order = np.argsort(-promise, kind="stable")
    order = order[least[order] <= seconds]
    chosen = order[least[order].cumsum() <= workers * seconds]

    def times(level: float) -> Floats:
        return np.maximum(np.minimum(np.minimum(level * promise, 1) * full, seconds), least)[chosen]

    low, high = 1e-9, 1e9
    for _ in range(_BISECTIONS):
        level = (low * high) ** 0.5
        low, high = (level, high) if times(level).sum() <= workers * seconds else (low, level)
    return {jobs[index]: float(time) for index, time in zip(chosen, times(low), strict=True)}


def share_for(job: SolverJob, estimator: Estimator, seconds: float) -> float:
    """The share of the job's effort that takes `seconds`."""
    return float(np.clip(seconds / estimator.seconds(job), _least_part(job), 1)) ** 2


def _least_part(job: SolverJob) -> float:
    return 1 if _is_linear(job) else _LEAST_PART


def _closable_gap(job: SolverJob) -> float:
    """The gap that a run may close. It is relative, but a higher cost weighs somewhat more."""
    assert job.solution is not None
    closable = _SECOND_GAIN if job.last_seconds else 1
    closable *= _LIMITED_GAIN if _is_limited(job) else 1
    return closable * job.gap() * max(job.solution.cost, 1) ** 0.25
