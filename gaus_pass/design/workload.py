"""Solves the problems of a design: each distinct one once, side by side, and against one clock."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from gaus_pass.budget import Budget, Progress
from gaus_pass.design import selector
from gaus_pass.design.estimator import Estimator
from gaus_pass.design.task import Task, fingerprint
from gaus_pass.model.errors import GausError, UnschedulableError
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.options import LEAST_EFFORT, Options
from gaus_pass.solve import solve
from gaus_pass.threads import core_count

_MOST_WORKERS = 8  # More would only queue for Python's lock.
_PATIENCE = 2  # times its planned seconds, after which a run is cut short


class Workload:
    """Under a time limit, `solution` gives a first legal schedule, and `improve` better ones."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._tasks: dict[Hashable, Task] = {}
        self._untried: list[Task] = []
        self._estimator = Estimator()
        self._workers = min(core_count(), _MOST_WORKERS)

    def add(self, problem: Problem, options: Options) -> Task:
        """The task for `problem`, which is an earlier one if that has an equal problem."""
        task = self._tasks.setdefault(fingerprint(problem, options), new := Task(problem, options))
        if task is new:
            self._untried.append(task)
        return task

    def solution(self, task: Task) -> Solution:
        """The best schedule so far. With no time limit, it solves all tasks that wait."""
        while task.untried:
            if self._budget.time_limit() is not None:
                self._begin(task)
            else:
                self._untried = [each for each in self._untried if each.untried]
                self._run_all(self._untried, self._solve)
        if task.solution is None:
            raise task.error or AssertionError
        return task.solution

    def improve(self, tasks: Iterable[Task], budget: Budget) -> None:
        """Spends `budget` where the gaps are largest, in rounds, for as long as a run fits."""
        tasks = [task for task in dict.fromkeys(tasks) if task.solution is not None]
        while not budget.expired() and (
            planned := selector.plan(tasks, self._estimator, budget.seconds_left(), self._workers)
        ):
            self._run_round(planned, budget)

    def _begin(self, task: Task) -> None:
        """A list schedule. Where there is none, the search goes on for half the time left."""
        try:
            hurried = replace(task.options, time_limit=0)
            task.offer(solve(task.problem, hurried, progress=self._budget.report))
        except UnschedulableError:
            self._solve(task, self._budget.report, self._budget.seconds_left() / 2)
        task.finished |= task.solution is None or task.gap() == 0

    def _run_round(self, planned: dict[Task, float], budget: Budget) -> None:
        waiting, lock = sum(planned.values()), threading.Lock()

        def run(task: Task, progress: Progress) -> None:
            """Time that earlier runs saved or overspent is shared among those that still wait."""
            nonlocal waiting
            with lock:
                left = budget.seconds_left()
                seconds = left * min(self._workers * planned[task] / max(waiting, 1e-9), 1)
                waiting -= planned[task]
            if left:
                share = selector.share_for(seconds, self._estimator.seconds(task))
                self._solve(task, progress, min(_PATIENCE * seconds, left), share)

        self._run_all(list(planned), run)

    def _solve(
        self, task: Task, progress: Progress, seconds: float = math.inf, share: float = 1.0
    ) -> None:
        options, began = task.options, time.monotonic()
        allowance = math.inf if options.time_limit is None else options.time_limit - task.seconds
        limit = max(min(seconds, allowance), 0.0)
        options = replace(
            options,
            effort=max(share * options.effort, LEAST_EFFORT),
            time_limit=None if limit == math.inf else limit,
        )
        try:
            found = solve(task.problem, options, progress=progress)
        except GausError as error:
            # A search that fails leaves an earlier schedule standing. Any other error does not.
            task.error, task.finished = error, share == 1 or task.last_seconds > 0
            if not isinstance(error, UnschedulableError):
                task.solution, task.finished = None, True
        else:
            on_plateau = not task.offer(found) and task.last_seconds > 0 and not found.cut_short
            complete = share == 1 and not found.cut_short
            task.finished = complete or on_plateau or task.gap() == 0 or allowance <= seconds
        task.last_seconds = time.monotonic() - began
        task.seconds += task.last_seconds
        self._estimator.learn(task, share, task.last_seconds)

    def _run_all(self, tasks: Sequence[Task], run: Callable[[Task, Progress], None]) -> None:
        """Runs them in order on the cores, and stops after the first that has no schedule."""
        if len(tasks) == 1:
            run(tasks[0], self._budget.report)
            return
        done, stopped = 0, False

        def report(stage: str, _: float) -> None:
            if stopped:
                raise CancelledError
            self._budget.report(stage, done / len(tasks))

        def run_one(task: Task) -> Task:
            with suppress(CancelledError):
                run(task, report)
            return task

        pool = ThreadPoolExecutor(self._workers)
        try:
            for task in pool.map(run_one, tasks):
                if task.solution is None:
                    break
                done += 1
        finally:
            stopped = True
            pool.shutdown(cancel_futures=True)
