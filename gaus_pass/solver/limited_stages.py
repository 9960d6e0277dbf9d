"""The stages that lower a cost under resource limits which bind."""

from collections.abc import Sequence

import numpy as np

from gaus_pass.analysis.program import make_program
from gaus_pass.model.problem import Ints
from gaus_pass.solver import stages
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.list_scheduling import ListScheduler
from gaus_pass.solver.discrete.swaps import SwapProblem, SwapSearch, run_side_by_side
from gaus_pass.solver.discrete.unit_orders import with_unit_orders
from gaus_pass.solver.search import Search
from gaus_pass.solver.tuning import SWAPS, SwapCooling


def try_plain_orders(search: Search, _: Budget) -> None:
    """List schedules in source order, which unrolled kernels are written for, and depth first."""
    if search.program.limits.any():
        for start in ListScheduler(search.windows, search.options.seed).in_plain_orders():
            search.best.offer(start)
        search.record("source order")


def detect_loose_limits(search: Search, _: Budget) -> None:
    """Under a peak, a polish with free slots to shift to does as well as the stages below."""
    program, best = search.program, search.best
    if not (program.limits.any() and program.costs.any() and search.rounded):
        return
    x = program.point(search.rounded[0])
    has_free_units = all(
        each.weight @ (each.end.at(x) - each.begin.at(x)) <= (each.limit - 1) * program.period
        for each in program.profiles
        if each.limit
    )
    unlimited = min(map(best.cost_of, search.rounded))
    search.limits_are_loose = has_free_units and best.cost <= (1 + SWAPS.small_loss) * unlimited


def bound_by_slots(search: Search, budget: Budget) -> None:
    if search.program.limits.any() and not search.limits_are_loose:
        search.bounds.by_slots(budget)
        search.record("bound")


def legalize_relaxation(search: Search, budget: Budget) -> None:
    """Moves the rounded relaxation into free slots, and mends the dependences that this breaks."""
    if search.rounded and not search.limits_are_loose and (problem := _swap_problem(search)):
        most = SWAPS.most_moves // SWAPS.most_rounds // len(problem.movable)
        sweeps = budget.steps(min(SWAPS.legalizing_sweeps, most))
        starts = [(start, SWAPS.cool) for start in search.rounded[:2]]
        found = _run(
            search, problem, starts, sweeps, np.random.default_rng(search.options.seed), budget
        )
        search.seeds += [(start, None) for start in found[:1] if search.program.costs.any()]
        search.record("legalization")


def swap(search: Search, budget: Budget) -> None:
    """Rounds of the swap search, from the relaxation and from the best schedule so far."""
    best, windows = search.best, search.windows
    if (
        not search.options.polish
        or search.program.costs.any()
        or not (problem := _swap_problem(search))
    ):
        return
    variables, random = len(problem.movable), np.random.default_rng([search.options.seed, 1])
    moves = budget.steps(SWAPS.most_moves)
    wanted = np.clip(SWAPS.sweeps_per_variable * variables, SWAPS.least_sweeps, SWAPS.most_sweeps)
    sweeps = int(np.clip(moves // variables // 2, 1, wanted * budget.effort**0.5))
    rounds = min(
        max(moves // (sweeps * variables), 1), round(SWAPS.most_rounds * budget.effort**0.5) or 1
    )
    middle, idle = (windows.earliest + windows.latest) // 2, 0
    rounded = search.rounded or [middle]
    hot, warm = (SWAPS.hot, SWAPS.warm) if sweeps >= SWAPS.least_sweeps else (SWAPS.cool,) * 2
    for number in range(rounds):
        assert best.start is not None
        before, relaxed = best.cost, rounded[number % len(rounded)]
        fresh = (relaxed, hot), (relaxed, warm), (middle, hot)
        again = (best.start, SWAPS.cool if number % 2 else warm)
        starts = [fresh[number % 3], (relaxed, hot) if idle and number < rounds - 1 else again]
        _run(search, problem, starts, sweeps, random, budget.share(min(2 / (rounds - number), 1)))
        search.record("swaps")
        idle = idle + 1 if best.cost > before * (1 - SWAPS.small_gain) else 0
        is_close = best.cost - best.bound <= SWAPS.small_gap / budget.effort * best.cost
        if (
            best.good_enough
            or budget.expired()
            or is_close
            or idle >= SWAPS.idle_rounds * budget.effort
        ):
            break
    if problem.longest_occupancy <= SWAPS.longest_occupancy:
        search.seeds.clear()  # The polish would add nothing.


def retime(search: Search, budget: Budget) -> None:
    """Keeps the order on each unit, so that the limits are dependences, and solves anew."""
    if search.best.start is None or search.limits_are_loose or not search.program.limits.any():
        return
    ordered = Search(
        with_unit_orders(search.windows, search.best.start), search.options, search.best.start
    )
    if len(ordered.program.width) > 1:
        stages.try_extremes(ordered, budget)
        if search.options.scheduler == "auto" and not ordered.program.costs.any():
            stages.solve_by_flow(ordered, budget)
        if not ordered.has_flow:
            stages.relax(ordered, budget)
        search.best.offer(ordered.best.start)
        search.record("retiming")


def _swap_problem(search: Search) -> SwapProblem | None:
    """A peak of storage is stood in for by its mean."""
    program = search.program
    if not SwapProblem.fits(program):
        return None
    if not program.slope.any() and program.costs.any():
        program = make_program(search.windows, "registers", 0)
    problem = SwapProblem(program)
    return problem if len(problem.movable) else None


def _run(
    search: Search,
    problem: SwapProblem,
    starts: Sequence[tuple[Ints, SwapCooling]],
    sweeps: int,
    random: np.random.Generator,
    budget: Budget,
) -> list[Ints]:
    """Offers and returns the legal schedules that the runs found, the cheapest first."""
    runs = [
        SwapSearch(problem, *start, stream)
        for start, stream in zip(starts, random.spawn(len(starts)), strict=True)
    ]
    goal = (
        0 if search.program.costs.any() else search.best.bound / max(1 - search.options.gap, 1e-9)
    )
    run_side_by_side(runs, sweeps, goal, budget)
    found = [
        start for run in sorted(runs, key=lambda run: run.cost) if (start := run.best()) is not None
    ]
    for start in found:
        search.best.offer(start)
    return found
