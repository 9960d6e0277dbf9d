"""`gaus-sweep`: schedules one input under many options, and prints the Pareto front."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import fields, replace
from decimal import Decimal
from multiprocessing import get_context
from pathlib import Path

from gaus_pass.design.sweep import MAX_POINTS, Sweep
from gaus_pass.mlir.passes.pass_options import parse_values
from gaus_pass.mlir.sweeping import sweep_source
from gaus_pass.model.errors import GausError, OptionError
from gaus_pass.options import Options, Rewriting, UnrolledOptions, option_text
from gaus_pass.report.front import front_table, sweep_csv, sweep_plot
from gaus_pass.support.files import check_writable, write_file
from gaus_pass.support.guard import die_with_parent
from gaus_pass.support.threads import core_count
from gaus_pass.tools.command import (
    Parser,
    add_input_arguments,
    check_apart,
    read_input,
    run_command,
    write_output,
)

_NUMBER = r"\s*([0-9]{1,18}(?:\.[0-9]{1,18})?)\s*"
_RANGE = re.compile(rf"{_NUMBER}(?:\.\.{_NUMBER}(?::{_NUMBER})?)?")
_MOST_JOBS = 1_024


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    return run_command("gaus-sweep", lambda words: _run(_parser().parse_args(words)), arguments)


def _run(flags: argparse.Namespace) -> int:
    values, axes = parse_values(flags.options, [UnrolledOptions]), dict(map(_axis, flags.vary))
    is_rewritten = any(each.name in values for each in fields(Rewriting))
    options = (UnrolledOptions if is_rewritten else Options)(**values)
    if len(axes) < len(flags.vary):
        raise OptionError("--vary names one thing twice")
    if values.get("budget") or any(name.startswith("budget.") for name in axes):
        for name in ("flatten", "exclusive", "dynamic"):
            if values.get(name) is False:
                raise OptionError(f"a sweep with a budget always sets {name}=true")
        options = replace(options, objective=values.get("objective", "area"))
    _check_outputs(flags)
    source = read_input(flags)
    with _executor(flags.jobs, flags.dask) as executor:
        result = sweep_source(source, axes, options, executor, flags.allow_unregistered_dialect)
    for point in result.points:
        if point.error is not None:
            failed = f"{option_text(point.options)} failed: {point.error}"
            print(f"gaus-sweep: warning: {failed}", file=sys.stderr)
    if not result.front:
        raise GausError("no point of the sweep has a schedule")
    _write(flags, result)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = Parser("gaus-sweep", description="Prints the Pareto front of gaus-schedule's options.")
    add = parser.add_argument
    add_input_arguments(parser)
    add(
        "--vary",
        action="append",
        required=True,
        metavar="NAME=VALUES",
        help="ii, max-latency, cycle-time, unroll, units.NAME, pool.NAME or budget.NAME, "
        "with values such as 1,2,4 or 1..8 or 1.5..3:0.5. Several make a grid.",
    )
    add("--options", default="", help="Options of --gaus-compile for every point.")
    add("--csv", metavar="FILE", help="Write all points here, the beaten and the failed too.")
    add("--plot", metavar="FILE", help="Draw them in this .svg or .png file.")
    add("-j", "--jobs", type=int, default=core_count(), help="Processes. Default: one a core.")
    add("--dask", metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler.")
    add("--allow-unregistered-dialect", action="store_true", help="Accept unknown dialects.")
    return parser


def _axis(text: str) -> tuple[str, list[float]]:
    name, _, listed = text.partition("=")
    values: list[float] = []
    for part in listed.split(","):
        if not (match := _RANGE.fullmatch(part)):
            raise OptionError(f"--vary takes NAME=VALUES, as in ii=1,2,4 or ii=1..8, not '{text}'")
        first, last, step = map(Decimal, (match[1], match[2] or match[1], match[3] or "1"))
        if last < first or step == 0:
            raise OptionError(f"the range '{part}' must rise, in steps above 0")
        count = min(int((last - first) / step), MAX_POINTS) + 1
        numbers = (first + index * step for index in range(count))
        values += (int(number) if number == int(number) else float(number) for number in numbers)
    return name if "." in name else name.replace("-", "_"), values


def _check_outputs(flags: argparse.Namespace) -> None:
    if flags.plot is not None and Path(flags.plot).suffix.lower() not in (".svg", ".png"):
        raise OptionError(f"--plot must end in .svg or .png, not '{flags.plot}'")
    others = [flags.input]
    for what, path in (("CSV", flags.csv), ("plot", flags.plot)):
        if path not in (None, "-"):
            check_writable(path)
            check_apart(what, [path], others)
            others.append(path)


@contextmanager
def _executor(jobs: int, dask: str | None) -> Iterator[Executor | None]:
    if not 1 <= jobs <= _MOST_JOBS:
        raise OptionError(f"--jobs must be from 1 to {_MOST_JOBS:,}, not {jobs}")
    if dask is not None:
        try:
            from distributed import Client
        except ImportError:
            raise GausError("--dask needs Dask: pip install 'gaus-pass[dask]'") from None
        try:
            client = Client(dask)
        except ValueError as error:
            raise OptionError(f"--dask: {error}") from None
        with client:
            yield client.get_executor()
    elif jobs == 1:
        yield None
    else:
        with ProcessPoolExecutor(jobs, get_context("spawn"), die_with_parent) as pool:
            yield pool


def _write(flags: argparse.Namespace, result: Sweep) -> None:
    if flags.plot is not None:
        write_file(flags.plot, sweep_plot(result, Path(flags.plot).suffix[1:].lower()))
    if flags.csv is not None:
        write_output(flags.csv, sweep_csv(result).encode(errors="replace"))
    if flags.csv != "-":
        write_output("-", front_table(result).encode(errors="replace"))
