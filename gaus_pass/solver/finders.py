"""The ways to look for any legal schedule in windows where list scheduling has found none.

Each returns one, gives up with None, or raises `InfeasibleError` if it proves that there is none.
"""

from dataclasses import replace

from gaus_pass.analysis import causes
from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.timing_bounds import least_length
from gaus_pass.model.problem import Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver import stages
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.timing import Goal
from gaus_pass.solver.search import Search
from gaus_pass.solver.tuning import EXACT, REPAIR


def by_repair(windows: Windows, goal: Goal, options: SolverOptions, budget: Budget) -> Ints | None:
    if not options.polish:
        return None
    search = _for_any_schedule(near := _nearby(windows), options)
    budget = budget if goal == "lower length" else budget.scaled(REPAIR.factor_for_ii)
    stages.repair_limits(search, (near.earliest + near.latest) // 2, budget)
    return search.best.start


def by_relaxation(windows: Windows, _: Goal, options: SolverOptions, budget: Budget) -> Ints | None:
    stages.relax(search := _for_any_schedule(_nearby(windows), options), budget)
    return search.best.start


def by_relaxation_if_needed(
    windows: Windows, goal: Goal, options: SolverOptions, budget: Budget
) -> Ints | None:
    return by_relaxation(windows, goal, options, budget) if goal == "any schedule" else None


def by_published_relaxation(
    windows: Windows, _: Goal, options: SolverOptions, budget: Budget
) -> Ints | None:
    stages.relax_as_published(search := _for_any_schedule(_nearby(windows), options), budget)
    return search.best.start


def by_cpsat(windows: Windows, _: Goal, options: SolverOptions, budget: Budget) -> Ints | None:
    if not stages.solve_by_cpsat(search := _for_any_schedule(windows, options), budget):
        raise causes.conflict(windows.problem)
    return search.best.start


def by_cpsat_if_small(
    windows: Windows, goal: Goal, options: SolverOptions, budget: Budget
) -> Ints | None:
    search, is_needed = _for_any_schedule(windows, options), goal == "any schedule"
    most = EXACT.needed_variables if is_needed else EXACT.proof_variables
    work = (EXACT.needed_work if is_needed else EXACT.work) * options.effort
    if len(search.program.width) <= most * options.effort and not stages.run_cpsat(
        search, work, budget
    ):
        raise causes.conflict(windows.problem)
    return search.best.start


def _for_any_schedule(windows: Windows, options: SolverOptions) -> Search:
    return Search(windows, replace(options, objective="latency"), None)


def _nearby(windows: Windows) -> Windows:
    """An ample horizon would only spread the operations out."""
    return windows.within(min(windows.horizon, 2 * least_length(windows) + (windows.ii or 0)))
