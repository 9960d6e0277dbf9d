import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[3] / "examples" / "demo.sh"


@pytest.fixture(scope="module")
def output():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.check_output(["sh", DEMO], env=os.environ | {"PATH": path}, text=True)


def test_the_relaxation_needs_fewer_registers_than_asap_at_the_same_speed(output):
    asap, relaxed = re.findall(r": II (\d+), (\d+) cycles an iteration, (\d+) register", output)
    assert f"gaus.cost = {relaxed[2]} :" in output
    assert asap[:2] == relaxed[:2]
    assert int(relaxed[2]) < 0.8 * int(asap[2])


@pytest.mark.skipif(not all(map(shutil.which, ("iverilog", "cc"))), reason="needs Icarus and cc")
def test_it_simulates_a_c_function_and_a_model(output):
    function, model = output.split("\nA C function")[1].split("\nA PyTorch model")
    assert "words match" in function
    if find_spec("torch_mlir"):
        hardware, pytorch = (re.findall(r"0\.\d+", line) for line in model.splitlines()[-2:])
        assert len(hardware) == 4
        assert list(map(float, hardware)) == pytest.approx(list(map(float, pytorch)), 1e-5)
    else:
        assert "pip install 'gaus-pass[torch]'" in model
