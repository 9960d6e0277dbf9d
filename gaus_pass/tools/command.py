"""What `gaus-opt` and `gaus-sweep` share: a guarded process, and errors without a traceback."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NoReturn

from gaus_pass.mlir.ir.frontends import InputOptions
from gaus_pass.mlir.ir.source import Source
from gaus_pass.model.errors import GausError, OptionError
from gaus_pass.support.files import replacing
from gaus_pass.support.guard import INTERRUPTED, run_guarded

# With Python's default of 700, a search spends a fifth of its time looking for garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionError(message)


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default="-", metavar="FILE", help="MLIR, .c or .pt2. Default: stdin.")
    add("--top", metavar="NAME", help="The function. Default: the one that no other calls.")
    add("-I", action="append", default=[], metavar="FOLDER", help="Where C's headers are.")
    add("-D", action="append", default=[], metavar="NAME=VALUE", help="Define a macro of C.")


def read_input(flags: argparse.Namespace) -> Source:
    return Source.of_input(flags.input, InputOptions(flags.top, tuple(flags.I), tuple(flags.D)))


def run_command(
    program: str, run: Callable[[Sequence[str]], int], arguments: Sequence[str] | None
) -> int:
    """The exit status of `run`. Without `arguments` it takes the process's, and runs in a child."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (it lasts as long as the process)
    if arguments is None:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        return run_guarded(program, partial(run_command, program, run, sys.argv[1:]))
    try:
        return run(arguments)
    except GausError as error:
        message = str(error)
    except BrokenPipeError:
        # The reader has left, and so needs no message.
        return 1
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "out of memory"
    except KeyboardInterrupt:
        return INTERRUPTED
    print(f"{program}: error: {message}", file=sys.stderr)
    return 1


def check_apart(what: str, paths: Collection[str], others: Collection[str]) -> None:
    """Refuses to write one of `paths` over one of `others`."""
    for path in paths:
        if os.path.realpath(path) in map(os.path.realpath, others):
            raise OptionError(f"the {what} would replace '{path}', which is the input or output")


def write_output(path: str, data: bytes, others: Mapping[str, bytes] | None = None) -> None:
    """Replaces a file, or for '-' writes to standard output. If that fails, `others` stay too."""
    with replacing({**(others or {}), **({} if path == "-" else {path: data})}):
        if path == "-":
            _write_standard_output(data)


def _write_standard_output(data: bytes) -> None:
    if sys.stdout is None:
        raise GausError("cannot write to standard output: it is closed")
    try:
        rest = memoryview(data)
        while rest:  # Under PYTHONUNBUFFERED, a write may take only a part.
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python would try again, and complain, when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise GausError(f"cannot write to standard output: {error.strerror}") from error
