"""Runs a bench in Icarus Verilog or in Verilator."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from gaus_hls.sim.bench import BENCH
from gaus_hls.sim.signals import postponing
from gaus_pass.model.errors import GausError
from gaus_pass.support.guard import die_with_parent
from gaus_pass.support.threads import core_count

PROGRAMS = {"icarus": "iverilog", "verilator": "verilator"}
# Verilator takes seconds to compile, and Icarus takes as long for about this many cycles.
_LONG_RUN = 40_000
# A larger design slows Icarus more than that compilation.
_LARGE_DESIGN, _MOST_SLOWDOWN = 1_500, 5  # lines, and a factor
_SHOWN_LINES = 15
_VERILATOR_FOR_COCOTB = 5.036


def choose(asked: str | None, cycles: int = 0, lines: int = 0) -> str:
    """The simulator that was asked for, or else the one at hand that suits a run of that length."""
    slowdown = min(max(lines / _LARGE_DESIGN, 1), _MOST_SLOWDOWN)
    order = [asked] if asked else sorted(PROGRAMS, reverse=cycles * slowdown > _LONG_RUN)
    if found := [name for name in order if shutil.which(PROGRAMS[name])]:
        return found[0]
    programs = [PROGRAMS[name] for name in order]
    raise GausError(
        f"no simulator is installed: {' or '.join(map(repr, programs))} must be on the PATH; "
        f"get it with 'apt install {programs[0]}' or 'conda install -c conda-forge {programs[0]}'"
    )


def check_for_cocotb(simulator: str) -> None:
    if simulator == "verilator":
        release = subprocess.check_output(["verilator", "--version"], text=True).split()[1]
        if float(release) < _VERILATOR_FOR_COCOTB:
            message = f"simulating AXI needs Verilator {_VERILATOR_FOR_COCOTB}, not {release}"
            raise GausError(f"{message}; use Icarus, or 'conda install -c conda-forge verilator'")


def simulate(
    simulator: str,
    folder: Path,
    sources: Sequence[Path],
    has_waveform: bool,
    hear: Callable[[str], None],
) -> None:
    """`hear` gets each line that the bench prints."""
    files = [str(each.resolve()) for each in sources]
    if simulator == "icarus":
        build = ["iverilog", "-g2012", "-s", BENCH, "-o", "bench.vvp", *files]
        run = ["vvp", "-n", "bench.vvp"]
    else:
        build = ["verilator", "--binary", "--top-module", BENCH, "-Wno-fatal", "-Wno-lint"]
        build += ["--x-assign", "unique", "-j", str(core_count()), "--Mdir", "verilated"]
        build += [*["--trace"] * has_waveform, *files]
        run = [str(folder.resolve() / "verilated" / f"V{BENCH}"), "+verilator+rand+reset+2"]
    for command in (build, run):
        lines = []
        with ExitStack() as stack:
            with postponing():
                process = stack.enter_context(started(command, folder))
            for line in process.stdout or ():
                lines.append(line)
                hear(line.rstrip())
        if process.returncode:
            raise failure(Path(command[0]).name, lines)


def failure(program: str, lines: Sequence[str]) -> GausError:
    shown = [each for each in lines if "rror" in each][:_SHOWN_LINES] or lines[-_SHOWN_LINES:]
    return GausError(f"{program} failed:\n{''.join(shown).rstrip()}")


@contextmanager
def started(
    command: Sequence[str], folder: Path, output: int | IO[str] = subprocess.PIPE
) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command,
        cwd=folder,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | {"TMPDIR": str(folder.resolve())},
        stdin=subprocess.DEVNULL,
        process_group=0,
        preexec_fn=die_with_parent,
    ) as process:
        try:
            yield process
        except BaseException:
            with suppress(ProcessLookupError):  # The compilers have children of their own.
                os.killpg(process.pid, signal.SIGKILL)
            raise
