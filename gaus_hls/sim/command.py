"""`gaus-sim`: builds a kernel, simulates it, and compares it with a sequential run."""

import argparse
import io
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaus_hls.passes.flow import flow_options
from gaus_hls.sim.data import read_array
from gaus_hls.sim.originals import original_of
from gaus_hls.sim.session import Plan, SimVerdict, simulate
from gaus_hls.sim.signals import pass_on_endings
from gaus_hls.sim.simulators import PROGRAMS
from gaus_pass.mlir import Diagnostic
from gaus_pass.model.errors import OptionError
from gaus_pass.options import Rewriting
from gaus_pass.tools.command import (
    Parser,
    add_input_arguments,
    check_apart,
    read_input,
    run_command,
    write_output,
)
from gaus_pass.tools.driver import Driver, Output

_MOST_RUNS = 1000


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command. Its exit status is 0 only if the hardware was seen to be right."""
    if arguments is None:
        pass_on_endings()
    return run_command("gaus-sim", lambda words: _run(_parser().parse_args(words)), arguments)


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        "gaus-sim", description="Simulates a kernel's hardware beside a sequential run."
    )
    add = parser.add_argument
    add_input_arguments(parser)
    add("--options", default="", help="Options of --gaus-compile.")
    add("--no-prepare", action="store_true", help="Schedule the loops as they are written.")
    add(
        "--arg",
        action="append",
        default=[],
        metavar="N=DATA",
        help="For argument N, from 0: a .npy file, or a number. Default: random.",
    )
    add("--seed", type=int, default=0, help="Of the random data and the stalls.")
    add("--runs", type=int, default=2, help="Runs without a reset between. Default: 2.")
    add(
        "--stalls",
        type=int,
        default=0,
        metavar="PERCENT",
        help="How often streams and AXI channels stall.",
    )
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
    add("--save", type=Path, metavar="FOLDER", help="Write the last run's outputs here, as .npy.")
    add(
        "--tolerance",
        type=float,
        help="The relative error allowed in regrouped or approximate floats.",
    )
    add("--waveform", action="store_true", help="Also write waveform.vcd to that folder.")
    add("--allow-unregistered-dialect", action="store_true", help="Accept unknown dialects.")
    return parser


def _run(flags: argparse.Namespace) -> int:
    plan, source = _plan(flags), read_input(flags)
    plan = replace(plan, original=original_of(source))
    driver = Driver([], Output(), allow_unregistered=flags.allow_unregistered_dialect)
    driver.reports.prepare(plan.options)
    check_apart("report", driver.reports.paths, [flags.input])
    for folder in filter(None, (flags.keep, flags.save)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OptionError(f"cannot make the folder '{folder}': {error.strerror}") from None

    def work(parse: Callable[[], Any], heard: list[Diagnostic]) -> tuple[SimVerdict, str | None]:
        verdict = simulate(parse, plan, flags.keep, heard, driver.reports, driver.progress)
        idle = (place for place, state in verdict.data.loops() if state < 2)
        heard += [Diagnostic("warning", "this loop never ran on this data", each) for each in idle]
        heard += [
            Diagnostic("remark", f"this stalled for {cycles:,} cycles, because of {cause}", place)
            for place, cause, cycles in verdict.stalls
        ]
        return verdict, verdict.data.emptiness(is_random=not plan.data)

    source = driver.lowered(source)
    found, diagnostics = driver.within(source, work)
    sys.stderr.write("".join(map(source.render, diagnostics)) + driver.reports.take_summary())
    if found is None:
        return 1
    verdict, emptiness = found
    files = {**driver.reports.rendered(), **(_saved(verdict, flags.save) if flags.save else {})}
    write_output("-", _told(verdict, not emptiness).encode(errors="replace"), files)
    if emptiness:
        print(f"gaus-sim: warning: {emptiness}", file=sys.stderr)
    advice = "; give other data with --arg" * bool(verdict.data.parameters)
    fault = verdict.fault or (emptiness and f"the run showed nothing{advice}")
    if fault:
        print(f"gaus-sim: error: {fault}", file=sys.stderr)
    return int(bool(fault))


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
    if not 0 <= (flags.tolerance or 0) < math.inf:
        raise OptionError("--tolerance must be a number of at least 0")
    if flags.waveform and flags.keep is None:
        raise OptionError("--waveform needs --keep, which says where it goes")
    if missing := [path for path in flags.verilog if not path.is_file()]:
        raise OptionError(f"there is no file '{missing[0]}'")
    options, rewriting = flow_options(flags.options)
    if flags.no_prepare and rewriting != Rewriting():
        name = next(n for n, value in asdict(rewriting).items() if value != getattr(Rewriting(), n))
        raise OptionError(f"the option '{name}' needs gaus-prepare, so leave out --no-prepare")
    data = dict(map(_argument, flags.arg))
    if len(data) < len(flags.arg):
        raise OptionError("--arg names one argument twice")
    return Plan(
        options=options,
        rewriting=None if flags.no_prepare else rewriting,
        top=flags.top,
        data=data,
        seed=flags.seed,
        runs=flags.runs,
        stalls=flags.stalls,
        most_cycles=flags.max_cycles,
        simulator=flags.simulator,
        sources=flags.verilog,
        has_waveform=flags.waveform,
        tolerance=flags.tolerance,
    )


def _argument(text: str) -> tuple[int, NDArray[Any]]:
    name, _, data = text.partition("=")
    if not ((position := name.removeprefix("arg")).isdecimal() and data):
        raise OptionError(f"--arg takes N=FILE.npy or N=NUMBER, not '{text}'")
    for kind in (int, float):
        with suppress(ValueError):
            return int(position), np.array(kind(data))
    return int(position), read_array(data)


def _saved(verdict: SimVerdict, folder: Path) -> dict[str, bytes]:
    """An integer of over 64 bits is saved along one more axis, in 64-bit parts from the lowest."""
    files, data = {}, verdict.data
    given = {each.name: words for each, words in zip(data.parameters, data.calls[-1], strict=True)}
    for parameter in (*data.parameters, *data.results) if verdict.outputs else ():
        for name in parameter.parts:
            words = np.asarray((given | verdict.outputs[-1])[name])
            if words.dtype == object:
                parts = parameter.element.pack(words).view(np.uint64)
                words = parts.reshape(*words.shape, parts.shape[1])
            np.save(file := io.BytesIO(), words)
            stem = name if parameter.result is None else f"result{parameter.result}"
            files[str(folder / f"{stem}.npy")] = file.getvalue()
    return files


def _told(verdict: SimVerdict, shows_something: bool) -> str:
    cycles = f"{max(verdict.cycles):,}" if verdict.cycles else "no end of"
    promised = "not known" if verdict.promised is None else f"{verdict.promised:,}"
    text = f"@{verdict.top} takes {cycles} cycles in {verdict.simulator.title()}"
    if len(set(verdict.cycles)) > 1:
        text += f", and {min(verdict.cycles):,} in its shortest run"
    lines = [f"{text}; gaus.cycles is {promised}."]
    if verdict.interval is not None:
        lines.append(f"It accepts a call every {verdict.interval:,} cycles.")
    if verdict.error is not None:
        lines.append(
            "Floats may be regrouped or approximated: the largest error is "
            f"{verdict.error:.2g}, and the tolerance {verdict.tolerance:g}."
        )
    if verdict.fault is None and shows_something:
        count = sum(words.size for outputs in verdict.outputs for words in outputs.values())
        lines.append(f"All {count:,} words match the sequential run.")
    return "\n".join(lines) + "\n"
