"""Extends a refusal's suggestion, which holds for one region, to the whole input."""

from dataclasses import replace

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.design.evaluation import Evaluation, options_for
from gaus_pass.mlir.design.reading import Design
from gaus_pass.mlir.ir.diagnostics import reword
from gaus_pass.model.errors import GausError, UnschedulableError
from gaus_pass.model.schedule import Solution
from gaus_pass.options import Options
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.solve import solve

_MOST_TRIALS = 4
_SUGGESTED = ("cycle_time", "ii", "max_latency")


def widen_suggestion(
    error: UnschedulableError, design: Design, context: PassContext, budget: Budget
) -> None:
    """Makes `error` name values with which every region was scheduled, or say that it has none."""
    options = context.options
    if options.pool:
        error.suggestion = {}
        reword(error, f"{error} in this region, unless its share of the pool is too small")
        return
    suggested = _following(error, options)
    working = _settle(suggested, design, context, budget)
    if working is None:
        error.suggestion = {}
        reword(error, f"{error} in this region, but no value was found for the whole input")
    elif working != suggested:
        error.suggestion = {
            name: value
            for name in _SUGGESTED
            if (value := getattr(working, name)) != getattr(options, name)
        }
        values = " ".join(f"{k.replace('_', '-')}={v:.16g}" for k, v in error.suggestion.items())
        reword(error, f"{error} in this region, and {values} works for the whole input")


def _following(error: UnschedulableError, options: Options) -> Options:
    return replace(options, **error.suggestion)  # type: ignore[arg-type]


def _settle(
    options: Options, design: Design, context: PassContext, budget: Budget
) -> Options | None:
    """A change for a later region may break an earlier one, so a whole trial must need none."""
    for _ in range(_MOST_TRIALS):
        trial = context.fresh()
        trial.options = options
        try:
            _Trial(trial, budget).run(Design(design.roots, design.adapters, trial))
        except GausError:
            return None
        if trial.options == options:
            return options
        options = trial.options
    return None


class _Trial:
    """Schedules a design in passing, and takes every suggestion into `context.options`."""

    def __init__(self, context: PassContext, budget: Budget) -> None:
        self._context, self._budget = context, budget
        self._is_built = False

    def run(self, design: Design) -> None:
        evaluation = Evaluation(design, self._context, self)
        evaluation.build()
        self._is_built = True
        evaluation.schedule(self._context.regions.values())

    def submit(self, region: Region) -> None:
        """The options may still change, so nothing is solved ahead."""

    def schedule(self, region: Region) -> Solution:
        context, tried = self._context, []
        while context.options not in tried:
            tried.append(context.options)
            here = options_for(region, context.options)
            here = replace(here, time_limit=self._budget.time_limit())
            if self._is_built:  # No other region builds on its schedule, so any will do.
                here = replace(here, objective="latency")
            try:
                region.check(solution := solve(region.problem, here, progress=self._budget.report))
                return solution
            except UnschedulableError as error:
                if not region.is_trial:
                    context.options = _following(error, context.options)
        raise UnschedulableError("no suggestion helps")
