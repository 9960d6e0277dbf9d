import random

import numpy as np
import pytest

from gaus_pass import IllegalScheduleError, ProblemBuilder, Schedule, verify
from gaus_pass.analysis.chaining import chain_breaks
from gaus_pass.analysis.constraints import Constraints


def narrow_graph(rng):
    """Mostly a chain, with diamonds, side exits, registered operations and carried values."""
    builder, count = ProblemBuilder(pipelined=True), rng.randint(5, 60)
    for op in range(count):
        delay = rng.choice((0, 0.25, 0.5, 1, 1))
        if rng.random() < 0.1:
            builder.add_operation(incoming_delay=delay, outgoing_delay=rng.choice((0, 1.5)))
        else:
            builder.add_operation(latency=0, incoming_delay=delay)
        for _ in range(rng.choice((1, 1, 1, 2)) if op else 0):
            builder.add_dependence(max(0, op - rng.choice((1, 1, 1, 1, 2, 3))), op)
    for _ in range(rng.randint(0, 2)):
        builder.add_dependence(rng.randrange(count), rng.randrange(count), distance=1)
    return builder.build()


@pytest.mark.parametrize("seed", range(150))
def test_the_breaks_allow_exactly_what_the_verifier_does(seed):
    rng = random.Random(seed)
    problem, period = narrow_graph(rng), rng.choice((2, 3.5, 6, 12))
    free, clocked = Constraints(problem, None), Constraints(problem, period)
    for ii in (clocked.rec_mii(1), free.rec_mii(1)):
        source, target, lag = clocked.graph(ii).edges()
        for _ in range(20):
            steps = [rng.random() < rng.choice((0.05, 0.4)) for _ in range(len(problem))]
            start = free.graph(ii).raised(np.cumsum(steps))
            if (start[source] + lag <= start[target]).all():
                verify(problem, Schedule(start, ii), cycle_time=period)
            else:
                with pytest.raises(IllegalScheduleError):
                    verify(problem, Schedule(start, ii), cycle_time=period)


def test_a_long_chain_is_broken_after_each_period():
    builder, count = ProblemBuilder(), 100_000
    for op in range(count):
        builder.add_operation(latency=0, incoming_delay=0.25)
        for back in range(1, min(op, 2) + 1):
            builder.add_dependence(op - back, op)
    source, target, _ = chain_breaks(builder.build(), np.arange(count), 10_000)
    assert source.tolist() == list(range(60_000))
    assert set(target - source) == {40_000}
