import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks.corpus.suites import Benchmark
from benchmarks.gpu import __main__ as gpu
from benchmarks.gpu.population import compare
from gaus_pass import Options
from tests.generated import datapath

pytest.importorskip("triton")

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def test_the_benchmark_needs_only_torch_triton_numba_and_numpy():
    script = (
        "import sys\n"
        "absent = 'pytest ortools scipy networkx circt pycde islpy rich gaus_pass.mlir'\n"
        "sys.modules.update(dict.fromkeys(absent.split()))\n"
        "from benchmarks.gpu import __main__ as gpu\n"
        f"gpu.main('--device={DEVICE} --only=benchmark --operations=8 --effort=0.01'.split())\n"
        "import tests.solver.relax.cuda_checks"
    )
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert "reached the CPU's cost" in output and "GB/s" in output


def test_a_failed_check_fails_the_command_before_anything_is_timed(monkeypatch, capsys):
    failing = [("sound", lambda: None), ("broken", lambda: 1 / 0)]
    monkeypatch.setattr("tests.solver.relax.cuda_checks.checks", lambda device: failing)
    assert gpu.main(["--device", DEVICE]) == 1
    output = capsys.readouterr().out
    assert "passed  sound" in output and "FAILED  broken" in output and "cost" not in output


def test_the_comparison_tabulates_each_method_against_restarts():
    problem = datapath(40, reach=15, limit=5, pipelined=True)
    options = Options(objective="memory", ii=6, max_latency=24)
    rows = list(compare([Benchmark("pipelined", "datapath", lambda: problem, options, 100)], 3, 1))
    cells = [row.strip("| ").split(" | ") for row in rows]
    assert [row[2] for row in cells[:2]] == ["independent", "members evolve"] and len(cells) == 2
    assert all(float(after[:5]) <= float(before[:5]) < 10 for *_, before, after in cells)
