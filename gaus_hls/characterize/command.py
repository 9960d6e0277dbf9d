"""`gaus-characterize`: measures the operators on a device, and writes an operator library."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from gaus_hls.characterize.library import characterize
from gaus_hls.characterize.measuring import Measurer
from gaus_pass.characterize import Device
from gaus_pass.model.errors import OptionError
from gaus_pass.support.files import check_writable
from gaus_pass.support.threads import core_count
from gaus_pass.tools.command import Parser, run_command, write_output
from gaus_pass.tools.progress import TerminalProgress

DEVICES = {"ecp5": "gaus_pass.characterize.ecp5:Ecp5"}
_LIMITS = {"jobs": (1, 1024), "margin": (0, 200), "max_bits": (8, 64)}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    return run_command(
        "gaus-characterize", lambda words: _run(_parser().parse_args(words)), arguments
    )


def _parser() -> argparse.ArgumentParser:
    parser = Parser("gaus-characterize", description="Writes the operator library of a device.")
    add = parser.add_argument
    add("-o", required=True, metavar="FILE", help="The library. Replaced only on success.")
    add("--device", default="ecp5", help="ecp5, or your own as MODULE:CLASS. Default: ecp5.")
    add(
        "--store",
        type=Path,
        metavar="FOLDER",
        help="Keeps each result, to resume from. Default: FILE.store.",
    )
    add(
        "--margin",
        type=int,
        default=0,
        metavar="PERCENT",
        help="Added to each delay. Default: 0.",
    )
    add("--max-bits", type=int, default=64, metavar="N", help="Measure nothing wider. Default: 64.")
    add("-j", "--jobs", type=int, default=core_count(), help="Runs at once. Default: one a core.")
    return parser


def _run(flags: argparse.Namespace) -> int:
    for name, (least, most) in _LIMITS.items():
        if not least <= getattr(flags, name) <= most:
            raise OptionError(f"--{name.replace('_', '-')} must be from {least} to {most:,}")
    check_writable(flags.o)
    device, store = _device(flags.device), flags.store or Path(f"{flags.o}.store")
    try:
        store.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OptionError(f"cannot make the folder '{store}': {error.strerror}") from None
    with (progress := TerminalProgress()):
        measurer = Measurer(device, store, flags.jobs, progress.callback)
        text = characterize(measurer, flags.margin / 100, flags.max_bits)
    write_output(flags.o, text.encode())
    return 0


def _device(name: str) -> Device:
    try:
        make = resolve_name(DEVICES.get(name, name))
    except (AttributeError, ImportError, ValueError) as error:
        raise OptionError(
            f"--device must be ecp5 or MODULE:CLASS, but '{name}' is neither: {error}"
        ) from None
    if not (callable(make) and isinstance(device := make(), Device)):
        raise OptionError(f"'{name}' does not follow gaus_pass.characterize.Device")
    return device
