import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from gaus_pass import OptionError, Options, cost, solve, verify
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax import devices
from gaus_pass.solver.relax.devices import Batch, Work, choose_batch, items_of, run_batch
from gaus_pass.solver.relax.population import run_members, run_population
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


@pytest.fixture
def with_triton(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: object())
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace(__version__="3.10.0+git1"))


def test_triton_widens_the_batch_and_torch_serves_without_it(with_triton, monkeypatch):
    assert choose_batch(500, "cuda:1", 2, False) == Batch("triton", "cuda:1", 64)
    assert choose_batch(500, "cpu", 2, False) == Batch("numba", "cpu", 2)
    assert choose_batch(500, "cuda", 2, True) == Batch("torch", "cuda", 2)
    sys.modules["triton"].__version__ = "3.1.0"
    assert choose_batch(500, "cuda", 2, False) == Batch("torch", "cuda", 2)
    sys.modules["triton"].__version__ = "3.4.0"
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    assert choose_batch(500, "cuda", 2, False) == Batch("torch", "cuda", 2)


def test_long_profiles_narrow_the_batch(with_triton):
    long = program_of(datapath(60, stretch=5000), OPTIONS, slack=20_000)
    assert len(long.width) < 200 and long.period > 50_000
    assert choose_batch(items_of(long), "cuda", 2, False).size < 10


def run_on_card(device, run, budget=None):
    return run_batch(replace(OPTIONS, device=device), Work(3000, 500, 2), budget or Budget(), run)


def card_for(members):
    def run(batch):
        if batch.device != "cpu" and batch.size > members:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return batch

    return run


def test_running_out_of_memory_halves_the_batch(with_triton):
    assert run_on_card("cuda", card_for(11), budget := Budget()) == Batch("triton", "cuda", 8)
    assert "with 8 of its 64 members" in next(iter(budget.warnings))


def test_a_batch_below_the_members_still_gives_a_result_to_each(program, with_triton, monkeypatch):
    def on_a_small_card(program, options, budget, batch, *rest):
        batch = card_for(1)(batch)._replace(engine="torch", device="cpu")
        return run_members(program, options, budget, batch, *rest)

    monkeypatch.setattr("gaus_pass.solver.relax.population.run_members", on_a_small_card)
    results = run_population(program, replace(OPTIONS, device="cuda"), Budget(0.02), 3)
    assert len(results) == 3 and all(cost_of(program, start) > 0 for start, _ in results)


def test_a_full_card_is_an_error_unless_the_device_was_left_open(with_triton, monkeypatch):
    def on_a_full_card(program, options, budget, batch, *rest):
        return run_members(program, options, budget, card_for(0)(batch), *rest)

    with pytest.raises(OptionError, match="device=cuda has too little free memory"):
        run_on_card("cuda", card_for(0))
    monkeypatch.setattr(devices, "choose_device", lambda *_: "cuda")
    monkeypatch.setattr("gaus_pass.solver.relax.population.run_members", on_a_full_card)
    found = solve(datapath(80, reach=30), replace(OPTIONS, scheduler="gaus", effort=0.05))
    assert (found.engine, found.device) == ("numba", "cpu")
    assert found.warnings == (
        "the GPU has too little free memory, so the relaxation ran on the CPU",
    )


def test_other_errors_of_the_device_are_not_retried(with_triton):
    def run(batch):
        raise RuntimeError(f"illegal address in a batch of {batch.size}")

    with pytest.raises(OptionError, match="batch of 64"):
        run_on_card("cuda", run)
