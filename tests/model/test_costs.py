import itertools

import numpy as np
import pytest

from gaus_pass import ProblemBuilder, Schedule, cost
from tests.problems import plain_cost, timely_starts, tiny_problem


@pytest.mark.parametrize("objective", ["latency", "registers", "memory", "resources"])
def test_cost_equals_a_count_cycle_by_cycle(objective):
    compared = 0
    for seed in range(60):
        problem, _ = tiny_problem(seed)
        ii = 1 + seed % 4 if problem.pipelined else None
        for start in itertools.islice(timely_starts(problem, ii, 7), 0, 200, 13):
            schedule = Schedule(np.array(start), ii)
            assert cost(problem, schedule, objective) == plain_cost(problem, start, ii, objective)
            compared += 1
    assert compared > 100


def test_a_long_wait_is_counted_without_a_table_of_cycles():
    builder = ProblemBuilder()
    builder.add_dependence(builder.add_operation(bits=8), builder.add_operation())
    schedule = Schedule(np.array([0, 10**12]))
    assert cost(builder.build(), schedule, "registers") == 8 * 10**12
    assert cost(builder.build(), schedule, "memory") == 8
