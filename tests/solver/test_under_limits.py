import random
from dataclasses import replace

import numpy as np
import pytest

from gaus_pass import Options, ProblemBuilder, cost, solve, verify
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.program import make_program
from gaus_pass.model.errors import NotFoundError
from gaus_pass.solver.bounds.time_indexed import limited_bound
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.timing import TimingSearch
from gaus_pass.solver.discrete.unit_orders import with_unit_orders
from gaus_pass.solver.relax import fused_cpu, population
from gaus_pass.solver.relax.system import initial_state, make_system
from gaus_pass.support import jit
from tests.generated import planted_loop, random_dag, reordered
from tests.problems import layered_problem


def unrolled_filter(taps):
    """Each tap loads a sample, stores it one place on, and adds its product to the sum."""
    builder = ProblemBuilder()
    ports, total = builder.add_resource("ports", limit=2), None
    for _ in range(taps):
        load = builder.add_operation(bits=32, resources=[ports])
        store = builder.add_operation(bits=0, resources=[ports])
        product = builder.add_operation(bits=32, latency=3)
        addition = builder.add_operation(bits=32, latency=0)
        for edge in ((load, store), (load, product), (product, addition)):
            builder.add_dependence(*edge)
        if total is not None:
            builder.add_dependence(total, addition)
        total = addition
    return builder.build()


def job_shop(size, seed):
    rng, builder = random.Random(seed), ProblemBuilder()
    machines = [builder.add_resource(f"m{index}", limit=1) for index in range(size)]
    for _ in range(size):
        for step, machine in enumerate(rng.sample(machines, size)):
            time = rng.randint(1, 30)
            op = builder.add_operation(latency=time, occupancy=time, resources=[machine])
            if step:
                builder.add_dependence(op - 1, op)
    return builder.build()


def test_an_unrolled_filter_holds_no_more_than_tap_by_tap():
    problem, taps = unrolled_filter(200), np.arange(200).repeat(4)
    found = solve(problem, Options(effort=0.1, max_latency=204))
    by_tap = replace(found, start=taps + np.tile([0, 1, 1, 4], 200))
    verify(problem, by_tap, max_latency=204)
    assert found.cost <= cost(problem, by_tap, "registers")


def test_the_shortest_filter_defers_no_more_stores_than_it_must():
    """Three cycles fewer than tap by tap leave the last stores waiting, whatever the taps."""

    def excess(taps, options):
        problem = unrolled_filter(taps)
        found = solve(problem, options)
        by_tap = replace(found, start=np.arange(taps).repeat(4) + np.tile([0, 1, 1, 4], taps))
        assert found.length == taps
        return found.cost - cost(problem, by_tap, "registers"), found

    least, exact = excess(8, Options(scheduler="cpsat", effort=2))
    assert exact.cost == exact.bound and excess(500, Options(effort=0.05))[0] == least


def test_source_order_survives_an_input_that_was_added_last():
    builder = ProblemBuilder()
    loads = [builder.add_operation() for _ in range(6)]
    for load in loads[::2]:
        builder.add_dependence(load, load + 1)
    argument = builder.add_operation(latency=0)
    for load in loads[::2]:
        builder.add_dependence(argument, load)
    assert Constraints(builder.build(), None).order.tolist() == [argument, *loads]


def test_wide_windows_do_not_hide_that_each_result_is_held_for_a_cycle():
    builder = ProblemBuilder()
    port = builder.add_resource("port", limit=1)
    for _ in range(300):
        load = builder.add_operation(latency=1, bits=8, resources=[port])
        builder.add_dependence(load, builder.add_operation(latency=0))
    assert solve(builder.build(), Options(scheduler="list")).bound == 300 * 8


@pytest.mark.parametrize("seed", range(2))
def test_a_job_shop_reaches_the_optimum_that_cpsat_proves(seed):
    problem, options = job_shop(7, seed), Options(objective="latency")
    exact = solve(problem, replace(options, scheduler="cpsat"))
    assert solve(problem, options).length == exact.length == exact.bound


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_operations_does_not_change_the_ii(seed):
    problem, ii = planted_loop(120, seed, recurrences=0.3)
    assert solve(reordered(problem, seed), Options(objective="latency", effort=0.2)).ii == ii


@pytest.mark.parametrize("pipelined", [False, True])
def test_the_bound_knows_the_limits_and_stays_below_the_optimum(pipelined):
    problem = layered_problem(1, 22, pipelined=pipelined, limit=1)
    exact = solve(problem, Options(scheduler="cpsat"))
    given = Options(ii=exact.ii, max_latency=exact.length)
    program = make_program(
        Constraints(problem, None).windows(exact.ii, exact.length), "registers", 0
    )
    unlimited = solve(problem.with_limits({"alu": 0}), given).cost
    assert unlimited < limited_bound(program, program.point(exact.start), Budget()) <= exact.cost


