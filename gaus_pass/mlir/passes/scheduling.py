"""Gives every region of a design a schedule, within the pass's time limit."""

import time
from itertools import takewhile

from gaus_pass.design.task import Task
from gaus_pass.design.workload import Workload
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import Region, locating
from gaus_pass.mlir.ir.diagnostics import reword
from gaus_pass.mlir.passes.extraction import Design, Kernel, Shares, accept, options_for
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
    workload = Workload(budget, may_fork=is_guarded())
    draft = _Draft(design, context, shares, workload)
    try:
        if budget.time_limit() is None:
            draft.extract()
        else:
            draft = _improved(draft, workload, budget)
        draft.settle()
    finally:
        workload.close()
        context.diagnostics += draft.context.diagnostics
    context.regions = draft.context.regions
    return draft.kernels


class _Draft:
    """One extraction. The problem around a loop is built on the schedule that the loop had then."""

    def __init__(
        self, design: Design, context: PassContext, shares: Shares, workload: Workload
    ) -> None:
        self._design, self._shares, self._workload = design, shares, workload
        self.context = context.fresh()
        self.kernels: list[Kernel] = []
        self.tasks: dict[Region, Task] = {}
        self.built_on: dict[Task, Solution] = {}
        self.reading_seconds = 0.0

    def again(self) -> "_Draft":
        return _Draft(self._design, self.context, self._shares, self._workload)

    def extract(self) -> None:
        self.kernels = self._design.extract(self.context, self._schedule, self._shares)
        self._add_tasks()

    def begin(self) -> None:
        """Extracts, and finds a legal schedule for every region."""
        began = time.monotonic()
        self.extract()
        self.reading_seconds += time.monotonic() - began
        for region in self.tasks:
            self._solution(region)

    def is_outdated(self) -> bool:
        return any(task.solution is not used for task, used in self.built_on.items())

    def settle(self) -> None:
        """Gives each region that nothing was built on the best schedule that there is now."""
        for region in self.tasks:
            _ = region.schedule

    def _add_tasks(self, *others: Region) -> None:
        """Adds the regions that were extracted since the last call, so that they run together."""
        latest = takewhile(lambda r: r not in self.tasks, reversed(self.context.regions.values()))
        for region in dict.fromkeys((*reversed(list(latest)), *others)):
            options = options_for(region, self.context.options)
            self.tasks[region] = self._workload.add(region.problem, options)

    def _schedule(self, region: Region) -> Solution:
        if region not in self.tasks:
            self._add_tasks(region)
        began = time.monotonic()
        solution = self.built_on[self.tasks[region]] = self._solution(region)
        self.reading_seconds -= time.monotonic() - began
        return accept(region, solution, self.context)

    def _solution(self, region: Region) -> Solution:
        try:
            with locating(region.owner, region.operations):
                return self._workload.solution(self.tasks[region])
        except UnschedulableError as error:
            # No option of the pass would help, so there is nothing to suggest to the caller.
            if error.suggestion.keys() & region.overrides.keys():
                error.suggestion = {}
                reword(error, f"{error} in this region's own options")
            raise


def _improved(draft: _Draft, workload: Workload, budget: Budget) -> _Draft:
    """The last draft that is legal throughout, after the time has gone into its tasks."""
    draft = _first_legal(draft, workload, budget)
    while draft.built_on:
        spare = _ROUND * (budget.seconds_left() - draft.reading_seconds)  # A new draft must fit.
        workload.improve(draft.tasks.values(), budget.lasting(spare))
        if not draft.is_outdated():
            break
        try:
            (newer := draft.again()).begin()
        except UnschedulableError:
            break
        draft = newer
    free = (task for task in draft.tasks.values() if task not in draft.built_on)
    workload.improve(free, budget)
    return draft


def _first_legal(draft: _Draft, workload: Workload, budget: Budget) -> _Draft:
    """A deadline around a loop may need that loop at its best."""
    while True:
        try:
            draft.begin()
        except UnschedulableError:
            workload.improve(draft.built_on, budget.share(0.5))
            if not draft.is_outdated():
                raise
            draft = draft.again()
        else:
            return draft
