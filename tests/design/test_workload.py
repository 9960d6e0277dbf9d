import multiprocessing
import time
from contextlib import closing
from dataclasses import replace

import pytest

from gaus_pass import InfeasibleError, Options, verify
from gaus_pass.design import workload
from gaus_pass.design.jobs import Estimator, SolverJob, fingerprint, plan
from gaus_pass.design.workload import Workload
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.solve import solve
from tests.problems import layered_problem

MEMORY = Options(objective="memory", effort=0.1)


@pytest.fixture
def runs(monkeypatch):
    """The problem and the options of each call of `solve`."""
    calls = []

    def spy(problem, options, progress):
        calls.append((problem, options))
        return solve(problem, options, progress=progress)

    monkeypatch.setattr(workload, "solve", spy)
    return calls


def begun(problem, cost, bound, options=MEMORY):
    first = solve(problem, replace(options, time_limit=0))
    return SolverJob(problem, options, replace(first, cost=cost, bound=bound))


def test_equal_problems_are_solved_once_and_side_by_side_as_alone(runs):
    work = Workload(Budget())
    tasks = [work.add(layered_problem(seed % 3), MEMORY) for seed in range(9)]
    found = [work.solution(task).start.tolist() for task in tasks]
    assert len(runs) == 3
    assert found == [solve(layered_problem(seed), MEMORY).start.tolist() for seed in range(3)] * 3


def test_forked_processes_give_the_same_schedules_and_errors_and_then_end(runs, monkeypatch):
    monkeypatch.setattr(workload, "core_count", lambda: 2)
    monkeypatch.setattr(workload, "_SECONDS_WORTH_A_FORK", 0)
    before = multiprocessing.active_children()
    with closing(Workload(Budget(), may_fork=True)) as work:
        tasks = [work.add(layered_problem(seed), MEMORY) for seed in range(3)]
        failing = work.add(layered_problem(0), replace(MEMORY, max_latency=1))
        found = [work.solution(task).start.tolist() for task in tasks]
        with pytest.raises(InfeasibleError) as refusal:
            work.solution(failing)
    assert (runs, multiprocessing.active_children()) == ([], before)
    assert found == [solve(task.problem, MEMORY).start.tolist() for task in tasks]
    assert refusal.value.operations and refusal.value.suggestion["max_latency"] > 1


def test_every_part_of_a_problem_but_its_names_tells_it_apart():
    problem = layered_problem(0, pipelined=True)
    edges = problem.dependences
    others = [
        problem,
        replace(problem, bits=problem.bits + 1),
        replace(problem, outgoing_delay=problem.outgoing_delay + 1),
        replace(problem, dependences=edges._replace(carries_value=~edges.carries_value)),
        replace(problem, target_ii=3),
        problem.with_limits({"alu": 2}),
    ]
    assert len({fingerprint(other, MEMORY) for other in others}) == len(others)
    assert fingerprint(problem, MEMORY) != fingerprint(problem, Options())
    assert fingerprint(problem, MEMORY) == fingerprint(replace(problem, names="x" * 60), MEMORY)


def test_a_failure_belongs_to_its_own_task():
    work = Workload(Budget())
    failing = work.add(layered_problem(0), replace(MEMORY, max_latency=1))
    later = [work.add(layered_problem(seed), MEMORY) for seed in range(4)]
    verify(later[-1].problem, work.solution(later[-1]))
    with pytest.raises(InfeasibleError):
        work.solution(failing)


def test_with_ample_time_all_are_legal_first_and_end_as_without_a_limit(runs):
    budget = Budget(seconds=10**6)
    work = Workload(budget)
    tasks = [work.add(layered_problem(seed), MEMORY) for seed in range(3)]
    first = [work.solution(task).cost for task in tasks]
    assert [options.time_limit for _, options in runs] == [0, 0, 0]
    work.improve(tasks, budget)
    final = [work.solution(task).cost for task in tasks]
    assert final == [solve(task.problem, MEMORY).cost for task in tasks] < first
    assert len(runs) == 6


def test_a_region_within_its_gap_gets_no_time(runs):
    budget = Budget(seconds=10**6)
    work = Workload(budget)
    task = work.add(layered_problem(0), replace(MEMORY, gap=1))
    assert work.solution(task).bound < work.solution(task).cost
    work.improve([task], budget)
    assert len(runs) == 1


def test_scarce_time_goes_where_the_gap_is_largest():
    problem, estimator = layered_problem(0), Estimator()
    none, small, large = (begun(problem, 100, bound) for bound in (100, 95, 20))
    full = estimator.seconds(large)
    planned = plan([none, small, large], estimator, full, workers=1)
    assert list(planned) == [large, small]
    assert planned[large] > 2 * planned[small]
    assert sum(planned.values()) == pytest.approx(full, rel=0.01)
    assert plan([small, large], estimator, 100 * full, 1) == {large: full, small: full}


def test_an_open_ii_counts_for_more_than_an_open_cost():
    loop = begun(layered_problem(0, pipelined=True), 100, 100)
    loop.solution = replace(loop.solution, ii=10, ii_bound=8, length_bound=None)
    assert loop.gap() > begun(layered_problem(0), 100, 50).gap() > 0


def test_the_estimator_learns_how_slow_the_machine_is():
    estimator, task = Estimator(), SolverJob(layered_problem(0), MEMORY)
    larger = SolverJob(layered_problem(1, 120), MEMORY)
    before = estimator.seconds(task), estimator.seconds(larger)
    for _ in range(3):
        estimator.learn(task, 1.0, 5 * before[0])
    assert before[0] < before[1] == pytest.approx(estimator.seconds(larger) / 5)


@pytest.mark.parametrize("gains", [True, False])
def test_rounds_keep_the_limit_and_end_on_a_plateau(monkeypatch, gains):
    """On a simulated clock, where a run is far quicker than predicted."""
    problem, clock, efforts = layered_problem(0), [0.0], []
    task = begun(problem, 1000, 1, Options(objective="memory", effort=1000))
    first = task.solution

    def simulated(_, options, progress):
        efforts.append(options.effort)
        clock[0] += min(options.effort * 0.002, options.time_limit)
        return replace(first, cost=999 - gains * len(efforts), cut_short=False)

    monkeypatch.setattr(workload, "solve", simulated)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    budget = Budget(seconds=20)
    Workload(budget).improve([task], budget)
    assert clock[0] <= 20
    assert task.finished
    assert efforts == sorted(efforts)
    assert efforts[-1] == 1000 if gains else len(efforts) == 2 and efforts[-1] < 1000