@pytest.mark.parametrize("pipelined", [False, True])
@pytest.mark.parametrize("limit", [1, 3])
def test_every_schedule_that_keeps_the_order_on_the_units_keeps_the_limits(pipelined, limit):
    problem = layered_problem(2, pipelined=pipelined, limit=limit)
    found = solve(problem, Options(scheduler="list"))
    windows = Constraints(problem, None).windows(found.ii, found.length + 9)
    ordered = with_unit_orders(windows, found.start)
    for share in np.random.default_rng(0).random((20, len(problem))):
        wish = ordered.earliest + (share**4 * (ordered.latest - ordered.earliest)).astype(int)
        verify(problem, windows.schedule(ordered.graph.raised(wish)))


@pytest.mark.parametrize("spare", [0, 10])
def test_a_peak_is_spared_the_stages_for_tight_limits_where_units_are_free(spare):
    builder, graph = ProblemBuilder(pipelined=True), random_dag(320, 0, depth=8)
    unit = builder.add_resource("unit", limit=320 // 8 + spare)
    for bits in graph.bits.tolist():
        builder.add_operation(bits=bits, resources=[unit])
    for edge in zip(
        graph.dependences.source.tolist(), graph.dependences.target.tolist(), strict=True
    ):
        builder.add_dependence(*edge)
    found = solve(builder.build(), Options(objective="memory", ii=8, max_latency=24, effort=0.3))
    stages = {milestone.stage for milestone in found.history}
    assert "polish" in stages
    assert stages & {"legalization", "retiming"} == (
        set() if spare else {"legalization", "retiming"}
    )


def test_interpreted_kernels_give_the_schedule_of_compiled_ones(monkeypatch):
    problem, starts = layered_problem(4, 30, pipelined=True, limit=2), []
    for call in (jit.JitKernel.__call__, lambda kernel, *given: kernel.interpreted(*given)):
        monkeypatch.setattr(jit.JitKernel, "steps_taken", 10**9)
        monkeypatch.setattr(jit.JitKernel, "__call__", call)
        starts.append(solve(problem, Options(scheduler="list", cycle_time=5)).start.tolist())
    assert starts[0] == starts[1]


def test_sharing_a_member_among_threads_changes_no_bit(monkeypatch):
    program = make_program(Constraints(random_dag(6000, 0), None).windows(None, 150), "memory", 0)
    system, means = make_system(program, "gaussian"), []
    rounds = population.plan_rounds(system, population.TUNINGS[0], 4)[None]
    monkeypatch.setattr(fused_cpu, "_LEAST_BLOCKS", 1)
    for cores in (1, 3):
        monkeypatch.setattr(fused_cpu, "core_count", lambda cores=cores: cores)
        state = initial_state(system, system.width[None] / 2)
        engine = fused_cpu.CpuEngine(system, state, lambda run, jobs: [*map(run, [*jobs][::-1])])
        engine.run(rounds)
        means.append(engine.state().mean.tobytes())
    assert means[0] == means[1] != state.mean.tobytes()


def test_a_time_limit_with_time_to_spare_buys_longer_runs(monkeypatch):
    from gaus_pass.design import workload

    efforts, single = [], workload.solve

    def brief(problem, options, progress):
        efforts.append(options.effort)
        return single(problem, replace(options, effort=0.01, polish=False, scheduler="gaus"))

    monkeypatch.setattr(workload, "solve", brief)
    solve(layered_problem(0, 120, limit=2), Options(time_limit=10**6))
    assert efforts[:4] == [1, 3, 9, 27]


def test_an_ii_that_failed_is_not_tried_again(monkeypatch):
    problem, tried = layered_problem(0, pipelined=True, limit=1), []
    least = solve(problem, Options(scheduler="list")).ii
    search, find = TimingSearch(problem, Options(), Budget(), ()), TimingSearch._find

    def find_above(self, windows, goal, *_):
        tried.append(windows.ii)
        if windows.ii < least + 7:
            raise NotFoundError("too tight")
        return find(self, windows, goal)

    monkeypatch.setattr(TimingSearch, "_find", find_above)
    found = search._descend(None, least, least + 9, None)
    assert found.windows.ii == least + 7
    assert least + 6 in tried and len(tried) == len(set(tried))
