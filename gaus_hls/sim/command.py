"""`gaus-sim`: builds a kernel, simulates it, and compares it with a sequential run."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaus_hls.sim.data import read_array
from gaus_hls.sim.session import Plan, Verdict, simulate
from gaus_hls.sim.simulators import PROGRAMS
from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.passes.flow import flow_options
from gaus_pass.model.errors import OptionError
from gaus_pass.tools.command import Parser, check_apart, run_command, write_output
from gaus_pass.tools.driver import Driver, Output

_MOST_RUNS = 1000


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command. Its exit status is 0 only if the hardware is right and on time."""
    return run_command("gaus-sim", lambda words: _run(_parser().parse_args(words)), arguments)


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        "gaus-sim", description="Simulates a kernel's hardware beside a sequential run."
    )
    add = parser.add_argument
    add("input", nargs="?", default="-", metavar="FILE", help="MLIR. Default: stdin.")
    add("--options", default="", help="Options of --gaus-compile.")
    add("--no-prepare", action="store_true", help="Schedule the loops as they are written.")
    add("--top", metavar="NAME", help="The function. Default: the one that no other calls.")
    add(
        "--arg",
        action="append",
        default=[],
        metavar="N=DATA",
        help="For argument N, from 0: a .npy file, or a number. Default: random.",
    )
    add("--seed", type=int, default=0, help="Of the random data and the stalls.")
    add("--runs", type=int, default=2, help="Runs without a reset between. Default: 2.")
    add("--stalls", type=int, default=0, metavar="PERCENT", help="How often streams stall.")
    add(
        "--max-cycles",
        type=int,
        default=Plan.most_cycles,
        metavar="N",
        help="Of a run whose length is unknown.",
    )
    add("--simulator", choices=PROGRAMS, help="Default: Verilator for long runs, else Icarus.")
    add(
        "--verilog",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="External modules.",
    )
    add("--keep", type=Path, metavar="FOLDER", help="Leave the Verilog, bench and data here.")
    add("--waveform", action="store_true", help="Also write waveform.vcd to that folder.")
    add("--allow-unregistered-dialect", action="store_true", help="Accept unknown dialects.")
    return parser


def _run(flags: argparse.Namespace) -> int:
    plan, source = _plan(flags), Source.read(flags.input)
    driver = Driver([], Output(), allow_unregistered=flags.allow_unregistered_dialect)
    driver.reports.prepare(plan.options)
    check_apart("report", driver.reports.files, [flags.input])
    with _folder(flags.keep) as folder:
        verdict, diagnostics = driver.within(
            source,
            lambda parse, heard: simulate(
                parse, plan, folder, heard, driver.reports, driver.progress
            ),
        )
    sys.stderr.write("".join(map(source.render, diagnostics)) + driver.reports.take_summary())
    if verdict is None:
        return 1
    write_output("-", _told(verdict).encode(errors="replace"), driver.reports.rendered())
    if verdict.fault:
        print(f"gaus-sim: error: {verdict.fault}", file=sys.stderr)
    return int(verdict.fault is not None)


def _plan(flags: argparse.Namespace) -> Plan:
    limits = {
        "seed": (0, 2**63 - 1),
        "runs": (1, _MOST_RUNS),
        "stalls": (0, 99),
        "max_cycles": (1, 2**60),
    }
    for name, (least, most) in limits.items():
        if not least <= getattr(flags, name) <= most:
            raise OptionError(f"--{name.replace('_', '-')} must be from {least} to {most:,}")
    if flags.waveform and flags.keep is None:
        raise OptionError("--waveform needs --keep, which says where it goes")
    if missing := [path for path in flags.verilog if not path.is_file()]:
        raise OptionError(f"there is no file '{missing[0]}'")
    options, unroll = flow_options(flags.options)
    if flags.no_prepare and unroll != 1:
        raise OptionError("the option 'unroll' needs gaus-prepare, so leave out --no-prepare")
    data = dict(map(_argument, flags.arg))
    if len(data) < len(flags.arg):
        raise OptionError("--arg names one argument twice")
    return Plan(
        options=options,
        unroll=None if flags.no_prepare else unroll,
        top=flags.top,
        data=data,
        seed=flags.seed,
        runs=flags.runs,
        stalls=flags.stalls,
        most_cycles=flags.max_cycles,
        simulator=flags.simulator,
        sources=flags.verilog,
        has_waveform=flags.waveform,
    )


def _argument(text: str) -> tuple[int, NDArray[Any]]:
    name, _, data = text.partition("=")
    if not ((position := name.removeprefix("arg")).isdecimal() and data):
        raise OptionError(f"--arg takes N=FILE.npy or N=NUMBER, not '{text}'")
    for kind in (int, float):
        with suppress(ValueError):
            return int(position), np.array(kind(data))
    return int(position), read_array(data)


@contextmanager
def _folder(kept: Path | None) -> Iterator[Path]:
    if kept is None:
        with TemporaryDirectory(prefix="gaus-sim-") as name:
            yield Path(name)
        return
    try:
        kept.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OptionError(f"cannot make the folder '{kept}': {error.strerror}") from None
    yield kept


def _told(verdict: Verdict) -> str:
    runs = verdict.expected.runs
    words = sum(len(run.results) + sum(map(len, run.after)) for run in runs)
    cycles = " and ".join(f"{each:,}" for each in dict.fromkeys(verdict.cycles)) or "no end of"
    promised = "not known" if verdict.promised is None else f"{verdict.promised:,}"
    text = f"@{verdict.top} takes {cycles} cycles in {verdict.simulator.title()}; "
    text += f"gaus.cycles is {promised}.\n"
    return text + f"All {words:,} words match the sequential run.\n" * (verdict.fault is None)
