"""Predicts how long `solve` takes, from a problem's size and from the runs so far.

Analysis and rounding do not shrink with the effort, so a share f of it takes √f of the time.
"""

from collections import defaultdict, deque
from collections.abc import Hashable
from statistics import median

from gaus_pass.design.task import Task

# In operations. The steps get more up to the first size, and the sweeps fewer from the second.
_SMALL, _MEDIUM = 300, 5_000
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
        self._ratios[_kind(task)].append(seconds / (_nominal_seconds(task) * share**0.5))


def is_linear(task: Task) -> bool:
    """Whether min-cost flow solves it, which is as quick as the shortest relaxation."""
    objective, problem = task.options.objective, task.problem
    linear = objective == "registers" or (objective == "resources" and not problem.resources)
    return linear and task.options.scheduler == "auto" and not is_limited(task)


def _kind(task: Task) -> Hashable:
    options = task.options
    return options.objective, options.scheduler, is_limited(task), len(task.problem) > _SMALL


def _nominal_seconds(task: Task) -> float:
    options, size = task.options, len(task.problem)
    if options.scheduler == "list" or options.objective == "latency":
        seconds = 2e-4 * size
    elif is_linear(task):
        seconds = 6e-5 * size
    else:
        seconds = (1e-2 if is_limited(task) else 2e-3) * min(size, _SMALL)
        seconds += 3e-4 * min(size, _MEDIUM) + 1.2e-4 * size
    return 0.005 + seconds * options.effort


def is_limited(task: Task) -> bool:
    return any(resource.limit for resource in task.problem.resources)
