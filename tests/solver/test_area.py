"""`objective=area`: its cost, the search for a binding, its bound and its verifier."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from gaus_pass import IllegalScheduleError, Options, ProblemBuilder, Schedule, cost, solve, verify
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.model.area import AreaCost, SharingModel, area, with_datapath
from gaus_pass.model.schedule import Binding
from gaus_pass.solver.discrete import area_moves
from gaus_pass.solver.discrete.binding import AreaAnnealer, make_area_model
from gaus_pass.support import jit
from tests.generated import datapath

AREA = Options(objective="area")


def two_products(pipelined=True):
    """Inputs 0 and 1; their products 2 and 3 on one multiplier; 4 and 5 add one to each."""
    builder = ProblemBuilder(pipelined=pipelined)
    unit = builder.add_resource("multiplier", limit=1, cost=8)
    inputs = [builder.add_operation(latency=0, bits=9, deadline=0) for _ in range(2)]
    products = [builder.add_operation(bits=9, resources=[unit]) for _ in range(2)]
    sums = [builder.add_operation(latency=0, bits=9, incoming_delay=1) for _ in range(2)]
    for edge in (*zip(inputs, products, strict=True), *zip(products, sums, strict=True)):
        builder.add_dependence(*edge)
    problem = with_datapath(builder.build())
    kind, luts = problem.datapath.kind.copy(), problem.datapath.luts.copy()
    kind[sums], luts[sums] = 5, 9
    return replace(problem, datapath=problem.datapath._replace(kind=kind, luts=luts))


def bound(start, register, ii=4, unit=(0, 0)):
    binding = Binding(np.array([-1, -1, *unit, -1, -1]), np.array([*register, -1, -1]))
    return Schedule(np.array([0, 0, *start]), ii, binding=binding)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        # Both sums read the multiplier, so they are one adder.
        (bound([0, 1, 1, 2], [-1] * 4), AreaCost(9, 12, 72 + 9)),
        (bound([0, 1, 2, 3], [-1] * 4), AreaCost(27, 12, 72 + 18)),
        # One register takes both products from one wire, and then there is one adder again.
        (bound([0, 1, 2, 3], [-1, -1, 0, 0]), AreaCost(18, 12, 72 + 9)),
        # An input and a product come on different wires.
        (bound([0, 1, 2, 2], [-1, 0, 0, -1]), AreaCost(9, 24, 72 + 18)),
        # Nine cycles at II 4 take three registers.
        (bound([0, 1, 10, 2], [-1] * 4), AreaCost(36, 12, 72 + 18)),
    ],
)
def test_the_cost_counts_what_is_built(schedule, expected):
    verify(problem := two_products(), schedule)
    assert area(problem, schedule) == expected and cost(problem, schedule, "area") == sum(expected)


def test_outside_a_pipeline_a_long_wait_takes_one_register():
    assert area(two_products(False), bound([0, 1, 10**9, 2], [-1] * 4, None)).registers == 18


@pytest.mark.parametrize(
    ("schedule", "cycle_time", "message"),
    [
        (bound([0, 1, 3, 3], [-1, -1, 0, 0]), None, "3 overwrites the result of operation 2"),
        (bound([0, 1, 2, 6], [-1, -1, 0, 0]), None, "2 overwrites the result of operation 3"),
        (bound([0, 1, 1, 2], [-1] * 4, unit=(0, 1)), None, "unit 1, but those end at 0"),
        (bound([0, 1, 2, 2], [-1, 0, 0, -1]), 5, "through the multiplexer of register 0"),
    ],
)
def test_a_wrong_binding_is_refused(schedule, cycle_time, message):
    with pytest.raises(IllegalScheduleError, match=message):
        verify(two_products(), schedule, cycle_time=cycle_time)


def test_two_operations_cannot_have_one_unit_at_once():
    problem = two_products().with_limits({"multiplier": 2})
    with pytest.raises(IllegalScheduleError, match="need unit 0 in the same cycle"):
        verify(problem, bound([0, 4, 1, 5], [-1] * 4))


def test_the_search_finds_the_least_area_and_the_bound_stays_below_it():
    problem, least = two_products(), np.inf
    for start, register in product(product(range(4), repeat=4), product((-1, 0), repeat=4)):
        try:
            verify(problem, schedule := bound(start, register), max_latency=4)
        except IllegalScheduleError:
            continue
        least = min(least, cost(problem, schedule, "area"))
    found = solve(problem, replace(AREA, ii=4, max_latency=4))
    assert 0 < found.bound <= least == found.cost == cost(problem, found, "area")


def with_logic(seed, ii):
    """A third of its operations are chained logic of two kinds."""
    problem = with_datapath(datapath(90, reach=25, limit=12, pipelined=ii is not None))
    random, shape = np.random.default_rng(seed), problem.datapath
    is_logic = random.random(len(problem)) < 0.35
    holds = ~is_logic[problem.holdings.operation]
    shape = shape._replace(
        kind=np.where(is_logic, 100 + random.integers(2, size=len(problem)), shape.kind),
        luts=np.where(is_logic, 7, shape.luts),
        width=np.full(len(problem), 8),
        ready=(latency := problem.latency * ~is_logic) * (random.random(len(problem)) < 0.8),
        is_private=random.random(len(problem)) < 0.1,
        multiplexer_delay=np.full(len(problem), 1.0),
    )
    return replace(
        problem,
        latency=latency,
        holdings=type(problem.holdings)(*(each[holds] for each in problem.holdings)),
        incoming_delay=is_logic * 1.0,
        outgoing_delay=(is_logic | (latency > 0)) * 1.0,
        datapath=shape,
    )


def annealer_for(problem, ii, cycle_time, seed=0):
    first = solve(problem, Options(scheduler="list", ii=ii, cycle_time=cycle_time))
    windows = Constraints(problem, cycle_time).windows(ii, first.length + 3)
    model = make_area_model(SharingModel(problem, ii), windows, cycle_time, first.start)
    return AreaAnnealer(model, first.start, np.random.default_rng(seed)), first


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cycle_time", [None, 2.5])
@pytest.mark.parametrize("ii", [None, 5, 9])
def test_the_annealer_keeps_its_state_legal_and_its_cost_true(ii, cycle_time, seed):
    annealer, first = annealer_for(problem := with_logic(seed, ii), ii, cycle_time, seed)
    for temperature in (40, 10, 4, 2, 0):
        annealer.cost = np.inf  # so that it tells where it is
        annealer.run(60_000, temperature, 30)
        start, binding = annealer.best()
        schedule = Schedule(start, ii, binding=binding)
        verify(problem, schedule, cycle_time=cycle_time, max_latency=first.length + 3)
        assert annealer.cost == cost(problem, schedule, "area")
    assert annealer.cost < cost(problem, first, "area") and (binding.register >= 0).any()


def test_interpreted_moves_are_those_of_the_compiled_ones(monkeypatch):
    ends = []
    for kernel in (area_moves.anneal, area_moves.anneal.interpreted):
        monkeypatch.setattr(jit.JitKernel, "steps_taken", 10**9)
        monkeypatch.setattr("gaus_pass.solver.discrete.binding.anneal", kernel)
        annealer, _ = annealer_for(with_logic(0, 5), 5, 2.5)
        annealer.run(3_000, 2, 30)
        start, binding = annealer.best()
        ends.append(np.stack((start, *binding)).tolist())
    assert ends[0] == ends[1]


@pytest.mark.parametrize("scheduler", ["auto", "gaus", "gaus-paper", "list", "cpsat"])
def test_every_scheduler_gives_a_binding_and_its_true_cost(scheduler):
    problem = with_logic(1, 9)
    found = solve(problem, replace(AREA, scheduler=scheduler, ii=9, effort=0.05))
    assert found.bound <= found.cost == cost(problem, found, "area")
    assert found.cost < cost(problem, Schedule(found.start, 9), "area")
    assert found.history[-1] == ("binding", found.cost, found.bound)


def test_at_ii_1_the_area_is_linear_and_proved():
    found = solve(datapath(60, reach=20, pipelined=True), replace(AREA, ii=1))
    assert found.binding is None and found.cost == found.bound > 0
