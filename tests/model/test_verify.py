import itertools

import numpy as np
import pytest

from gaus_pass import IllegalScheduleError, ProblemBuilder, Schedule, verify
from tests.problems import legal_starts, tiny_problem


@pytest.mark.parametrize("seed", range(40))
def test_it_accepts_exactly_the_legal_schedules(seed):
    problem, cycle_time = tiny_problem(seed)
    ii = 2 + seed % 3 if problem.pipelined else None
    accepted = set()
    for start in itertools.product(range(-1, 5), repeat=len(problem)):
        try:
            verify(problem, Schedule(np.array(start), ii), cycle_time=cycle_time, max_latency=4)
        except IllegalScheduleError:
            continue
        accepted.add(start)
    assert accepted == set(legal_starts(problem, ii, 4, cycle_time))


def two_adders(first, second):
    builder = ProblemBuilder()
    builder.add_operation("a", latency=0, incoming_delay=first)
    builder.add_operation("b", latency=0, incoming_delay=second)
    builder.add_dependence(0, 1)
    return builder.build()


def test_f32_delays_that_add_up_to_the_period_fit():
    problem = two_adders(float(np.float32(0.1)), float(np.float32(0.2)))
    verify(problem, Schedule(np.array([0, 0])), cycle_time=0.3)
    with pytest.raises(IllegalScheduleError, match=r"through 'b' takes 0\.3"):
        verify(problem, Schedule(np.array([0, 0])), cycle_time=0.299)


def test_a_stated_time_before_the_operand_settles_is_refused():
    schedule = Schedule(np.array([0, 0]), start_in_cycle=np.array([0, 0.5]))
    with pytest.raises(IllegalScheduleError, match="the result of 'a' settles at 1") as refusal:
        verify(two_adders(1, 1), schedule)
    assert refusal.value.operations == (1, 0)


@pytest.mark.parametrize("start", [np.array([0]), np.array([0.0, 0.5]), [0, 0]])
def test_starts_of_the_wrong_shape_are_refused(start):
    with pytest.raises(IllegalScheduleError, match="array of 2 integers"):
        verify(two_adders(1, 1), Schedule(start))
