import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gaus_pass import (
    InfeasibleError,
    OptionError,
    Options,
    ProblemBuilder,
    ProblemError,
    Schedule,
    cost,
    solve,
    verify,
)
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.support import threads
from tests.generated import planted_loop
from tests.problems import layered_problem


def accumulator(*, target_ii=None):
    builder = ProblemBuilder(pipelined=True, target_ii=target_ii)
    load, multiply = builder.add_operation("load"), builder.add_operation("mul", latency=3)
    builder.add_dependence(load, multiply)
    builder.add_dependence(multiply, load, distance=1)
    return builder.build()


def on_one_unit(count, *, pipelined=False, **fields):
    builder = ProblemBuilder(pipelined=pipelined)
    unit = builder.add_resource("port", limit=1)
    for _ in range(count):
        builder.add_operation(resources=[unit], **fields)
    return builder.build()


def test_an_empty_problem_has_an_empty_schedule():
    solution = solve(ProblemBuilder(pipelined=True).build(), Options(cycle_time=1))
    assert (len(solution.start), solution.ii, solution.length, solution.cost) == (0, 1, 0, 0)


def test_an_ii_below_a_recurrence_names_it_and_one_that_works():
    with pytest.raises(InfeasibleError) as refusal:
        solve(accumulator(), Options(ii=2))
    assert str(refusal.value) == (
        "ii=2 cannot be met: the recurrence 'load' -> 'mul' -> 'load' takes 4 cycles "
        "over distance 1; ii=4 works"
    )
    assert refusal.value.suggestion == {"ii": 4}


def test_a_missed_target_ii_is_a_warning():
    solution = solve(accumulator(target_ii=2))
    assert solution.ii == 4
    assert "target II 2 cannot be met: the recurrence" in solution.warnings[0]
    assert solve(accumulator(target_ii=6)).ii == 6


def test_a_latency_below_a_queue_names_the_resource():
    with pytest.raises(InfeasibleError, match=r"resource 'port'.*; max-latency=4 works"):
        solve(on_one_unit(4), Options(max_latency=3))


def test_both_options_are_corrected_when_both_are_at_fault():
    with pytest.raises(InfeasibleError) as refusal:
        solve(on_one_unit(4, pipelined=True), Options(ii=2, max_latency=1))
    assert refusal.value.suggestion == {"ii": 4, "max_latency": 4}


def test_a_cycle_of_distance_zero_is_spelt_out():
    builder = ProblemBuilder()
    a, b, c = (builder.add_operation(name, latency=0) for name in "abc")
    for edge in ((c, a), (b, c), (c, b)):
        builder.add_dependence(*edge)
    with pytest.raises(ProblemError, match="cycle of distance 0: 'b' -> 'c' -> 'b'"):
        solve(builder.build())


def test_an_absent_gpu_is_an_error_even_if_it_would_not_be_needed():
    with pytest.raises(OptionError, match="device=cuda:99 is not available"):
        solve(accumulator(), Options(device="cuda:99"))


@pytest.mark.parametrize("scheduler", ["auto", "gaus"])
@pytest.mark.parametrize("objective", ["latency", "registers", "memory", "resources"])
@pytest.mark.parametrize("pipelined", [False, True])
def test_huge_numbers_need_no_huge_tables(scheduler, objective, pipelined):
    problem = on_one_unit(3, pipelined=pipelined, latency=10**9, occupancy=10**9)
    options = Options(scheduler=scheduler, objective=objective, max_latency=2**40)
    solution = solve(problem, options)
    assert np.diff(np.sort(solution.start)).min() >= 10**9
    assert solution.ii == (3 * 10**9 if pipelined else None)


@pytest.mark.parametrize("scheduler", ["auto", "gaus", "gaus-paper"])
@pytest.mark.parametrize("objective", ["registers", "memory", "resources"])
def test_the_result_beats_asap_and_alap(scheduler, objective):
    problem = layered_problem(1, 120)
    solution = solve(
        problem, Options(scheduler=scheduler, objective=objective, polish=False, effort=0.3)
    )
    windows = Constraints(problem, None).windows(None, solution.length)
    extremes = [
        cost(problem, Schedule(start), objective) for start in (windows.earliest, windows.latest)
    ]
    assert solution.bound <= solution.cost < min(extremes)


@pytest.mark.parametrize("family", ["gaussian", "logistic", "laplace", "cauchy"])
def test_every_family_beats_the_list_schedule_under_limits(family):
    problem = layered_problem(2, 200, pipelined=True, limit=20)
    plain = solve(problem, Options(scheduler="list", objective="memory"))
    relaxed = solve(
        problem, Options(scheduler="gaus", objective="memory", family=family, polish=False)
    )
    assert (relaxed.ii, relaxed.length) == (plain.ii, plain.length)
    assert relaxed.cost < 0.9 * plain.cost


