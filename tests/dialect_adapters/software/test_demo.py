import os
import re
import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[3] / "examples" / "demo.sh"


def test_the_relaxation_needs_fewer_registers_than_asap_at_the_same_speed():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    output = subprocess.check_output(["sh", DEMO], env=os.environ | {"PATH": path}, text=True)
    asap, relaxed = re.findall(r": II (\d+), (\d+) cycles an iteration, (\d+) register", output)
    assert f"gaus.cost = {relaxed[2]} :" in output
    assert asap[:2] == relaxed[:2]
    assert int(relaxed[2]) < 0.8 * int(asap[2])
