"""The one place that decides what runs, in which order."""

import numpy as np

from gaus_pass.budget import Budget, Progress
from gaus_pass.model import costs
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.model.verify import arrival_times, verify
from gaus_pass.options import Options


def solve(
    problem: Problem, options: Options | None = None, *, progress: Progress | None = None
) -> Solution:
    """Schedules `problem`. `progress` hears the current stage, and the share of it that is done."""
    options = options or Options()
    budget = Budget(options.effort, options.time_limit, progress)
    warnings: tuple[str, ...] = ()
    if len(problem) == 0:
        ii = (options.ii or problem.target_ii or 1) if problem.pipelined else None
        schedule, bound = Schedule(np.zeros(0, np.int64), ii), 0
    else:
        schedule, bound, warnings = _search(problem, options, budget)
    start_in_cycle = None
    if options.cycle_time is not None:
        # CIRCT checks these times in f32, so they are summed in f32.
        start_in_cycle = arrival_times(problem, schedule, np.float32)
    solution = Solution(
        schedule.start,
        schedule.ii,
        start_in_cycle,
        length=costs.length(problem, schedule),
        cost=costs.cost(problem, schedule, options.objective, options.resource_weight),
        bound=bound,
        warnings=warnings,
    )
    verify(problem, solution, cycle_time=options.cycle_time, max_latency=options.max_latency)
    return solution


def _search(problem, options, budget):
    from gaus_pass.discrete.timing import TimingSearch

    timing = TimingSearch(problem, options, budget, ()).run()
    return (
        timing.frame.schedule(timing.start),
        timing.length_bound if options.objective == "latency" else 0,
        timing.warnings,
    )
