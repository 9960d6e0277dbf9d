"""The scheduling pass needs nothing of the flow around it."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCKED = """import sys
sys.modules["gaus_hls"] = None
from gaus_pass.tools.opt import main
sys.exit(main(sys.argv[1:]))"""
SSP = """ssp.instance of "Problem" {
  library { operator_type @add [latency<1>] }
  graph {
    %0 = operation<@add>()
    operation<@add>(%0)
  }
}"""


@pytest.mark.parametrize(
    ("example", "passes", "mark"),
    [
        ("gemm.mlir", ["schedule", "verify"], "gaus.ii"),
        ("blend.mlir", ["schedule", "apply"], "pipeline.scheduled"),
        ("calyx-horner.mlir", ["schedule", "verify"], "gaus.start"),
        (None, ["schedule", "verify"], "t<1>"),
    ],
)
def test_each_dialect_is_scheduled_with_the_flow_blocked(example, passes, mark):
    text = (ROOT / "examples" / example).read_text() if example else SSP
    command = [sys.executable, "-c", BLOCKED, *(f"--gaus-{name}" for name in passes)]
    ran = subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT)
    assert ran.returncode == 0, ran.stderr
    assert mark in ran.stdout
