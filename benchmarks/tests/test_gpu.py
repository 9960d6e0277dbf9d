import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks.gpu import __main__ as gpu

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