def test_the_number_of_cores_does_not_change_the_result(monkeypatch):
    problem, options = layered_problem(3, 400), Options(objective="memory", effort=0.2)
    starts = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "core_count", lambda cores=cores: cores)
        starts.append(solve(problem, options).start.tobytes())
    assert starts[0] == starts[1]


def test_with_no_time_at_all_the_list_schedule_stands():
    problem = layered_problem(4, 300, limit=10)
    stages = []
    options = Options(objective="memory", time_limit=0, max_latency=100)
    solution = solve(problem, options, progress=lambda stage, _: stages.append(stage))
    assert (
        solution.cost
        == solve(problem, Options(objective="memory", scheduler="list", max_latency=100)).cost
    )
    assert all(stage.startswith("compiling") for stage in stages)


def test_progress_is_reported_stage_by_stage():
    heard = []
    solve(
        layered_problem(5, 300),
        Options(objective="memory", effort=0.2),
        progress=lambda *event: heard.append(event),
    )
    stages = [stage for stage in dict(heard) if not stage.startswith("compiling")]
    assert stages[:3] == ["relaxing", "bounding", "polishing"]
    assert all(0 <= done <= 1 for _, done in heard)


def test_the_cpu_path_needs_neither_torch_nor_mlir():
    script = """
import sys
from gaus_pass import Options, solve
from tests.problems import layered_problem
exact = solve(layered_problem(0))
assert exact.cost == exact.bound
solve(layered_problem(0), Options(objective="memory", scheduler="gaus"))
print(sorted({"torch", "circt", "pycde", "ortools.sat"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_the_history_only_improves_and_ends_at_the_result():
    solution = solve(layered_problem(5, 300), Options(objective="memory", effort=0.2))
    stages, costs, bounds = zip(*solution.history, strict=True)
    assert {"list", "relaxation", "polish"} <= set(stages)
    assert list(costs) == sorted(costs, reverse=True) and list(bounds) == sorted(bounds)
    assert (costs[-1], bounds[-1]) == (solution.cost, solution.bound)


@pytest.mark.parametrize("seed", range(3))
def test_a_loop_that_fills_every_slot_gets_its_optimal_ii(seed):
    problem, ii = planted_loop(300, seed, recurrences=0.3)
    assert solve(problem, Options(objective="latency")).ii == ii


@pytest.mark.parametrize("objective", ["memory", "resources"])
@pytest.mark.parametrize("seed", range(3))
def test_the_prices_raise_the_bound_but_not_past_the_optimum(objective, seed):
    problem = layered_problem(seed, 30)
    exact = solve(problem, Options(objective=objective, scheduler="cpsat"))
    relaxed = solve(problem, Options(objective=objective, scheduler="gaus"))
    assert relaxed.history[0].bound < relaxed.bound <= exact.cost == exact.bound


def test_a_missed_target_ii_is_not_blamed_for_a_latency_that_cannot_be_met():
    with pytest.raises(InfeasibleError, match="max-latency=3 cannot be met: the critical path"):
        solve(accumulator(target_ii=2), Options(max_latency=3))


def test_a_suggested_clock_comes_with_the_latency_that_it_needs():
    builder = ProblemBuilder()
    builder.add_dependence(*(builder.add_operation(latency=0, incoming_delay=2) for _ in range(2)))
    with pytest.raises(InfeasibleError, match="alone takes 2") as refusal:
        solve(builder.build(), Options(cycle_time=1, max_latency=0))
    assert refusal.value.suggestion == {"cycle_time": 2, "max_latency": 1}


@pytest.mark.parametrize("scheduler", ["auto", "cpsat"])
def test_the_search_stops_within_the_gap(scheduler):
    problem = layered_problem(3, 120)
    options = Options(objective="resources", scheduler=scheduler, effort=0.05)
    whole, early = solve(problem, options), solve(problem, replace(options, gap=0.6))
    assert early.bound >= 0.4 * early.cost > 0.4 * whole.cost


def test_a_solution_says_whether_it_ran_into_the_time_limit():
    problem, options = layered_problem(0), Options(objective="memory", effort=0.1)
    limits = (0, 10**6, None)
    found = [solve(problem, replace(options, time_limit=limit)).cut_short for limit in limits]
    assert found == [True, False, False]


def test_units_replace_the_limits_of_a_problem():
    solution = solve(layered_problem(0, 20, limit=9), Options(units="alu:1", effort=0.1))
    verify(layered_problem(0, 20, limit=1), solution)
    with pytest.raises(OptionError, match="'alus', which is no resource"):
        solve(layered_problem(0), Options(units="alus:1"))
