"""The ways to look for any legal schedule in windows where list scheduling has found none.

Each returns one, gives up with None, or raises `InfeasibleError` if it proves that there is none.
"""

import math
from dataclasses import replace

import numpy as np

from gaus_pass.analysis import causes
from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.program import make_program
from gaus_pass.analysis.timing_bounds import busiest_cycles, least_length
from gaus_pass.model.problem import Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver import stages
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.swaps import SwapProblem, run_side_by_side
from gaus_pass.solver.discrete.timing import Probe
from gaus_pass.solver.search import SearchState
from gaus_pass.solver.tuning import EXACT, REPAIR, SWAPS


def by_repair(probe: Probe, options: SolverOptions, budget: Budget) -> Ints | None:
    """Anneals into the limits, for the longer the more there is to gain."""
    if not options.polish:
        return None
    search = _for_any_schedule(near := _nearby(probe.windows), options)
    factor = float(np.clip(REPAIR.factor_per_gap * probe.gap, *REPAIR.factors))
    stages.repair_limits(search, near.middle, budget.scaled(factor))
    return search.best.start


def by_swaps(probe: Probe, options: SolverOptions, budget: Budget) -> Ints | None:
    """Ever longer rounds of the swap search, where hardly a slot is free."""
    windows, is_needed = _nearby(probe.windows), probe.goal == "any schedule"
    is_full = windows.ii is None or busiest_cycles(windows.problem) >= SWAPS.least_use * windows.ii
    if not (options.polish and (is_full or is_needed)):
        return None
    if not SwapProblem.fits(program := make_program(windows, "latency", 0)):
        return None
    if not (variables := len((problem := SwapProblem(program)).movable)):
        return None
    wanted = SWAPS.finding_sweeps_per_variable * max(variables, 50)
    sweeps = min(wanted, budget.steps(SWAPS.finding_moves) / variables)
    random = np.random.default_rng([options.seed, windows.horizon])
    starts = [(windows.middle, SWAPS.finding)] * 2
    if probe.hint is not None:
        starts[1] = windows.graph.lowered(np.minimum(probe.hint, windows.latest)), SWAPS.mending
    last_miss, setbacks = np.inf, 0
    for share in (*SWAPS.finding_shares, *[1] * budget.steps(SWAPS.needed_rounds)):
        runs = run_side_by_side(problem, starts, random, math.ceil(share * sweeps), 0, budget)
        nearest = min(runs, key=lambda run: (run.cost, run.nearest_miss))
        setbacks += nearest.nearest_miss >= last_miss
        last_miss = min(last_miss, nearest.nearest_miss)
        patience = budget.effort * (SWAPS.needed_rounds / 2 if is_needed else 1)
        if nearest.cost == 0 or setbacks >= patience or budget.expired():
            break
    return nearest.best()


def by_relaxation(probe: Probe, options: SolverOptions, budget: Budget) -> Ints | None:
    stages.relax(search := _for_any_schedule(_nearby(probe.windows), options), budget)
    if search.best.start is None:
        stages.legalize_relaxation(search, budget)
    return search.best.start


def by_published_relaxation(probe: Probe, options: SolverOptions, budget: Budget) -> Ints | None:
    stages.relax_as_published(search := _for_any_schedule(_nearby(probe.windows), options), budget)
    return search.best.start


def by_cpsat(probe: Probe, options: SolverOptions, budget: Budget) -> Ints | None:
    if not stages.solve_by_cpsat(search := _for_any_schedule(probe.windows, options), budget):
        raise causes.conflict(probe.windows.problem)
    return search.best.start


def by_cpsat_if_tiny(probe: Probe, options: SolverOptions, budget: Budget) -> Ints | None:
    return _by_cpsat_up_to(EXACT.proof_variables, EXACT.work, probe, options, budget)


def by_cpsat_if_needed(probe: Probe, options: SolverOptions, budget: Budget) -> Ints | None:
    if probe.goal != "any schedule":
        return None
    return _by_cpsat_up_to(EXACT.needed_variables, EXACT.needed_work, probe, options, budget)


def _by_cpsat_up_to(
    variables: int, work: float, probe: Probe, options: SolverOptions, budget: Budget
) -> Ints | None:
    search = _for_any_schedule(probe.windows, options)
    is_small = len(search.program.width) <= variables * options.effort
    if is_small and not stages.run_cpsat(search, work * options.effort, budget):
        raise causes.conflict(probe.windows.problem)
    return search.best.start


def _for_any_schedule(windows: Windows, options: SolverOptions) -> SearchState:
    return SearchState(windows, replace(options, objective="latency"), None)


def _nearby(windows: Windows) -> Windows:
    """An ample horizon would only spread the operations out."""
    return windows.within(min(windows.horizon, 2 * least_length(windows) + (windows.ii or 0)))
