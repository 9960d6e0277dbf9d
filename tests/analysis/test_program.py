import numpy as np
import pytest

from gaus_pass import InfeasibleError, Options
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.program import make_program
from gaus_pass.solver.bounds.lower_bounds import linear_bound
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.cpsat import Model
from gaus_pass.solver.discrete.flow import minimize_slope
from gaus_pass.solver.relax.population import run_population
from tests.problems import layered_problem, legal_starts, plain_cost, timely_starts, tiny_problem


@pytest.mark.parametrize("objective", ["registers", "memory", "resources"])
def test_a_program_has_the_schedules_and_the_costs_of_its_problem(objective):
    compared = 0
    for seed in range(80):
        problem, cycle_time = tiny_problem(seed)
        ii = 2 + seed % 3 if problem.pipelined else None
        legal = set(legal_starts(problem, ii, 4, cycle_time))
        try:
            windows = Constraints(problem, cycle_time).windows(ii, 4)
        except InfeasibleError:
            assert not legal
            continue
        program = make_program(windows, objective, 100)
        for start in timely_starts(problem, ii, windows.horizon):
            x = program.point(np.array(start))
            peaks = program.loads(x).max(axis=1)
            kept = (x <= program.width).all() and tuple(program.start(x)) == start
            assert (kept and (peaks <= program.limits)[program.limits > 0].all()) == (
                start in legal
            )
            if start in legal:
                value = program.constant + program.slope @ x + program.costs @ peaks
                assert value == plain_cost(problem, start, ii, objective)
                compared += 1
    assert compared > 300


@pytest.mark.parametrize("seed", range(4))
def test_flow_agrees_with_cpsat_and_the_multipliers_nearly_prove_it(seed):
    windows = Constraints(layered_problem(seed, pipelined=True), None).windows(6, 20)
    program = make_program(windows, "registers", 0)
    optimum = program.constant + program.slope @ minimize_slope(program)
    assert optimum == Model(program).solve(work=10, seconds=60, seed=0).bound
    [(_, relaxed)] = run_population(program, Options(), Budget(), 1)
    assert 0.98 * optimum < linear_bound(program, relaxed.multiplier) <= optimum
