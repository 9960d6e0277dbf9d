"""When a GPU is chosen, and what happens when it does not work."""

import multiprocessing
import os
import threading
from types import SimpleNamespace

import pytest
import torch

from gaus_pass import OptionError, Options
from gaus_pass.design.processes import Processes
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax import devices, population
from gaus_pass.solver.relax.devices import Batch
from gaus_pass.support.jit import StillCompiling, compile_in_time, compiling_within
from tests.problems import layered_problem

FAILURES = [
    RuntimeError("Failed to find C compiler"),
    RuntimeError("CUDA driver initialization failed"),
    RuntimeError("Cannot re-initialize CUDA in forked subprocess"),
    OSError("libcuda.so cannot be found"),
]


def failing(failure):
    def run(device):
        if device != "cpu":
            raise failure
        return device

    return run


@pytest.mark.parametrize("failure", FAILURES, ids=str)
@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_a_gpu_that_fails_is_an_error_that_names_the_cause(device, failure):
    with pytest.raises(OptionError, match=f"{failure}; device=cpu works"):
        devices.run_on(device, "cuda", failing(failure), Budget())


@pytest.fixture
def with_a_card(monkeypatch):
    monkeypatch.setattr(devices, "Path", lambda _: SimpleNamespace(exists=lambda: True))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "find_spec", lambda name: object())


@pytest.mark.parametrize(
    ("steps", "items", "in_torch", "expected"),
    [
        (3_000, 20_000, False, "cpu"),
        (3_000, 600_000, False, "cuda"),
        (90_000, 30_000, False, "cuda"),
        (300, 600_000, False, "cpu"),
        (3_000, 60_000, True, "cuda"),
    ],
)
def test_auto_weighs_the_whole_work(with_a_card, steps, items, in_torch, expected):
    assert devices.choose_device("auto", devices.Work(steps, items, 2), in_torch) == expected


def test_a_forked_worker_leaves_the_gpu_to_its_parent(with_a_card, monkeypatch):
    def on_a_card(program, options, budget, batch, members):
        budget.warnings[f"{batch.device} in {os.getpid()}"] = None
        return run_members(program, options, budget, Batch("numba", "cpu", 2), 2)

    run_members = population.run_members
    monkeypatch.setattr(population, "run_members", on_a_card)
    monkeypatch.setattr(devices, "_has_triton", lambda: True)
    monkeypatch.setattr(devices.Work, "seconds", lambda self, engine, on_gpu: not on_gpu)
    options, workers = Options(objective="memory", scheduler="gaus", effort=0.05), Processes(1)
    try:
        found = workers.solve(layered_problem(0), options, progress=lambda *_: None)
    finally:
        workers.close()
    assert found.warnings == (f"cuda in {os.getpid()}",)


def test_a_time_limit_does_not_wait_for_the_kernels():
    compiled = threading.Event()
    with compiling_within(lambda: 0.0, lambda: None), pytest.raises(StillCompiling):
        devices.run_on("auto", "cuda", lambda _: compile_in_time(compiled, compiled.wait), Budget())
    compiled.set()
    assert compile_in_time(compiled, lambda: pytest.fail("it is compiled twice")) is True


def test_a_child_forked_while_the_gpu_is_taken_can_take_it():
    def fork(_):
        child = multiprocessing.get_context("fork").Process(
            target=devices.run_on, args=("auto", "cuda", str, Budget())
        )
        child.start()
        child.join(120)
        status = child.exitcode
        child.kill()
        return status

    assert devices.run_on("cuda", "cuda", fork, Budget()) == 0
