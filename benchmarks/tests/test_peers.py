import sys
from functools import partial

import pytest

from benchmarks.peers import circt, cpsat, highs, roster, sdc
from benchmarks.peers.attempt import Attempt, TooLargeError
from gaus_pass import IllegalScheduleError, Options, ProblemBuilder, Schedule, solve
from gaus_pass.solver.budget import Budget
from tests.problems import layered_problem

EXACT = [cpsat.cumulative, cpsat.indexed, highs.compact, highs.indexed]


def setting(seed, count, objective, *, pipelined=False, limit=None, slack=3):
    problem = layered_problem(seed, count, pipelined=pipelined, limit=limit)
    least = solve(problem, Options(objective="latency"))
    ii = least.ii and least.ii + 1
    return problem, Options(objective=objective, ii=ii, max_latency=least.length + slack)


class Steps(Budget):
    """A budget that counts the looks at its clock, so that no test depends on the real one."""

    def __init__(self, count):
        super().__init__()
        self._left = count

    def seconds_left(self):
        self._left = max(self._left - 1, 0)
        return float(self._left)

    def share(self, _):
        return self

    def pace(self, stage, count):
        return (step for step in range(count) if not self.expired())

    def expired(self):
        return not self.seconds_left()


@pytest.mark.parametrize("pipelined", [False, True])
@pytest.mark.parametrize("peer", roster.peers("memory", None), ids=lambda peer: peer.name)
def test_every_peer_gives_a_legal_schedule(peer, pipelined):
    problem, options = setting(3, 12, "memory", pipelined=pipelined, limit=2)
    attempt = Attempt(problem, options)
    attempt.budget = Steps(60)
    peer.run(attempt)
    assert attempt.best.cost >= solve(problem, options).bound


@pytest.mark.parametrize("name", ["fds", "annealing", "gs-schedule", "gaus-paper"])
@pytest.mark.parametrize("objective", ["memory", "resources"])
def test_the_heuristics_beat_asap_and_alap(name, objective):
    problem, options = setting(2, 80, objective, slack=8)
    plain, attempt = Attempt(problem, options), Attempt(problem, options)
    plain.offer_plain()
    attempt.budget = Steps(200)
    next(peer for peer in roster.SEARCHES if peer.name == name).run(attempt)
    assert attempt.best.cost < plain.best.cost


@pytest.mark.parametrize("objective", ["registers", "memory", "resources"])
@pytest.mark.parametrize(("pipelined", "limit"), [(False, None), (False, 2), (True, 2)])
@pytest.mark.parametrize("seed", range(2))
def test_the_exact_models_agree(seed, pipelined, limit, objective):
    problem, options = setting(seed, 10, objective, pipelined=pipelined, limit=limit, slack=2)
    optima = set()
    for run in EXACT + [sdc.run] * (objective == "registers" and limit is None):
        attempt = Attempt(problem, options)
        assert run(attempt)
        optima.add(attempt.best.cost)
    assert len(optima) == 1


@pytest.mark.parametrize("run", EXACT)
def test_a_problem_without_slack_is_proved(run):
    builder = ProblemBuilder()
    builder.add_dependence(builder.add_operation(bits=5), builder.add_operation())
    attempt = Attempt(builder.build(), Options(objective="memory", max_latency=2))
    assert run(attempt)
    assert attempt.best.cost == 5


@pytest.mark.parametrize("slots", [False, True])
def test_cpsat_goes_past_an_ii_that_only_the_bounds_allow(slots):
    builder = ProblemBuilder(pipelined=True)
    unit = builder.add_resource("unit", limit=1)
    first, second = (builder.add_operation(resources=[unit]) for _ in range(2))
    builder.add_separation(first, second, minimum=2, maximum=2)  # one slot at II 2
    attempt = Attempt(builder.build(), Options(objective="latency"))
    assert cpsat.least_ii(attempt, slots=slots)
    assert attempt.best.rank == (3, 3)


@pytest.mark.parametrize("seed", range(3))
def test_the_loop_models_agree(seed):
    problem, ranks = layered_problem(seed, 12, pipelined=True, limit=2), set()
    for slots in (False, True):
        attempt = Attempt(problem, Options(objective="latency"))
        assert cpsat.least_ii(attempt, slots=slots)
        ranks.add(attempt.best.rank)
    assert len(ranks) == 1


def test_an_illegal_schedule_is_not_counted():
    attempt = Attempt(*setting(1, 20, "memory"))
    with pytest.raises(IllegalScheduleError):
        attempt.offer(Schedule(0 * attempt.windows.earliest))
    assert attempt.best is None


@pytest.mark.parametrize("run", [cpsat.indexed, highs.compact, highs.indexed])
def test_a_model_that_cannot_fit_is_refused_unbuilt(run):
    attempt = Attempt(*setting(1, 20, "memory"), 5, memory=1000)
    with pytest.raises(TooLargeError):
        run(attempt)


def mock_circt(folder, script):
    """Stands in for `circt-opt`, which the tests do not have."""
    path = folder / "circt-opt"
    path.write_text(f"#!{sys.executable}\nimport re, sys\n{script}\n")
    path.chmod(0o755)
    return partial(circt.run, path)


def loop_listed_backwards():
    builder = ProblemBuilder(pipelined=True)
    user, producer = builder.add_operation(), builder.add_operation()
    builder.add_dependence(producer, user)
    return Attempt(builder.build(), Options(objective="latency"), 600)


def test_circts_answer_is_read_by_name(tmp_path):
    script = """
text = sys.stdin.read().replace('Problem" {', 'Problem" [II<2>] {')
text = re.sub(r'@"(op_.)"', r'@\\1', text)
for name, start in (('op_0', 4), ('op_1', 1), ('last', 5)):
    text = re.sub(f'(> @{name}.*)', rf'\\1 [t<{start}>]', text)
print(text)
"""
    attempt = loop_listed_backwards()
    assert mock_circt(tmp_path, script)(attempt)
    assert attempt.best.rank == (2, 5)


def test_circts_failure_is_reported(tmp_path):
    with pytest.raises(RuntimeError, match=r"status 1.*is infeasible"):
        mock_circt(tmp_path, "sys.exit('problem is infeasible')")(loop_listed_backwards())
