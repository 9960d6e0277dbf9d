"""Decides which tasks get the time that is left, and how much of it."""

from collections.abc import Sequence

import numpy as np

from gaus_pass.design.estimator import FIXED_SHARE, Estimator
from gaus_pass.design.task import Task
from gaus_pass.model.problem import Floats

LEAST_SHARE = 0.02  # of a task's effort
_LEAST_GROWTH = 2  # A run starts anew, so it must be much longer than the last to gain on it.
_BISECTIONS = 40


def plan(
    tasks: Sequence[Task], estimator: Estimator, seconds: float, workers: int
) -> dict[Task, float]:
    """The seconds for each task that should run, the most promising first.

    If a run at a share f of the effort leaves a gap of g / f, the sum of the gaps is least where f
    goes with √(g / the seconds of a full run).
    """
    tasks = [task for task in tasks if not task.finished]
    full = np.array([estimator.seconds(task) for task in tasks])
    promise = np.sqrt(np.array([_stakes(task) for task in tasks]) / full)
    least = _LEAST_GROWTH * np.array([task.last_seconds for task in tasks])

    def times(level: float) -> Floats:
        share = np.minimum(level * promise, 1)
        wanted = full * (FIXED_SHARE + (1 - FIXED_SHARE) * share)
        # A run that the clock cut short took longer than predicted.
        wanted = np.minimum(np.where(share == 1, np.maximum(wanted, least), wanted), seconds)
        worthwhile = (share >= LEAST_SHARE) & (wanted >= least) & (FIXED_SHARE * full < 2 * seconds)
        return np.where(worthwhile, wanted, 0)

    low, high = 1e-9, 1e9
    for _ in range(_BISECTIONS):
        level = (low * high) ** 0.5
        low, high = (level, high) if times(level).sum() <= workers * seconds else (low, level)
    # Equal tasks enter together, so the level that overfills the time is taken if none else is.
    planned = times(low) if times(low).any() else times(high)
    order = np.argsort(-promise, kind="stable")
    return {tasks[index]: float(planned[index]) for index in order if planned[index]}


def share_for(seconds: float, full: float) -> float:
    """The share of the effort that takes `seconds`, if all of it takes `full`."""
    return float(np.clip((seconds / full - FIXED_SHARE) / (1 - FIXED_SHARE), LEAST_SHARE, 1))


def _stakes(task: Task) -> float:
    """The geometric mean of the relative gap and the absolute one, so that no size starves."""
    assert task.solution is not None
    return task.gap() * max(task.solution.cost, 1) ** 0.5
