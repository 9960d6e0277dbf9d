"""The Triton engine: on the GPU if there is one, and otherwise in Triton's interpreter."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch

from gaus_pass import Options, solve
from tests.problems import layered_problem

pytest.importorskip("triton")

from gaus_pass.solver.relax.cuda.engine import TritonEngine
from gaus_pass.solver.relax.cuda.kernels import BLOCK, STRIDE, dual_step
from gaus_pass.solver.relax.tensor import TorchEngine
from tests.solver.relax.cuda_checks import CASES, LARGE_CASES, checks, gentle_rounds, scattered

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CHECKS = dict(checks(DEVICE))


def python(*arguments):
    environment = {name: text for name, text in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=Path(__file__).parents[3],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", CHECKS)
def test_the_engine_passes_its_check(name):
    CHECKS[name]()


def test_the_cases_reach_the_shapes_that_they_are_named_for():
    def system(name):
        return scattered((CASES | LARGE_CASES)[name].program(), 1)[0]

    long = system("several blocks and strides")
    assert min(long.cells, len(long.lag)) > STRIDE.value
    assert min(len(long.width), len(long.event_profile)) > BLOCK.value
    assert len(system("no rows").cost) == len(system("no edges").lag) == 0
    assert len(system("stairs").stair_end) > 0
    assert system("one cell").cells == 1 < system("cells of several cycles").cycles_per_cell


def test_every_kernel_compiles_once_for_sm_90_with_integer_atomics_only():
    atomics, variants = json.loads(python("-m", "tests.solver.relax.compile_for_hopper", *CASES))
    assert len(atomics) == variants == 10
    assert {name for name in atomics if atomics[name]} == {
        "measure",
        "add_stairs",
        "dual_step",
        "raise_to_solution",
    }
    assert all(each.endswith(("u64", "s64")) for found in atomics.values() for each in found)


class RecordedGraph:
    """Like a CUDA graph, it runs nothing while it captures, and replays the same arguments."""

    def __init__(self):
        self.launches, self.replays = [], 0

    def replay(self):
        self.replays += 1
        for kernel, arguments, options in self.launches:
            kernel.run(*arguments, **options)


class NoTensorOperations(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments, options):
        assert function.is_view, f"{function} would wait, allocate, or be missing from the replay"
        return function(*arguments, **options)


@pytest.fixture
def graphs(monkeypatch):
    captured = []

    @contextmanager
    def capture(graph, **_):
        def record(kernel, *arguments, **options):
            graph.launches.append((kernel, arguments, options))

        captured.append(graph)
        with monkeypatch.context() as patch, NoTensorOperations():
            patch.setattr(type(dual_step), "run", record)
            yield

    monkeypatch.setattr(torch.cuda, "CUDAGraph", RecordedGraph)
    monkeypatch.setattr(torch.cuda, "Stream", object)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    return captured


def test_a_captured_round_replays_with_new_figures_until_its_table_must_grow(graphs):
    system, state = scattered(CASES["a peak"].program(), 2)
    engine, reference = TritonEngine(system, state, DEVICE), TorchEngine(system, state, "cpu")
    engine._replays = True
    narrow = gentle_rounds(system)[:, :1]
    narrow["spacing"], narrow["step"] = 0.02, 0.02
    for each in (engine, reference):
        each.run(gentle_rounds(system))
        each.run(narrow)
    assert [graph.replays for graph in graphs] == [1, 0]
    np.testing.assert_allclose(engine.state().mean, reference.state().mean, atol=1e-3)


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
def test_the_published_method_repeats_on_a_gpu():
    options = Options(scheduler="gaus-paper", objective="memory", device="cuda", polish=False)
    first, second = (solve(layered_problem(0), options).start.tolist() for _ in range(2))
    assert first == second
