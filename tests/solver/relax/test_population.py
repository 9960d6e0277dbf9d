import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from gaus_pass import OptionError, Options, cost, verify
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax import devices
from gaus_pass.solver.relax.devices import Batch, choose_batch, run_batch
from gaus_pass.solver.relax.population import Relaxation, Scheme, evolve, run_population
from tests.generated import datapath, program_of

OPTIONS = Options(objective="memory")


@pytest.fixture(scope="module")
def program():
    return program_of(datapath(80, reach=30, limit=3), OPTIONS, slack=8)


def cost_of(program, start, objective="memory"):
    windows = program.windows
    verify(windows.problem, windows.schedule(start), max_latency=windows.horizon)
    return cost(windows.problem, windows.schedule(start), objective)


@pytest.mark.parametrize("members", [1, 2, 5])
@pytest.mark.parametrize("budget", [Budget(0.3), Budget(0.001), Budget(seconds=0)])
def test_each_member_ends_legal_and_the_seed_decides_how(program, members, budget):
    runs = [
        run_population(program, replace(OPTIONS, seed=seed), budget, members) for seed in (0, 0, 1)
    ]
    assert len(runs[0]) == members
    assert all(cost_of(program, start) > 0 for start, _ in runs[0])
    first, again, other = ([(s.tobytes(), m.mean.tobytes()) for s, m in run] for run in runs)
    assert first == again != other


def test_evolution_beats_restarts_at_equal_steps():
    options = Options(objective="resources")
    program = program_of(datapath(300, reach=100), options, slack=3)

    def total(scheme):
        runs = [
            evolve(
                program, replace(options, seed=seed), Budget(), Batch("numba", "cpu", 8), 8, scheme
            )
            for seed in range(3)
        ]
        return sum(min(cost_of(program, start, "resources") for start, _ in run) for run in runs)

    assert total(Scheme()) < total(Scheme(evolves=False))


@pytest.mark.parametrize("engine", ["numba", "torch"])
def test_breeding_replaces_the_worse_half_by_blends_of_the_better(program, engine):
    def eager(function, items):
        return list(map(function, items))

    relaxation = Relaxation(program, OPTIONS, Budget(0.05), Batch(engine, "cpu", 4), eager)
    next(relaxation.anneal((0.5,)))
    before = np.array([member.mean for member in relaxation.members(np.arange(4))])
    relaxation.breed(np.array([3, 1, 0, 2]))
    after = np.array([member.mean for member in relaxation.members(np.arange(4))])
    parents = before[[3, 1]]
    assert (after[[3, 1]] == parents).all() and (after[[0, 2]] != before[[0, 2]]).any(axis=1).all()
    assert (parents.min(axis=0) - 1e-5 <= after).all() and (
        after <= parents.max(axis=0) + 1e-5
    ).all()


@pytest.fixture
def with_triton(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: object())
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace(__version__="3.10.0+git1"))


def test_triton_widens_the_batch_and_torch_serves_without_it(program, with_triton, monkeypatch):
    assert choose_batch(program, "cuda:1", 2) == Batch("triton", "cuda:1", 64)
    assert choose_batch(program, "auto", 2) == Batch("numba", "cpu", 2)
    sys.modules["triton"].__version__ = "3.1.0"
    assert choose_batch(program, "cuda", 2) == Batch("torch", "cuda", 2)
    sys.modules["triton"].__version__ = "3.4.0"
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    assert choose_batch(program, "cuda", 2) == Batch("torch", "cuda", 2)


def card_for(members):
    def run(batch):
        if batch.device != "cpu" and batch.size > members:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return batch

    return run


def test_running_out_of_memory_halves_the_batch(program, with_triton):
    assert run_batch(program, "cuda", 2, card_for(11)) == Batch("triton", "cuda", 8)


def test_a_batch_below_the_members_still_gives_a_result_to_each(program, with_triton, monkeypatch):
    def on_a_small_card(program, options, budget, batch, *rest):
        batch = card_for(1)(batch)._replace(engine="torch", device="cpu")
        return evolve(program, options, budget, batch, *rest)

    monkeypatch.setattr("gaus_pass.solver.relax.population.evolve", on_a_small_card)
    results = run_population(program, replace(OPTIONS, device="cuda"), Budget(0.02), 3)
    assert len(results) == 3 and all(cost_of(program, start) > 0 for start, _ in results)


def test_a_full_card_is_an_error_unless_the_device_was_left_open(program, with_triton, monkeypatch):
    with pytest.raises(OptionError, match="device=cuda has too little free memory"):
        run_batch(program, "cuda", 2, card_for(0))
    monkeypatch.setattr(devices, "choose_device", lambda device, edges: "cuda")
    assert run_batch(program, "auto", 2, card_for(0)) == Batch("numba", "cpu", 2)


def test_other_errors_of_the_device_are_not_retried(program, with_triton):
    def run(batch):
        raise RuntimeError(f"illegal address in a batch of {batch.size}")

    with pytest.raises(OptionError, match="batch of 64"):
        run_batch(program, "cuda", 2, run)
