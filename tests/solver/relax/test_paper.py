import numpy as np
import pytest
import torch

from gaus_pass import Options, ProblemBuilder, ProblemError, solve
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.solver.relax.paper import Expectations, Formulation
from tests.problems import layered_problem, live_bits


def prepared(ii):
    problem = layered_problem(1, 12, pipelined=ii is not None, limit=1)
    windows = Constraints(problem, None).windows(ii, 9)
    rng = np.random.default_rng(0)
    return windows, rng.uniform(windows.earliest, windows.latest), rng.uniform(0.5, 2, len(problem))


@pytest.mark.parametrize("ii", [None, 4])
def test_expectations_match_sampling(ii):
    windows, mean, sigma = prepared(ii)
    problem, expected = windows.problem, Expectations(windows, "gaussian", "cpu")
    f = expected.distribution(expected.tensor(mean), expected.tensor(sigma))
    draws = np.random.default_rng(1).normal(mean, sigma, (4000, len(mean)))
    starts = np.clip(np.rint(draws).astype(int), windows.earliest, windows.latest)

    np.testing.assert_allclose(expected.starts(f), starts.mean(0), atol=0.1)
    source, target, lag = windows.graph.edges()
    broken = (starts[:, source] + lag > starts[:, target]).sum(1).mean()
    assert float(expected.violations(f)) == pytest.approx(broken, rel=0.05)

    holders, storage = np.zeros((2, expected.cycles)), np.zeros(expected.cycles)
    for start in starts:
        for op, resource in zip(*problem.holdings, strict=True):
            holders[resource, (start[op] + np.arange(problem.occupancy[op])) % expected.cycles] += 1
        for cycle, bits in live_bits(problem, start, ii).items():
            storage[cycle] += bits
    np.testing.assert_allclose(expected.holders(f), holders / len(starts), atol=0.06)
    np.testing.assert_allclose(expected.storage(f), storage / len(starts), rtol=0.03, atol=0.7)


@pytest.mark.parametrize("family", ["gaussian", "logistic", "laplace", "cauchy"])
@pytest.mark.parametrize(
    ("objective", "ii"), [("resources", None), ("memory", None), ("memory", 4)]
)
def test_gradients_match_finite_differences(objective, ii, family):
    windows, mean, sigma = prepared(ii)
    formulation = Formulation(windows, Options(objective=objective, family=family), "cpu", 0.03)

    def loss(point):
        value, violations = formulation(*point)
        return value + 10 * violations.sum()

    point = torch.tensor(np.stack((mean, sigma)), dtype=torch.float32, requires_grad=True)
    loss(point).backward()
    direction = point.grad / point.grad.norm()
    measured = (loss(point + 0.01 * direction) - loss(point - 0.01 * direction)).item() / 0.02
    assert measured == pytest.approx(float(point.grad.norm()), rel=0.05)


def test_windows_past_the_limit_are_refused():
    builder = ProblemBuilder()
    builder.add_dependence(builder.add_operation(), builder.add_operation())
    builder.add_operation(latency=10**9)
    with pytest.raises(ProblemError, match="scheduler=gaus works"):
        solve(builder.build(), Options(scheduler="gaus-paper"))
