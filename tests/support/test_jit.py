"""The kernel cache, from one process to the next. No test reads a clock."""

import os
import subprocess
import sys

import pytest

# The shift overflows only in machine code, so the result tells how the kernel ran.
PROGRAM = """
import sys
from gaus_pass.support import jit

@jit.exact_kernel(lambda _: 1_000_000)
def overflows(number):
    return number << 32 == 0

with jit.compiling_within(lambda: float(sys.argv[1]), lambda: print("compiling", end=", ")):
    print("machine code" if overflows(2**32) else "interpreted", end="")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(seconds="inf", **variables):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        command = [sys.executable, tmp_path / "program.py", seconds]
        return subprocess.check_output(command, env=environment, text=True)

    return run


def test_under_a_time_limit_a_cached_kernel_loads_and_no_other_is_compiled(run):
    assert run("2") == "interpreted"
    assert run() == "compiling, machine code"
    assert run("2") == "machine code"


def test_the_cache_of_another_cpu_is_a_cold_one(run):
    assert run(NUMBA_CPU_NAME="generic") == "compiling, machine code"
    assert run("2") == "interpreted"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_replaced(run, tmp_path, suffix):
    run()
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:20])
    assert [run(), run()] == ["compiling, machine code", "machine code"]


def test_a_kernel_that_cannot_be_saved_still_runs(run, tmp_path):
    run()
    [file] = tmp_path.rglob("*.nbc")
    file.unlink()
    file.mkdir()
    assert run() == "compiling, machine code"
