import numpy as np
import pytest

from gaus_pass import cost, verify
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.program import make_program
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.annealing import COOLINGS, Annealer, make_annealing_model
from gaus_pass.solver.discrete.list_scheduling import ListScheduler
from tests.problems import layered_problem


@pytest.mark.parametrize("objective", ["registers", "memory", "resources"])
@pytest.mark.parametrize("ii", [None, 9])
def test_annealing_stays_legal_and_its_running_cost_is_exact(objective, ii):
    problem = layered_problem(7, 150, pipelined=ii is not None, limit=13)
    windows = Constraints(problem, None).windows(ii, 25)
    start = ListScheduler(windows, 0).search(10_000, Budget())
    program = make_program(windows, objective, 100)
    random = np.random.default_rng(0)
    annealer = Annealer(program, make_annealing_model(program), start, None, COOLINGS[0], random)
    annealer.run(np.linspace(0, 1, 50), 1000)
    polished = windows.schedule(annealer.best())
    verify(problem, polished, max_latency=25)
    assert annealer.cost == cost(problem, polished, objective)
    assert annealer.cost < 0.9 * cost(problem, windows.schedule(start), objective)
