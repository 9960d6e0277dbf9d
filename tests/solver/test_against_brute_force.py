import os
import random
from dataclasses import replace

import pytest

from gaus_pass import InfeasibleError, Options, UnschedulableError, solve
from tests.problems import legal_starts, plain_cost, tiny_problem

SEEDS = range(int(os.environ.get("GAUS_TEST_PROBLEMS", "400")))
OBJECTIVES = ("latency", "registers", "memory", "resources")
HORIZON = 13


def request(seed, **fixed):
    problem, cycle_time = tiny_problem(seed)
    rng = random.Random(-seed)
    return problem, Options(
        objective=OBJECTIVES[seed % 4],
        cycle_time=cycle_time,
        ii=rng.choice([None, None, 1, 2, 4]),
        max_latency=rng.choice([None, None, 3, 6]),
        resource_weight=rng.choice([2, 100]),
        **fixed,
    )


def any_legal(problem, options, ii, horizon):
    return next(legal_starts(problem, ii, horizon, options.cycle_time), None) is not None


def allowed_iis(problem, options):
    if not problem.pipelined:
        return [None]
    return [options.ii] if options.ii else range(1, HORIZON)


def check_cost_and_bound(problem, options, solution):
    """Returns the optimum at the II and the latency limit that were used."""
    horizon = solution.length if options.max_latency is None else options.max_latency
    costs = {
        start: plain_cost(problem, start, solution.ii, options.objective, options.resource_weight)
        for start in legal_starts(problem, solution.ii, horizon, options.cycle_time)
    }
    assert costs[tuple(solution.start)] == solution.cost
    assert solution.bound <= min(costs.values()) <= solution.cost
    return min(costs.values())


@pytest.mark.parametrize("seed", SEEDS)
def test_default_scheduler_is_optimal_or_proves_that_nothing_is(seed):
    problem, options = request(seed)
    horizon = HORIZON if options.max_latency is None else options.max_latency
    feasible = (
        ii for ii in allowed_iis(problem, options) if any_legal(problem, options, ii, horizon)
    )
    least_ii = next(feasible, "none")
    try:
        solution = solve(problem, options)
    except InfeasibleError as refusal:
        assert least_ii == "none"
        if refusal.suggestion:
            solve(problem, replace(options, **refusal.suggestion))
        return
    if solution.length <= horizon:
        assert solution.ii == least_ii
        assert solution.ii_bound == (None if options.ii else least_ii)
    if options.max_latency is None:
        assert not any_legal(problem, options, solution.ii, solution.length - 1)
    assert solution.cost == check_cost_and_bound(problem, options, solution)
    assert solve(problem, options).start.tobytes() == solution.start.tobytes()


@pytest.mark.parametrize(
    ("scheduler", "seed"),
    [(name, seed) for name in ("gaus", "list", "cpsat") for seed in SEEDS[::3]]
    + [("gaus-paper", seed) for seed in SEEDS[::9]],
)
def test_every_scheduler_is_legal_whenever_feasible_and_repeats(scheduler, seed):
    problem, options = request(
        seed, scheduler=scheduler, effort=0.05 if scheduler == "gaus-paper" else 1
    )
    try:
        solution = solve(problem, options)
    except UnschedulableError:
        horizon = HORIZON if options.max_latency is None else options.max_latency
        assert not any(
            any_legal(problem, options, ii, horizon) for ii in allowed_iis(problem, options)
        )
        return
    check_cost_and_bound(problem, options, solution)
    assert solve(problem, options).start.tobytes() == solution.start.tobytes()
