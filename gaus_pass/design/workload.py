"""Solves the problems of a design: each distinct one once, side by side, and against one clock."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from gaus_pass.design.jobs import Estimator, SolverJob, fingerprint, plan, share_for
from gaus_pass.design.processes import Processes
from gaus_pass.model.errors import GausError, UnschedulableError
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.options import LEAST_EFFORT, MOST_EFFORT, SolverOptions
from gaus_pass.solver.budget import Budget, Progress
from gaus_pass.solver.solve import solve
from gaus_pass.support.threads import core_count

_MOST_THREADS, _MOST_PROCESSES = 4, 16
_SECONDS_WORTH_A_FORK = 1.0
_PLAN_LIFE = 0.2  # the share of the time after which the estimator knows enough for a new plan
# A run at low effort gains more than one that is cut short, so it may overrun its plan this far.
_PATIENCE, _LEAST_PATIENCE = 3, 0.1  # a factor, and seconds
# With time to spare, each further run has this much more effort, until so many gain nothing.
_GROWTH, _MOST_FRUITLESS_RUNS = 3, 3


def solve_within_limit(
    problem: Problem, options: SolverOptions | None = None, *, progress: Progress | None = None
) -> Solution:
    """Schedules `problem`. `progress` hears the current stage, and the share of it that is done."""
    began, options = time.monotonic(), options or SolverOptions()
    first = solve(problem, options, progress=progress)
    if options.time_limit is None or first.cut_short:
        return first
    seconds = time.monotonic() - began
    job = SolverJob(problem, options.for_solver(), first, seconds=seconds, last_seconds=seconds)
    budget = Budget(seconds=options.time_limit - seconds, progress=progress)
    Workload(budget).deepen([job], budget)
    return job.solution or first


class Workload:
    """Under a time limit, `solution` gives a first legal schedule, and `improve` better ones."""

    def __init__(self, budget: Budget, *, may_fork: bool = False) -> None:
        self._budget, self._may_fork = budget, may_fork
        self._processes: Processes | None = None
        self._jobs: dict[Hashable, SolverJob] = {}
        self._untried: list[SolverJob] = []
        self._estimator = Estimator()
        self._workers = min(core_count(), _MOST_PROCESSES if may_fork else _MOST_THREADS)

    def close(self) -> None:
        if self._processes is not None:
            self._processes.close()

    def add(self, problem: Problem, options: SolverOptions) -> SolverJob:
        """The job for `problem`, which is an earlier one if that has an equal problem."""
        options = options.for_solver()
        job = self._jobs.setdefault(
            fingerprint(problem, options), new := SolverJob(problem, options)
        )
        if job is new:
            self._untried.append(job)
        return job

    def solution(self, job: SolverJob) -> Solution:
        """The best schedule so far. If it has none yet, all jobs that wait get theirs."""
        first_run = self._solve if self._budget.time_limit() is None else self._begin
        while job.untried:
            self._untried = [each for each in self._untried if each.untried]
            self._run_all(self._untried, first_run)
        if job.solution is None:
            raise job.error or AssertionError
        return job.solution

    def improve(self, jobs: Iterable[SolverJob], budget: Budget) -> None:
        """Spends `budget` where the gaps are largest, in rounds, for as long as a run fits."""
        jobs = [job for job in dict.fromkeys(jobs) if job.solution is not None]
        while not budget.expired() and (
            planned := plan(jobs, self._estimator, budget.seconds_left(), self._workers)
        ):
            self._run_round(planned, budget)

    def deepen(self, jobs: Iterable[SolverJob], budget: Budget) -> None:
        """Spends what full runs have left of `budget` on longer ones, with other seeds."""
        hopeful = list(dict.fromkeys(jobs))
        while hopeful := [job for job in hopeful if _may_gain(job, budget.seconds_left())]:
            waiting = sum(job.last_seconds for job in hopeful) / min(self._workers, len(hopeful))
            growth = min(max(budget.seconds_left() / max(waiting, 1e-9), 1), _GROWTH)

            def run(job: SolverJob, progress: Progress, growth: float = growth) -> None:
                if _may_gain(job, budget.seconds_left()):
                    before, job.share = job.solution, job.share * growth
                    job.options = replace(job.options, seed=(job.options.seed + 1) % 2**63)
                    self._solve(job, progress, budget.seconds_left(), job.share)
                    has_gained = before and job.solution and job.solution.start is not before.start
                    job.fruitless_runs = 0 if has_gained else job.fruitless_runs + 1

            self._run_all(hopeful, run)

    def _begin(self, job: SolverJob, progress: Progress) -> None:
        """A list schedule. Where there is none, the search goes on for half the time left."""
        try:
            job.offer(self._call(job.problem, replace(job.options, time_limit=0), progress))
        except GausError:
            self._solve(job, progress, self._budget.seconds_left() / 2)

    def _run_round(self, planned: dict[SolverJob, float], budget: Budget) -> None:
        waiting, lock = sum(planned.values()), threading.Lock()
        valid, first = budget.share(_PLAN_LIFE), next(iter(planned))

        def run(job: SolverJob, progress: Progress) -> None:
            """Time that earlier runs saved or overspent is shared among those that still wait."""
            nonlocal waiting
            with lock:
                left = budget.seconds_left()
                seconds = left * min(self._workers * planned[job] / max(waiting, 1e-9), 1)
                waiting -= planned[job]
            if job is first or not valid.expired():
                # A last run aims high: it can hurry if it must, but nothing would use what it left.
                aim = seconds * (_PATIENCE if seconds == left else 1)
                share = share_for(job, self._estimator, aim)
                if job.options.scheduler != "cpsat":  # That one takes all the time it gets.
                    seconds = max(_PATIENCE * seconds, _LEAST_PATIENCE)
                self._solve(job, progress, min(seconds, left), share)

        self._run_all(list(planned), run)

    def _solve(
        self, job: SolverJob, progress: Progress, seconds: float = math.inf, share: float = 1.0
    ) -> None:
        options, began = job.options, time.monotonic()
        allowance = math.inf if options.time_limit is None else options.time_limit - job.seconds
        limit = max(min(seconds, allowance), 0.0)
        options = replace(
            options,
            effort=min(max(share * options.effort, LEAST_EFFORT), MOST_EFFORT),
            time_limit=None if limit == math.inf else limit,
        )
        try:
            found = self._call(job.problem, options, progress)
        except GausError as error:
            # A search that fails leaves an earlier schedule standing. Any other error does not.
            job.error, job.finished = error, share == 1 or job.last_seconds > 0
            if not isinstance(error, UnschedulableError):
                job.solution, job.finished = None, True
        else:
            on_plateau = not job.offer(found) and job.last_seconds > 0 and not found.cut_short
            complete = share == 1 and not found.cut_short
            job.finished = complete or on_plateau or allowance <= seconds
        job.last_seconds = time.monotonic() - began
        job.seconds += job.last_seconds
        self._estimator.learn(job, share, job.last_seconds)

    def _call(self, problem: Problem, options: SolverOptions, progress: Progress) -> Solution:
        solver = solve if self._processes is None else self._processes.solve
        return solver(problem, options, progress=progress)

    def _run_all(
        self, jobs: Sequence[SolverJob], run: Callable[[SolverJob, Progress], None]
    ) -> None:
        """Runs them in order on the cores, and stops after the first that has no schedule."""
        if len(jobs) == 1:
            run(jobs[0], self._budget.report)
            return
        worth_it = sum(map(self._estimator.seconds, jobs)) > _SECONDS_WORTH_A_FORK
        if self._may_fork and self._processes is None and self._workers > 1 and worth_it:
            self._processes = Processes(self._workers)
        done, stopped = 0, False

        def report(stage: str, _: float) -> None:
            if stopped:
                raise CancelledError
            self._budget.report(stage, done / len(jobs))

        def run_one(job: SolverJob) -> SolverJob:
            with suppress(CancelledError):
                run(job, report)
            return job

        pool = ThreadPoolExecutor(self._workers)
        try:
            for job in pool.map(run_one, jobs):
                if job.solution is None:
                    break
                done += 1
        finally:
            stopped = True
            pool.shutdown(cancel_futures=True)


def _may_gain(job: SolverJob, seconds: float) -> bool:
    """An effort below 1 asks for less work, and CP-SAT has had all the time already."""
    options = job.options
    if job.solution is None or options.effort < 1 or options.scheduler in ("list", "cpsat"):
        return False
    if options.time_limit is not None:
        seconds = min(seconds, options.time_limit - job.seconds)
    fits = seconds > job.last_seconds / _GROWTH
    return fits and job.gap() > 0 and job.fruitless_runs < _MOST_FRUITLESS_RUNS
