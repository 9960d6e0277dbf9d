"""Solves one problem: first the II, then the length, and then the objective within both."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gaus_pass.model import costs
from gaus_pass.model.errors import InfeasibleError, OptionError, UnschedulableError
from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.model.verify import arrival_times, verify
from gaus_pass.options import LEAST, SolverOptions, unit_counts
from gaus_pass.solver.budget import Budget, Progress
from gaus_pass.solver.relax.devices import check_device

if TYPE_CHECKING:
    from gaus_pass.solver.discrete.timing import TimingResult


def solve(
    problem: Problem, options: SolverOptions | None = None, *, progress: Progress | None = None
) -> Solution:
    """One run at the given effort, which a time limit can only cut short."""
    options = (options or SolverOptions()).for_solver()
    check_device(options.device)
    if load_objective(options.objective).expected and options.scheduler in ("cpsat", "gaus-paper"):
        raise OptionError(
            f"scheduler={options.scheduler} cannot see the cost in torch of "
            f"objective={options.objective}; scheduler=auto can"
        )
    if options.cycle_time == LEAST:
        raise OptionError("cycle-time=least is an option of the whole pass, and not of one problem")
    problem = _with_units(problem, options)
    budget = Budget(options.effort, options.time_limit, progress)
    if len(problem) == 0:
        ii = (options.ii or problem.target_ii or 1) if problem.pipelined else None
        solution = Solution(np.zeros(0, np.int64), ii, length=0, cost=0, bound=0)
    else:
        solution = _search(problem, options, budget)
    if options.cycle_time is not None:
        # CIRCT checks these times in f32, so they are summed in f32.
        solution = replace(solution, start_in_cycle=arrival_times(problem, solution, np.float32))
    verify(problem, solution, cycle_time=options.cycle_time, max_latency=options.max_latency)
    return solution


def _with_units(problem: Problem, options: SolverOptions) -> Problem:
    limits = unit_counts(options.units)
    for name in sorted(limits.keys() - {n for r in problem.resources for n in (r.name, r.owner)}):
        raise OptionError(f"option 'units' names '{name}', which is no resource of the problem")
    return problem.with_limits(limits)


def _search(problem: Problem, options: SolverOptions, budget: Budget) -> Solution:
    # Those who only verify are spared the import of the solvers.
    from gaus_pass.solver.search import SearchState
    from gaus_pass.solver.strategies import STRATEGIES
    from gaus_pass.support.jit import compiling_within

    latency_only = options.objective == "latency"
    with compiling_within(
        budget.seconds_left, lambda: budget.report("compiling kernels (first run only)", 0)
    ):
        timing = _timing(problem, options, budget.share(1 if latency_only else 0.5))
        search = SearchState(timing.windows, options, timing.start)
        if latency_only:
            search.best.prove(timing.length_bound or 0)
        else:
            search.bounds.by_windows()
        search.record("list")
        STRATEGIES[options.scheduler].minimize(search, budget)
    schedule, cost, bound = search.outcome()
    engine, device = budget.engine or (None, None)
    return Solution(
        schedule.start,
        schedule.ii,
        binding=schedule.binding,
        length=costs.length(problem, schedule),
        cost=cost,
        bound=bound,
        ii_bound=timing.ii_bound,
        warnings=(*timing.warnings, *budget.warnings),
        history=tuple(search.history),
        length_bound=timing.length_bound,
        cut_short=budget.expired() or budget.cut_short,
        engine=engine,
        device=device,
    )


def _timing(problem: Problem, options: SolverOptions, budget: Budget) -> TimingResult:
    from gaus_pass.solver.discrete.timing import TimingSearch
    from gaus_pass.solver.strategies import STRATEGIES

    try:
        return TimingSearch(problem, options, budget, STRATEGIES[options.scheduler].finders).run()
    except InfeasibleError as refusal:
        if "cycle_time" not in refusal.suggestion:
            raise
        # A clock that fits every operation may still need another II or latency.
        try:
            _timing(problem, replace(options, cycle_time=refusal.suggestion["cycle_time"]), budget)
        except UnschedulableError as other:
            works = other.suggestion and refusal.suggestion | other.suggestion
            raise InfeasibleError(
                f"{refusal}, but then {other}", refusal.operations, works
            ) from None
        raise
