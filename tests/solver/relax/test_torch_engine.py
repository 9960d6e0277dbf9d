"""`engine=torch` on whole problems, and a cost of the user's own."""

from dataclasses import replace

import pytest
import torch

from gaus_pass import Objective, OptionError, Options, ProblemBuilder, add_objective, cost, solve
from gaus_pass.model.objectives import OBJECTIVES
from tests.generated import datapath, random_dag

TORCH = Options(engine="torch", device="cpu", scheduler="gaus", effort=0.25)


@pytest.mark.parametrize(
    ("objective", "limit", "ii"),
    [
        ("memory", None, None),
        ("registers", 8, None),
        ("resources", None, 6),
        ("memory", 30, 7),
        ("area", 30, 7),
    ],
)
def test_torch_alone_comes_near_the_fused_kernels(objective, limit, ii):
    problem = datapath(300, reach=100, limit=limit, pipelined=ii is not None)
    options = replace(TORCH, objective=objective, ii=ii, polish=False)
    ours, fused, plain = (
        solve(problem, replace(options, **changes))
        for changes in ({}, {"engine": "auto"}, {"scheduler": "list"})
    )
    assert (ours.engine, ours.device, fused.engine, plain.engine) == ("torch", "cpu", "numba", None)
    assert ours.cost < plain.cost and ours.cost <= 1.05 * fused.cost


def test_a_run_in_torch_repeats():
    options = replace(TORCH, objective="memory", effort=0.1)
    first, second = (solve(random_dag(400, 0, depth=20), options).start for _ in range(2))
    assert first.tolist() == second.tolist()


@pytest.fixture
def objective_of(monkeypatch):
    def added(expected, **terms):
        monkeypatch.setitem(OBJECTIVES, "own", None)
        add_objective("own", Objective(expected=expected, **terms))
        return Options(objective="own", max_latency=30, effort=0.5)

    return added


def chain(count=12):
    builder = ProblemBuilder()
    for op in (builder.add_operation() for _ in range(count)):
        builder.add_dependence(op - 1, op) if op else None
    return builder.build()


def near_twice_the_index(problem, ii, mean, sigma):
    return ((mean - 2 * torch.arange(len(problem)) - 3) ** 2 + sigma**2).sum(1)


def test_a_cost_of_ones_own_is_minimized(objective_of):
    found = solve(chain(), objective_of(near_twice_the_index))
    assert found.engine == "torch" and found.cost == 0
    assert found.start.tolist() == list(range(3, 27, 2))


def test_it_adds_to_the_other_terms(objective_of):
    found = solve(problem := chain(), objective_of(near_twice_the_index, storage="sum"))
    own = near_twice_the_index(problem, None, torch.tensor(found.start[None]), 0).item()
    assert found.cost == own + cost(problem, found, "registers") <= 22


@pytest.mark.parametrize(
    ("expected", "changes", "message"),
    [
        (lambda p, ii, mean, s: -1 - mean.sum(1), {}, "must be from 0"),
        (lambda p, ii, mean, s: 1 + mean.detach().sum(1), {}, "must be differentiable"),
        (near_twice_the_index, {"scheduler": "cpsat"}, "cannot see the cost in torch"),
    ],
)
def test_a_cost_that_cannot_be_minimized_is_refused(objective_of, expected, changes, message):
    with pytest.raises(OptionError, match=message):
        solve(chain(), replace(objective_of(expected), **changes))


def test_a_built_in_objective_cannot_be_replaced():
    with pytest.raises(OptionError, match="'area' is built in"):
        add_objective("area", Objective(storage="sum"))
