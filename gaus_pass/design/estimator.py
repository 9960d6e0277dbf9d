"""Predicts how long `solve` takes, from a problem's size and from the runs so far."""

from collections import defaultdict, deque
from collections.abc import Hashable
from statistics import median

from gaus_pass.design.task import Task

# The part of a full run that no effort shrinks: analysis, rounding and verification.
FIXED_SHARE = 0.1
_SMALL = 300  # operations, up to which the number of steps grows with the size
_MEMORY = 9


class Estimator:
    """A formula gives the shape. Each kind of problem learns a factor on it, for this machine."""

    def __init__(self) -> None:
        self._ratios: dict[Hashable, deque[float]] = defaultdict(lambda: deque([1.0], _MEMORY))

    def seconds(self, task: Task) -> float:
        """For a run at the task's full effort."""
        return _nominal_seconds(task) * median(self._ratios[_kind(task)].copy())

    def learn(self, task: Task, share: float, seconds: float) -> None:
        """Hears that a run at `share` of the task's effort took `seconds`."""
        predicted = _nominal_seconds(task) * (FIXED_SHARE + (1 - FIXED_SHARE) * share)
        self._ratios[_kind(task)].append(seconds / predicted)


def _kind(task: Task) -> Hashable:
    options = task.options
    return options.objective, options.scheduler, _is_limited(task), len(task.problem) > _SMALL


def _nominal_seconds(task: Task) -> float:
    options, size = task.options, len(task.problem)
    by_flow = options.objective == "registers" and options.scheduler == "auto"
    if options.scheduler == "list" or options.objective == "latency":
        seconds = 2e-4 * size
    elif by_flow and not _is_limited(task):
        seconds = 6e-5 * size
    else:
        seconds = 2e-3 * min(size, _SMALL) + 1.3e-4 * size
    return 0.005 + seconds * options.effort


def _is_limited(task: Task) -> bool:
    return any(resource.limit for resource in task.problem.resources)
