"""`gaus-opt` as a process: signals, crashes, the kernel cache and files. No test reads a clock."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import gaus_pass
from gaus_pass.mlir.export.ssp_writer import InstanceWriter
from tests.problems import layered_problem

GAUS_OPT = Path(sys.executable).with_name("gaus-opt")
STUCK_SECONDS = 300  # only ends a test that has failed
LOOP = """ssp.instance of "CyclicProblem" {
  library { operator_type @Mul [latency<3>] }
  graph { operation<@Mul> @a(@a [dist<1>]) }
}
"""
# A loop in C that never returns, and never looks for a signal.
STUCK_IN_NATIVE_CODE = """
def stick(*_, **__):
    print("ready", flush=True)
    collections.deque(itertools.repeat(0), maxlen=0)
source.Source.parse = stick
"""
STUCK_WHILE_WRITING = """
def stick(*_):
    print("ready", flush=True)
    while True:
        time.sleep(0.1)
pathlib.Path.replace = stick
"""


@pytest.fixture
def loop(tmp_path):
    file = tmp_path / "loop.mlir"
    file.write_text(LOOP)
    return file


def start(patch, file):
    """`gaus-opt FILE -o FILE` under `patch`, once that says it is ready."""
    script = f"""
import collections, itertools, os, pathlib, signal, sys, time
from gaus_pass.tools import opt as cli
from gaus_pass.mlir.ir import source
signal.signal(signal.SIGINT, signal.default_int_handler)
{patch}
sys.exit(cli.main())
"""
    process = subprocess.Popen(
        [sys.executable, "-c", script, file, "-o", file],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout.readline() == b"ready\n"
    return process


def finish(process):
    """The status, and what was printed. The pipes close only once the child has ended too."""
    try:
        printed = b"".join(filter(None, process.communicate(timeout=STUCK_SECONDS)))
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return process.returncode, printed.decode()


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["process", "terminal"])
@pytest.mark.parametrize(
    "patch", [STUCK_IN_NATIVE_CODE, STUCK_WHILE_WRITING], ids=["native code", "writing"]
)
def test_ctrl_c_ends_the_run_and_leaves_the_files_as_they_were(loop, patch, send):
    process = start(patch, loop)
    send(process.pid, signal.SIGINT)
    assert finish(process) == (130, "")
    assert list(loop.parent.iterdir()) == [loop]
    assert loop.read_text() == LOOP


def test_a_killed_command_leaves_no_search_behind(loop):
    process = start(STUCK_IN_NATIVE_CODE, loop)
    process.kill()
    assert finish(process) == (-signal.SIGKILL, "")


def test_ctrl_c_in_a_long_search_gives_the_cursor_back(tmp_path):
    problem, file = layered_problem(0, 2000), tmp_path / "long.mlir"
    file.write_text("\n".join(InstanceWriter(problem, False).lines("long", [None] * len(problem))))
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [GAUS_OPT, file, "--gaus-schedule=objective=memory scheduler=gaus effort=1000 device=cpu"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    shown = b""
    while b"relaxing" not in shown:
        shown += os.read(screen, 1 << 16)
    os.killpg(process.pid, signal.SIGINT)
    assert finish(process) == (130, "")
    with pytest.raises(OSError):  # how a terminal ends
        while True:
            shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert shown.endswith(b"\x1b[?25h")


def test_a_crash_of_the_parser_is_an_error(tmp_path):
    file = tmp_path / "deep.mlir"
    file.write_text("module {" * 1_000_000)
    result = subprocess.run([GAUS_OPT, file, "-o", file], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("gaus-opt: error: CIRCT crashed")
    assert result.stderr.endswith("deep.mlir, which is malformed or nested too deeply\n")


def test_any_other_crash_is_not_blamed_on_the_input(loop):
    patch = "source.Source.parse = lambda *_: (print('ready', flush=True), os.abort())"
    status, printed = finish(start(patch, loop))
    assert status == 128 + signal.SIGABRT
    assert printed.endswith("error: the process ended unexpectedly (Aborted)\n")


def schedule_side_by_side(file, count, environment):
    # So small a problem would be interpreted, and leave nothing to cache.
    script = "from gaus_pass.support import jit; jit._INTERPRETED_STEPS = 0; "
    script += "from gaus_pass.tools.opt import main; raise SystemExit(main())"
    command = [sys.executable, "-P", "-c", script, file, "--gaus-schedule=scheduler=list"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    processes = [subprocess.Popen(command, env=environment, **pipes) for _ in range(count)]
    [(status, printed)] = set(map(finish, processes))
    assert status == 0 and printed.startswith("module") and "II<3>" in printed, printed


def test_several_processes_fill_a_cold_cache(loop, tmp_path):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    schedule_side_by_side(loop, 2, environment)
    written = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.nbc")}
    schedule_side_by_side(loop, 1, environment)
    assert written and written == {file: file.stat().st_mtime_ns for file in written}


def test_several_processes_need_no_folder_to_write_to(loop, tmp_path):
    # Permissions do not stop root, but a file in the place of each folder does.
    package = tmp_path / "gaus_pass"
    shutil.copytree(gaus_pass.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(loop))
    schedule_side_by_side(loop, 2, {**os.environ, **folders, "PYTHONPATH": str(tmp_path)})
    assert not list(tmp_path.rglob("*.nbc"))
