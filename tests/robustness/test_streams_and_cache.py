"""`gaus-opt` when its standard streams or its output files fail it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dialect_adapters.software.snippets import function

GAUS_OPT = Path(sys.executable).with_name("gaus-opt")


def shell(command, folder, **environment):
    (folder / "in.mlir").write_text(function(";".join(f"%v{n} = %k * %k" for n in range(2000))))
    command = command.replace("gaus-opt", f'"{GAUS_OPT}"')
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "command",
    [
        "ulimit -f 20; gaus-opt in.mlir >out.mlir",
        "gaus-opt in.mlir >&-",
        "gaus-opt <&-",
        "gaus-opt in.mlir >/dev/full",
    ],
)
def test_a_stream_that_fails_is_an_error(tmp_path, command):
    done = shell(command, tmp_path, PYTHONUNBUFFERED="1")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "error: cannot" in done.stderr


def test_a_closed_standard_error_does_not_stop_the_work(tmp_path):
    done = shell("gaus-opt in.mlir 2>&-", tmp_path)
    assert (done.returncode, done.stdout.count("arith.muli")) == (0, 2000)


def test_a_report_is_kept_if_the_output_cannot_be_written(gaus_opt, tmp_path):
    (tmp_path / "r.json").write_text("old")
    done = shell("gaus-opt in.mlir --gaus-schedule=report=r.json -o /dev/full", tmp_path)
    assert (done.returncode, (tmp_path / "r.json").read_text()) == (1, "old")
