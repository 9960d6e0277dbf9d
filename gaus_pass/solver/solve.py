"""The one place that decides what runs, in which order."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gaus_pass.analysis import causes
from gaus_pass.model import costs
from gaus_pass.model.errors import InfeasibleError, OptionError, UnschedulableError
from gaus_pass.model.problem import Ints, Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.model.verify import arrival_times, verify
from gaus_pass.options import Options, unit_counts
from gaus_pass.solver.budget import Budget, Progress
from gaus_pass.solver.relax.devices import check_device

if TYPE_CHECKING:
    from gaus_pass.analysis.constraints import Frame
    from gaus_pass.solver.discrete.timing import Finder, Stakes, Timing
    from gaus_pass.solver.stages import Seed, Stages

# The sizes, at effort 1, up to which an exact method pays.
_FLOW_EDGES = 50_000
_MEAN_FLOW_EDGES = 10_000  # where the flow gives only a bound and a candidate
_FLOW_EDGES_IN_A_SECOND = 35_000
_EXACT_VARIABLES = 100
_PROOF_VARIABLES = 40
_NEEDED_PROOF_VARIABLES = 3_000
# In CP-SAT's deterministic seconds.
_EXACT_WORK = 0.05
_NEEDED_WORK = 0.5
_CPSAT_WORK = 10
_POPULATION_VARIABLES = 12_000
_HIGH_STAKES = 8  # times the repair that a shorter schedule is worth


def solve(
    problem: Problem, options: Options | None = None, *, progress: Progress | None = None
) -> Solution:
    """Schedules `problem`. `progress` hears the current stage, and the share of it that is done."""
    options = options or Options()
    check_device(options.device)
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


def _with_units(problem: Problem, options: Options) -> Problem:
    limits = unit_counts(options.units)
    for name in sorted(limits.keys() - {n for r in problem.resources for n in (r.name, r.owner)}):
        raise OptionError(f"option 'units' names '{name}', which is no resource of the problem")
    return problem.with_limits(limits)


def _search(problem: Problem, options: Options, budget: Budget) -> Solution:
    """First the II, then the latency, then the objective within them."""
    # Numba takes half a second to load, which those who only verify are spared.
    from gaus_pass.solver.stages import Stages
    from gaus_pass.support.jit import on_compile

    latency_only = options.objective == "latency"
    with on_compile(lambda: budget.report("compiling kernels (first run only)", 0)):
        share = budget.share(1 if latency_only else 0.5)
        timing = _timing(problem, options, share)
        stages = Stages(timing.frame, options, timing.start)
        if latency_only:
            stages.best.prove(timing.length_bound or 0)
        else:
            stages.proofs.by_windows()
        stages.record("list")
        if not (latency_only and options.scheduler in ("auto", "cpsat")):
            _minimize(stages, options, budget)
    assert stages.best.start is not None
    schedule = timing.frame.schedule(stages.best.start)
    return Solution(
        schedule.start,
        schedule.ii,
        length=costs.length(problem, schedule),
        cost=int(stages.best.cost),
        bound=stages.best.bound,
        ii_bound=timing.ii_bound,
        warnings=timing.warnings,
        history=tuple(stages.history),
        length_bound=timing.length_bound,
        cut_short=budget.expired() or budget.cut_short,
    )


def _timing(problem: Problem, options: Options, budget: Budget) -> Timing:
    from gaus_pass.solver.discrete.timing import TimingSearch

    try:
        return TimingSearch(problem, options, budget, _finders(options, budget)).run()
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


def _minimize(stages: Stages, options: Options, budget: Budget) -> None:
    scheduler = options.scheduler
    variables, edges = len(stages.program.width), len(stages.program.graph.forward.lag)

    def unfinished() -> bool:
        return not (stages.best.good_enough or budget.expired())

    if scheduler == "list" or variables == 1:
        return
    if unfinished():
        stages.try_extremes()
    if scheduler == "cpsat":
        if unfinished():
            stages.solve_exactly(_cpsat_work(options), budget)
        return
    flow_edges = _MEAN_FLOW_EDGES if stages.program.costs.any() else _FLOW_EDGES
    # Nothing can interrupt the flow, so it starts only if it is likely to end in time.
    in_time = (edges / _FLOW_EDGES_IN_A_SECOND) ** 2.5 <= budget.seconds_left()
    flowed = scheduler == "auto" and edges <= flow_edges * options.effort and in_time
    if flowed and unfinished():
        stages.proofs.by_flow()
        stages.record("flow")
    if budget.expired() or (scheduler == "auto" and stages.best.good_enough):
        return
    seeds = _relax(stages, options, budget.share(0.5 if options.polish else 0.9))
    if unfinished():
        stages.proofs.by_prices(
            [price for _, price in seeds if price is not None], budget.share(0.2)
        )
    if unfinished() and scheduler != "gaus-paper" and not flowed:
        stages.proofs.by_duals(budget.share(0.2))
    stages.record("bound")
    if options.polish and unfinished():
        stages.polish(seeds, budget)
    if scheduler == "auto" and unfinished() and variables <= _EXACT_VARIABLES * options.effort:
        stages.solve_exactly(_EXACT_WORK * options.effort, budget)


def _relax(stages: Stages, options: Options, budget: Budget) -> list[Seed]:
    if options.scheduler == "gaus-paper":
        return stages.relax_as_published(budget)
    # Small graphs end in poor local optima more often, and another member costs them little.
    variables = len(stages.program.width)
    pairs = int(np.clip(_POPULATION_VARIABLES * min(budget.effort, 1) ** 2 // variables, 1, 3))
    return stages.relax(2 if variables < _EXACT_VARIABLES else 2 * pairs, budget)


def _finders(options: Options, budget: Budget) -> list[Finder]:
    """What looks for a legal schedule where list scheduling has found none."""
    from gaus_pass.analysis.timing_bounds import least_length
    from gaus_pass.solver.stages import Stages

    any_schedule = replace(options, objective="latency")

    def nearby(frame: Frame) -> Frame:
        """An ample horizon would only spread the operations out."""
        return frame.within(min(frame.horizon, 2 * least_length(frame) + (frame.ii or 0)))

    def by_repair(frame: Frame, stakes: Stakes) -> Ints | None:
        near = nearby(frame)
        stages = Stages(near, any_schedule, None)
        stages.repair(
            (near.earliest + near.latest) // 2,
            budget if stakes == "lower length" else budget.scaled(_HIGH_STAKES),
        )
        return stages.best.start

    def by_relaxation(frame: Frame, stakes: Stakes) -> Ints | None:
        if options.scheduler == "auto" and stakes != "any schedule":
            return None
        stages = Stages(nearby(frame), any_schedule, None)
        _relax(stages, any_schedule, budget)
        return stages.best.start

    def by_cpsat(frame: Frame, stakes: Stakes) -> Ints | None:
        stages, work = Stages(frame, any_schedule, None), _cpsat_work(options)
        if options.scheduler == "auto":
            needed = stakes == "any schedule"
            most = _NEEDED_PROOF_VARIABLES if needed else _PROOF_VARIABLES
            if len(stages.program.width) > most * options.effort:
                return None
            work = (_NEEDED_WORK if needed else _EXACT_WORK) * options.effort
        if not stages.solve_exactly(work, budget):
            raise causes.conflict(frame.problem)
        return stages.best.start

    if options.scheduler == "list":
        return []
    if options.scheduler == "cpsat":
        return [by_cpsat]
    finders: list[Finder] = [by_repair, by_relaxation] if options.polish else [by_relaxation]
    return [*finders, by_cpsat] if options.scheduler == "auto" else finders


def _cpsat_work(options: Options) -> float:
    return _CPSAT_WORK * options.effort if options.time_limit is None else math.inf
