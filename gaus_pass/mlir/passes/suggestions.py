"""Extends a refusal's suggestion, which holds for one region, to the whole input."""

from dataclasses import replace

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.ir.diagnostics import reword
from gaus_pass.mlir.passes.extraction import Design, options_for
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
            _try(design, trial, budget)
        except GausError:
            return None
        if trial.options == options:
            return options
        options = trial.options
    return None


def _try(design: Design, context: PassContext, budget: Budget) -> None:
    """Schedules all of `design` in passing, and takes every suggestion into `context.options`."""
    extracted = False

    def scheduler(region: Region) -> Solution:
        tried = []
        while context.options not in tried:
            tried.append(context.options)
            here = replace(options_for(region, context.options), time_limit=budget.time_limit())
            if extracted:  # No other region builds on its schedule, so any will do.
                here = replace(here, objective="latency")
            try:
                region.check(solution := solve(region.problem, here, progress=budget.report))
                return solution
            except UnschedulableError as error:
                context.options = _following(error, context.options)
        raise UnschedulableError("no suggestion helps")

    design.extract(context, scheduler)
    extracted = True
    for region in context.regions.values():
        _ = region.schedule
