"""Finds the shortest clock period at which a design keeps what is asked of it."""

from collections.abc import Iterable
from dataclasses import replace

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reading import Adapters, Design
from gaus_pass.mlir.design.scheduling import schedule_design
from gaus_pass.model.errors import UnschedulableError
from gaus_pass.solver.budget import Budget

# Periods have four significant digits, so each decade has 9,000 of them.
_PER_DECADE, _LEAST_STEP, _MOST_STEP = 9_000, -9 * 9_000, 12 * 9_000


def least_cycle_time(
    roots: Iterable[Operation], adapters: Adapters, context: PassContext, budget: Budget
) -> float:
    """If there is no schedule at any period, this raises why."""

    def missed_targets(step: int) -> int:
        trial = context.fresh()
        trial.options = replace(context.options, cycle_time=_period(step), objective="latency")
        design = Design(list(roots), adapters, trial)
        schedule_design(design, trial, {}, Budget(budget.effort))
        aiming = (region for region in trial.regions.values() if region.problem.target_ii)
        return sum((each.schedule.ii or 0) > (each.problem.target_ii or 0) for each in aiming)

    def works(step: int) -> bool:
        try:
            return missed_targets(step) <= missed_anyway
        except UnschedulableError:
            return False

    low, high = _LEAST_STEP - 1, _MOST_STEP
    missed_anyway = missed_targets(high)
    # Most delays are in ns, so this range is tried first.
    guesses = [2 * _PER_DECADE, -_PER_DECADE]
    while high - low > 1 and not (budget.expired() and high < _MOST_STEP):
        guess = guesses.pop(0) if guesses else low
        middle = guess if low < guess < high else (low + high) // 2
        low, high = (low, middle) if works(middle) else (middle, high)
    return _period(high)


def _period(step: int) -> float:
    decade, digits = divmod(step, _PER_DECADE)
    return float(f"{1000 + digits}e{decade - 3}")
