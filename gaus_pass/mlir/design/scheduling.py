"""Gives every region of a design a schedule, within the pass's time limit."""

import time
from typing import cast

from gaus_pass.design.jobs import SolverJob
from gaus_pass.design.workload import Workload
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import Region, locating
from gaus_pass.mlir.design.evaluation import Evaluation, Kernel, Shares, options_for
from gaus_pass.mlir.design.reading import Design
from gaus_pass.mlir.ir.diagnostics import ReconsideredError, reword
from gaus_pass.model.errors import UnschedulableError
from gaus_pass.model.schedule import Solution
from gaus_pass.solver.budget import Budget
from gaus_pass.support.guard import is_guarded

# Of the time left, the share for a round after which outer regions may have to be solved anew.
_ROUND = 0.85


def schedule_design(
    design: Design, context: PassContext, shares: Shares, budget: Budget
) -> list[Kernel]:
    """Fills `context.regions` with regions that have their schedules."""
    known = len(context.diagnostics)
    while True:
        try:
            return _schedule_once(design, context, shares, budget)
        except ReconsideredError:
            del context.diagnostics[known:]
            design.reconsider()


def _schedule_once(
    design: Design, context: PassContext, shares: Shares, budget: Budget
) -> list[Kernel]:
    # Forking is safe only in a process of our own, and not in a frontend's.
    workload = Workload(budget, may_fork=is_guarded())
    draft = _Unwritten(design, context, shares, workload)
    try:
        if budget.time_limit() is None:
            draft.build()
        else:
            draft = _improved(draft, workload, budget)
        draft.finish()
    finally:
        workload.close()
        context.diagnostics += draft.context.diagnostics
    context.regions = draft.context.regions
    for region in context.regions.values():
        _accept(region, context)
    return draft.kernels


def _accept(region: Region, context: PassContext) -> None:
    """Raises if the region refuses its solution, and passes the warnings about it on."""
    solution = cast(Solution, region.schedule)
    with locating(region.owner, region.operations):
        region.check(solution)
    for warning in solution.warnings:
        context.warn(region.owner, warning)
    context.diagnostics += region.diagnostics()


class _Unwritten:
    """One evaluation. The problem around a loop is built on the schedule that the loop had then."""

    def __init__(
        self, design: Design, context: PassContext, shares: Shares, workload: Workload
    ) -> None:
        self._design, self._shares, self._workload = design, shares, workload
        self.context = context.fresh()
        self._evaluation = Evaluation(design, self.context, self, shares)
        self.kernels: list[Kernel] = []
        self.jobs: dict[Region, SolverJob] = {}
        #: The solutions that other regions were built on.
        self.built_on: dict[SolverJob, Solution] = {}
        self.building_seconds = 0.0

    def again(self) -> "_Unwritten":
        return _Unwritten(self._design, self.context, self._shares, self._workload)

    def build(self) -> None:
        began = time.monotonic()
        self.kernels = self._evaluation.build()
        self.building_seconds += time.monotonic() - began

    def make_legal(self) -> None:
        """Builds every region, and finds a legal schedule for it."""
        self.build()
        for region in self.context.regions.values():
            self._solution(region)

    def is_outdated(self) -> bool:
        return any(job.solution is not used for job, used in self.built_on.items())

    def finish(self) -> None:
        """Gives each region that nothing was built on the best schedule that there is now."""
        self._evaluation.schedule(self.context.regions.values())

    def submit(self, region: Region) -> None:
        options = options_for(region, self.context.options)
        self.jobs[region] = self._workload.add(region.problem, options)

    def schedule(self, region: Region) -> Solution:
        began = time.monotonic()
        solution = self.built_on[self.jobs[region]] = self._solution(region)
        self.building_seconds -= time.monotonic() - began
        return solution

    def _solution(self, region: Region) -> Solution:
        try:
            with locating(region.owner, region.operations):
                return self._workload.solution(self.jobs[region])
        except UnschedulableError as error:
            # No option of the pass would help, so there is nothing to suggest to the caller.
            if error.suggestion.keys() & region.overrides.keys():
                error.suggestion = {}
                reword(error, f"{error} in this region's own options")
            raise


def _improved(draft: _Unwritten, workload: Workload, budget: Budget) -> _Unwritten:
    """The last draft that is legal throughout, after the time has gone into its jobs."""
    draft = _first_legal(draft, workload, budget)
    while draft.built_on:
        spare = _ROUND * (budget.seconds_left() - draft.building_seconds)  # A new draft must fit.
        workload.improve(draft.jobs.values(), this_round := budget.lasting(spare))
        if not draft.is_outdated():
            workload.deepen(draft.jobs.values(), this_round)
        if not draft.is_outdated():
            break
        try:
            (newer := draft.again()).make_legal()
        except UnschedulableError:
            break
        draft = newer
    free = [job for job in draft.jobs.values() if job not in draft.built_on]
    workload.improve(free, budget)
    workload.deepen(free, budget)
    return draft


def _first_legal(draft: _Unwritten, workload: Workload, budget: Budget) -> _Unwritten:
    """A deadline around a loop may need that loop at its best."""
    while True:
        try:
            draft.make_legal()
        except UnschedulableError:
            workload.improve(draft.built_on, budget.share(0.5))
            if not draft.is_outdated():
                raise
            draft = draft.again()
        else:
            return draft
