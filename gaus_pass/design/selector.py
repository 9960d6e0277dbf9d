"""Decides which tasks get the time that is left, and how much of it."""

from collections.abc import Sequence

import numpy as np

from gaus_pass.design.estimator import Estimator, is_limited, is_linear
from gaus_pass.design.task import Task
from gaus_pass.model.problem import Floats

_LEAST_PART = 0.12  # of the time of a full run, below which the fixed work is all that gets done
_LEAST_GROWTH = 2  # A run starts anew, so it must be much longer than the last to gain on it.
# After a first run, and under resource limits, much of a gap is the weakness of the bound.
_SECOND_GAIN, _LIMITED_GAIN = 0.2, 0.3
_BISECTIONS = 40


def plan(
    tasks: Sequence[Task], estimator: Estimator, seconds: float, workers: int
) -> dict[Task, float]:
    """The seconds for each task that should run, the most promising first.

    The shortest run already closes most of a gap, so as many tasks as fit get one. If a part p of
    a full run's time leaves a gap of g / p, the rest is best spent with p as √(g / that time).
    """
    tasks = [task for task in tasks if not task.finished and task.gap()]
    full = np.array([estimator.seconds(task) for task in tasks])
    promise = np.sqrt(np.array([_closable_gap(task) for task in tasks]) / full)
    longer = _LEAST_GROWTH * np.array([task.last_seconds for task in tasks])
    least = np.maximum(np.minimum(full * [_least_part(task) for task in tasks], seconds), longer)
    order = np.argsort(-promise, kind="stable")
    order = order[least[order] <= seconds]
    chosen = order[least[order].cumsum() <= workers * seconds]

    def times(level: float) -> Floats:
        return np.maximum(np.minimum(np.minimum(level * promise, 1) * full, seconds), least)[chosen]

    low, high = 1e-9, 1e9
    for _ in range(_BISECTIONS):
        level = (low * high) ** 0.5
        low, high = (level, high) if times(level).sum() <= workers * seconds else (low, level)
    return {tasks[index]: float(time) for index, time in zip(chosen, times(low), strict=True)}


def share_for(task: Task, estimator: Estimator, seconds: float) -> float:
    """The share of the task's effort that takes `seconds`."""
    return float(np.clip(seconds / estimator.seconds(task), _least_part(task), 1)) ** 2


def _least_part(task: Task) -> float:
    return 1 if is_linear(task) else _LEAST_PART


def _closable_gap(task: Task) -> float:
    """The gap that a run may close. It is relative, but a higher cost weighs somewhat more."""
    assert task.solution is not None
    closable = _SECOND_GAIN if task.last_seconds else 1
    closable *= _LIMITED_GAIN if is_limited(task) else 1
    return closable * task.gap() * max(task.solution.cost, 1) ** 0.25
