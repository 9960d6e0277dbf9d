"""The stages of a search. Each lowers the cost of its best schedule, or raises its bound."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.branching import branch_and_bound
from gaus_pass.solver.discrete.incumbent import Incumbent
from gaus_pass.solver.discrete.polish import COOLINGS, Annealer, make_annealing_model
from gaus_pass.solver.discrete.repair import repair
from gaus_pass.solver.relax.devices import choose_device, run_on
from gaus_pass.solver.relax.population import run_population
from gaus_pass.solver.relax.rounding import roundings
from gaus_pass.solver.search import Search
from gaus_pass.solver.tuning import BOUNDS, EXACT, POLISH, RELAXATION, REPAIR
from gaus_pass.support.threads import thread_map

_TRIALS_PER_CALL = 500_000  # between two looks at the clock


def try_extremes(search: Search, _: Budget) -> None:
    """ASAP and ALAP, legalized."""
    for start in (search.windows.earliest, search.windows.latest):
        search.best.legalize(start)
    search.record("extremes")


def solve_by_flow(search: Search, budget: Budget) -> None:
    """Minimizes the linear part of the cost exactly, if the graph is small enough."""
    edges = len(search.program.graph.forward.lag)
    most = EXACT.mean_flow_edges if search.program.costs.any() else EXACT.flow_edges
    # Nothing can interrupt the flow, so it starts only if it is likely to end in time.
    in_time = (edges / EXACT.flow_edges_in_a_second) ** 2.5 <= budget.seconds_left()
    if edges <= most * search.options.effort and in_time:
        search.bounds.by_flow()
        search.has_flow = True
        search.record("flow")


def relax(search: Search, budget: Budget) -> None:
    """Runs the coupled relaxation. The best rounding of each member becomes a seed."""
    program, seeds = search.program, search.seeds
    # Small graphs end in poor local optima more often, and another member costs them little.
    variables = len(program.width)
    affordable = RELAXATION.population_variables * min(budget.effort, 1) ** 2 // variables
    members = 2 if variables < EXACT.cpsat_variables else 2 * int(np.clip(affordable, 1, 3))
    members = 1 if variables > RELAXATION.pair_variables else members
    for start, member in run_population(program, search.options, budget, members):
        search.best.offer(start)
        search.bounds.by_multipliers(member.multiplier)
        search.rounded.append(next(roundings(program, member.mean)))
        # Legalizing may scatter operations, so every other seed leaves that to the polish.
        if start is None or (len(seeds) % 2 and program.limits.any()):
            start = search.rounded[-1]
        seeds.append((start, member.price))
    search.record("relaxation")


def relax_as_published(search: Search, budget: Budget) -> None:
    from gaus_pass.solver.relax import paper

    windows, options = search.windows, search.options
    best = Incumbent(windows, options, None)
    run_on(
        options.device,
        choose_device(options.device, len(search.program.graph.forward.lag)),
        lambda on: paper.optimize(windows, options, budget, on, best.legalize, paper.Settings()),
    )
    search.best.offer(best.start)
    search.record("relaxation")
    search.seeds += [(each, None) for each in (best.start, search.best.start) if each is not None]


def bound_by_prices(search: Search, budget: Budget) -> None:
    search.bounds.by_prices([price for _, price in search.seeds if price is not None], budget)
    search.record("bound")


def bound_by_duals(search: Search, budget: Budget) -> None:
    is_affordable = len(search.program.width) <= BOUNDS.dual_variables * budget.effort
    if is_affordable and not search.has_flow and not search.bounds.knows_limits:
        search.bounds.by_duals(budget)
        search.record("bound")


def polish(search: Search, budget: Budget) -> None:
    """Anneals each seed on whole cycles."""
    program, seeds = search.program, search.seeds
    if not (search.options.polish and seeds) or (model := make_annealing_model(program)) is None:
        return
    streams = np.random.default_rng(search.options.seed).spawn(len(seeds))
    annealers = [
        Annealer(program, model, *seed, COOLINGS[index % len(COOLINGS)], streams[index])
        for index, seed in enumerate(seeds)
    ]
    trials = max(program.first_use, POLISH.least_trials)
    with thread_map(len(program.width)) as each:
        for phases in _cooling(program, trials, budget):
            each(partial(Annealer.run, phases=phases, trials=trials), annealers)
            search.record("polish", least := min(annealer.cost for annealer in annealers))
            if search.best.would_do(least):
                break
    for annealer in annealers:
        search.best.offer(annealer.best())
        if not (annealer.is_legal() or search.best.good_enough):
            repair_limits(search, annealer.current(), budget)
    search.record("polish")


def solve_if_tiny(search: Search, budget: Budget) -> None:
    """Exact methods solve such a problem sooner than the heuristics could even be loaded."""
    program, best = search.program, search.best
    if len(program.width) > EXACT.proof_variables:
        return
    if not program.costs.any() and program.period <= EXACT.branching_cycles:
        x, bound = branch_and_bound(program, best.cost, budget.steps(EXACT.branching_nodes))
        best.offer(None if x is None else program.start(x))
        best.prove(int(bound))
        search.record("branching")
    if not best.good_enough:
        run_cpsat(search, EXACT.work * min(search.options.effort, 1), budget)


def finish_if_small(search: Search, budget: Budget) -> None:
    """Gives CP-SAT a short time on a problem that it may well solve."""
    if len(search.program.width) <= EXACT.cpsat_variables * search.options.effort:
        run_cpsat(search, EXACT.work * search.options.effort, budget)


def solve_by_cpsat(search: Search, budget: Budget) -> bool:
    """Gives CP-SAT all the time that there is. Returns False if there is no schedule."""
    options = search.options
    work = EXACT.work_alone * options.effort if options.time_limit is None else math.inf
    return run_cpsat(search, work, budget)


def repair_limits(search: Search, start: Ints, budget: Budget) -> None:
    """Anneals `start` until it keeps the resource limits."""
    nominal = min(5 * len(start), REPAIR.most_trials // len(start))
    sweeps = budget.steps(np.clip(nominal, POLISH.least_sweeps, REPAIR.sweeps))
    search.best.offer(repair(search.limits_alone, start, sweeps, search.options.seed, budget))


def run_cpsat(search: Search, work: float, budget: Budget) -> bool:
    """Runs CP-SAT for `work` deterministic seconds. Returns False if there is no schedule."""
    if max(search.program.width.max(), search.windows.ii or 0) > EXACT.most_cycles:
        return True
    from gaus_pass.solver.discrete.cpsat import Model

    budget.report("solving exactly", 0)
    outcome = Model(search.program).solve(
        work=work,
        seconds=budget.seconds_left(),
        seed=search.options.seed,
        hint=search.best.start,
        gap=search.options.gap,
    )
    search.best.offer(outcome.start)
    search.best.prove(outcome.bound)
    search.record("cpsat")
    return not outcome.infeasible


def _cooling(program: Program, trials: int, budget: Budget) -> Iterator[Floats]:
    nominal = min(3 * program.first_use, POLISH.most_trials // program.first_use)
    least = min(POLISH.least_sweeps, POLISH.trials_when_huge // program.first_use)
    sweeps = budget.steps(np.clip(nominal, least, POLISH.sweeps))
    calls = min(sweeps, max(10, sweeps * trials // _TRIALS_PER_CALL))
    chunks = np.array_split(np.linspace(1, 0, sweeps)[::-1], calls)
    return (chunks[call] for call in budget.pace("polishing", calls))
