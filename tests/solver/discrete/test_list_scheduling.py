import numpy as np
import pytest

from gaus_pass import Options, ProblemBuilder, solve, verify
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.solver.discrete.list_scheduling import ListScheduler
from tests.problems import layered_problem


@pytest.mark.parametrize("ii", [None, 9])
def test_legalizing_mends_limits_and_leaves_a_legal_wish_alone(ii):
    problem = layered_problem(7, 150, pipelined=ii is not None, limit=13)
    windows = Constraints(problem, None).windows(ii, 25)
    legal = ListScheduler(windows, 0).legalize(windows.latest)
    verify(problem, windows.schedule(legal), max_latency=25)
    assert not np.array_equal(legal, windows.latest)
    assert np.array_equal(ListScheduler(windows, 1).legalize(legal), legal)


def test_without_limits_the_list_schedule_is_asap():
    problem = layered_problem(0)
    asap = Constraints(problem, None).windows(None, None).earliest
    assert np.array_equal(solve(problem, Options(scheduler="list")).start, asap)


def test_a_unit_that_is_busy_longer_than_the_ii_is_counted_twice():
    builder = ProblemBuilder(pipelined=True)
    divider = builder.add_resource("divider", limit=4)
    for _ in range(2):
        builder.add_operation(latency=6, occupancy=6, resources=[divider])
    assert solve(builder.build(), Options(scheduler="list")).ii == 3
