"""The stages of a search. Each lowers the cost of its best schedule, or raises its bound."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gaus_pass.analysis.program import IntegerProgram, make_program
from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.annealing import COOLINGS, Annealer, make_annealing_model, repair
from gaus_pass.solver.discrete.flow import branch_and_bound
from gaus_pass.solver.discrete.incumbent import Incumbent
from gaus_pass.solver.discrete.list_scheduling import ListScheduler
from gaus_pass.solver.discrete.swaps import SwapProblem, run_side_by_side
from gaus_pass.solver.discrete.unit_orders import with_unit_orders
from gaus_pass.solver.relax.devices import Work, choose_device, run_on
from gaus_pass.solver.relax.population import run_population
from gaus_pass.solver.relax.rounding import roundings
from gaus_pass.solver.search import SearchState
from gaus_pass.solver.tuning import (
    EXACT,
    POLISH,
    RELAXATION,
    REPAIR,
    SWAPS,
    SwapCooling,
)
from gaus_pass.support.threads import thread_map

_TRIALS_PER_CALL = 500_000  # between two looks at the clock


def try_extremes(search: SearchState, _: Budget) -> None:
    """ASAP and ALAP, legalized."""
    for start in (search.windows.earliest, search.windows.latest):
        search.best.legalize(start)
    search.record("extremes")


def try_plain_orders(search: SearchState, budget: Budget) -> None:
    """Those, and under limits source order, which unrolled code is written for, and depth first."""
    try_extremes(search, budget)
    if search.program.limits.any() and not search.best.good_enough:
        for start in ListScheduler(search.windows, search.options.seed).in_plain_orders():
            # Such an order is worth more than its times, which lie at one end of the windows.
            if search.program.costs.any() or search.best.good_enough or budget.expired():
                search.best.offer(start)
            else:
                _retime(search, start, budget, may_relax=False)
        search.record("source order")


def solve_by_flow(search: SearchState, budget: Budget) -> None:
    """Minimizes the linear part of the cost exactly, if the graph is small enough."""
    edges = len(search.program.graph.forward.lag)
    most = EXACT.mean_flow_edges if search.program.costs.any() else EXACT.flow_edges
    # Nothing can interrupt the flow, so it starts only if it is likely to end in time.
    in_time = (edges / EXACT.flow_edges_in_a_second) ** 2.5 <= budget.seconds_left()
    if edges <= most * search.options.effort and in_time:
        search.bounds.by_flow()
        search.has_flow = True
        search.record("flow")


def relax(search: SearchState, budget: Budget) -> None:
    """Runs the coupled relaxation. The best rounding of each member becomes a seed."""
    program, seeds, plain = search.program, search.seeds, search.best.start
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
    # The polish gains less from a member that lags than from the other basin of a plain schedule.
    worst = int(np.argmax(costs := [search.best.cost_of(start) for start, _ in seeds]))
    if plain is not None and costs[worst] > (1 + POLISH.lagging) * min(costs):
        seeds[worst] = plain, None
    search.limits_are_loose = _has_loose_limits(search)
    search.record("relaxation")


def relax_unless_swapping(search: SearchState, budget: Budget) -> None:
    """Where the swap search can afford to start hot, it forgets what the relaxation found."""
    program, options = search.program, search.options
    is_linear = not (program.costs.any() or search.best.sharing or options.engine == "torch")
    is_plain = is_linear and not load_objective(options.objective).expected and options.polish
    problem = _swap_problem(search) if is_plain else None
    swaps_suffice = problem is not None and problem.longest_occupancy <= SWAPS.longest_occupancy
    if not (problem and swaps_suffice and _swap_sweeps(problem, budget) >= SWAPS.least_sweeps):
        relax(search, budget)


def relax_as_published(search: SearchState, budget: Budget) -> None:
    from gaus_pass.solver.relax import paper

    windows, options, settings = search.windows, search.options, paper.PaperSettings()
    best = Incumbent(windows, options, None)

    def run(device: str) -> None:
        paper.optimize(windows, options, budget, device, best.legalize, settings)
        budget.ran_on("torch", device)

    # Each of its steps sums over every window.
    work = Work(budget.steps(settings.steps), int(search.program.width.sum()) * 4)
    run_on(options.device, choose_device(options.device, work, True), run, budget)
    search.best.offer(best.start)
    search.record("relaxation")
    search.seeds += [(each, None) for each in (best.start, search.best.start) if each is not None]


def bound(search: SearchState, budget: Budget) -> None:
    """By the limits, by the dearest cycles of each peak, and by the linear part of the cost."""
    bounds, best = search.bounds, search.best
    if search.program.limits.any() and not search.limits_are_loose:
        bounds.by_slots(budget.share(0.5))
    if not best.good_enough:
        bounds.by_prices([price for _, price in search.seeds if price is not None], budget)
    if not (best.good_enough or search.has_flow or bounds.knows_limits or budget.expired()):
        bounds.by_duals(budget)
    search.record("bound")


def polish(search: SearchState, budget: Budget) -> None:
    """Anneals each seed on whole cycles."""
    program, seeds = search.program, search.seeds
    if not (program.profiles or len(program.width) < POLISH.linear_variables):
        return
    if not (search.options.polish and seeds) or (model := make_annealing_model(program)) is None:
        return
    streams = np.random.default_rng(search.options.seed).spawn(len(seeds))
    annealers = [
        Annealer(program, model, *seed, COOLINGS[index % len(COOLINGS)], streams[index])
        for index, seed in enumerate(seeds)
    ]
    trials = max(program.first_use, POLISH.least_trials)
    sees_all = not (search.best.sharing or load_objective(search.options.objective).expected)
    with thread_map(len(program.width)) as each:
        for phases in _cooling(program, trials, budget):
            each(partial(Annealer.run, phases=phases, trials=trials), annealers)
            least = min(annealer.cost for annealer in annealers) if sees_all else math.inf
            search.record("polish", least)
            if search.best.would_do(least):
                break
    for annealer in annealers:
        search.best.offer(annealer.best())
        if not (annealer.is_legal() or search.best.good_enough):
            repair_limits(search, annealer.current(), budget)
    search.record("polish")


def solve_if_tiny(search: SearchState, budget: Budget) -> None:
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


def finish_if_small(search: SearchState, budget: Budget) -> None:
    """Gives CP-SAT a short time on a problem that it may well solve."""
    if len(search.program.width) <= EXACT.cpsat_variables * search.options.effort:
        run_cpsat(search, EXACT.work * search.options.effort, budget)


def solve_by_cpsat(search: SearchState, budget: Budget) -> bool:
    """Gives CP-SAT all the time that there is. Returns False if there is no schedule."""
    options = search.options
    work = EXACT.work_alone * options.effort if options.time_limit is None else math.inf
    return run_cpsat(search, work, budget)


def repair_limits(search: SearchState, start: Ints, budget: Budget) -> None:
    """Anneals `start` until it keeps the resource limits."""
    nominal = np.clip(REPAIR.sweeps_per_variable * len(start), *REPAIR.sweeps)
    sweeps = budget.steps(min(nominal, REPAIR.most_visits / len(start)))
    search.best.offer(repair(search.limits_alone, start, sweeps, search.options.seed, budget))


def run_cpsat(search: SearchState, work: float, budget: Budget) -> bool:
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


def _cooling(program: IntegerProgram, trials: int, budget: Budget) -> Iterator[Floats]:
    nominal = min(3 * program.first_use, POLISH.most_trials // program.first_use)
    least = min(POLISH.least_sweeps, POLISH.trials_when_huge // program.first_use)
    sweeps = budget.steps(np.clip(nominal, least, POLISH.sweeps))
    calls = min(sweeps, max(10, sweeps * trials // _TRIALS_PER_CALL))
    chunks = np.array_split(np.linspace(1, 0, sweeps)[::-1], calls)
    return (chunks[call] for call in budget.pace("polishing", calls))


def _has_loose_limits(search: SearchState) -> bool:
    """Under a peak, a polish with free slots to shift to does as well as the swap search."""
    program, best = search.program, search.best
    if not (program.limits.any() and program.costs.any()):
        return False
    x = program.point(search.rounded[0])
    has_free_units = all(
        each.weight @ (each.end.at(x) - each.begin.at(x)) <= (each.limit - 1) * program.period
        for each in program.profiles
        if each.limit
    )
    unlimited = min(map(best.cost_of, search.rounded))
    return has_free_units and best.cost <= (1 + SWAPS.small_loss) * unlimited


def legalize_relaxation(search: SearchState, budget: Budget) -> None:
    """Moves the rounded relaxation into free slots, and mends the dependences that this breaks."""
    if search.rounded and not search.limits_are_loose and (problem := _swap_problem(search)):
        most = SWAPS.most_moves // SWAPS.most_rounds // len(problem.movable)
        sweeps = budget.steps(min(SWAPS.legalizing_sweeps, most))
        starts = [(start, SWAPS.cool) for start in search.rounded[:2]]
        random = np.random.default_rng(search.options.seed)
        found = _run_swaps(search, problem, starts, sweeps, random, budget)
        search.seeds += [(start, None) for start in found[:1] if search.program.costs.any()]
        search.record("legalization")


def swap(search: SearchState, budget: Budget) -> None:
    """Rounds of the swap search, from the relaxation and from the best schedule so far."""
    best, is_linear = search.best, not search.program.costs.any()
    if not (search.options.polish and is_linear and (problem := _swap_problem(search))):
        return
    variables, random = len(problem.movable), np.random.default_rng([search.options.seed, 1])
    moves = budget.steps(SWAPS.most_moves)
    sweeps = _swap_sweeps(problem, budget)
    most_rounds = round(SWAPS.most_rounds * budget.effort**0.5) or 1
    rounds = min(max(moves // (sweeps * variables), 1), most_rounds)
    middle, idle = search.windows.middle, 0
    rounded = search.rounded or [middle]
    hot, warm = (SWAPS.hot, SWAPS.warm) if sweeps >= SWAPS.least_sweeps else (SWAPS.cool,) * 2
    for number in range(rounds):
        assert best.start is not None
        before, relaxed = best.cost, rounded[number % len(rounded)]
        fresh = (relaxed, hot), (relaxed, warm), (middle, hot)
        again = (best.start, SWAPS.cool if number % 2 else warm)
        starts = [fresh[number % 3], (relaxed, hot) if idle and number < rounds - 1 else again]
        share = budget.share(min(2 / (rounds - number), 1))
        _run_swaps(search, problem, starts, sweeps, random, share)
        search.record("swaps")
        idle = idle + 1 if best.cost > before * (1 - SWAPS.small_gain) else 0
        is_close = best.cost - best.bound <= SWAPS.small_gap / budget.effort * best.cost
        is_stuck = idle >= SWAPS.idle_rounds * budget.effort
        if best.good_enough or budget.expired() or is_close or is_stuck:
            break
    if problem.longest_occupancy <= SWAPS.longest_occupancy:
        search.seeds.clear()  # The polish would add nothing.


def retime(search: SearchState, budget: Budget) -> None:
    """Keeps the order on each unit, so that the limits are dependences, and solves anew."""
    if search.best.start is None or search.limits_are_loose or not search.program.limits.any():
        return
    _retime(search, search.best.start, budget, may_relax=True)
    search.record("retiming")


def _retime(search: SearchState, start: Ints, budget: Budget, *, may_relax: bool) -> None:
    windows = with_unit_orders(search.windows, start)
    if sharing := search.best.sharing:  # The order fixes how many units there are.
        datapath = sharing.datapath._replace(luts=sharing.datapath.luts * (sharing.limit == 0))
        problem = replace(windows.problem, datapath=datapath, operands=sharing.operands)
        windows = replace(windows, problem=problem)
    ordered = SearchState(windows, search.options, start)
    ordered.is_recorded = False
    if len(ordered.program.width) > 1:
        try_extremes(ordered, budget)
        if search.options.scheduler == "auto" and not ordered.program.costs.any():
            solve_by_flow(ordered, budget)
        if may_relax and not ordered.has_flow:
            relax(ordered, budget)
    search.best.offer(ordered.best.start)


def _swap_sweeps(problem: SwapProblem, budget: Budget) -> int:
    variables = len(problem.movable)
    wanted = np.clip(SWAPS.sweeps_per_variable * variables, SWAPS.least_sweeps, SWAPS.most_sweeps)
    most = budget.steps(SWAPS.most_moves) // variables // 2
    return int(np.clip(most, 1, wanted * budget.effort**0.5))


def _swap_problem(search: SearchState) -> SwapProblem | None:
    """The swap search cannot price the peak of storage, so it minimizes the mean."""
    program = search.program
    if not SwapProblem.fits(program):
        return None
    if not program.slope.any() and program.costs.any():
        program = make_program(search.windows, "registers", 0)
    problem = SwapProblem(program)
    return problem if len(problem.movable) else None


def _run_swaps(
    search: SearchState,
    problem: SwapProblem,
    starts: Sequence[tuple[Ints, SwapCooling]],
    sweeps: int,
    random: np.random.Generator,
    budget: Budget,
) -> list[Ints]:
    """Offers and returns the legal schedules that the runs found, the cheapest first."""
    within_gap = search.best.bound / max(1 - search.options.gap, 1e-9)
    goal = 0 if search.program.costs.any() else within_gap
    runs = run_side_by_side(problem, starts, random, sweeps, goal, budget)
    runs.sort(key=lambda run: run.cost)
    found = [start for run in runs if (start := run.best()) is not None]
    for start in found:
        search.best.offer(start)
    return found
