import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")
def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    text = (ROOT / "docs/tutorial.md").read_text()
    for name, script in re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(script)
    blocks = re.findall(r"```console\n(.*?)```", text, re.DOTALL)
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", "".join(blocks), re.MULTILINE)
    assert any(command.startswith("vvp") for command, _ in steps)
    for command, shown in steps:
        run = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (run.stdout, run.returncode) == (shown, int("error:" in shown)), command
