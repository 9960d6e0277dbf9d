"""Runs the command in a child process, because native code neither takes Ctrl-C nor fails softly.

CIRCT's parser, verifier and passes crash on some malformed IR. The parent then names the step.
"""

import ctypes
import mmap
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = 130
_PR_SET_PDEATHSIG = 1
_ERASE_PROGRESS_BAR = "\r\x1b[2K\x1b[?25h"

# In the child only: memory shared with the parent, which holds what a crash would mean just now.
_excuse: mmap.mmap | None = None


def run_guarded(program: str, command: Callable[[], int]) -> int:
    """The exit status of `command`. Both processes return, and should exit with it."""
    if sys.platform != "linux":
        return command()
    excuse, parent = mmap.mmap(-1, 2**16), os.getpid()
    takes_interrupts = signal.getsignal(signal.SIGINT) != signal.SIG_IGN
    if takes_interrupts:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if child := os.fork():
        if takes_interrupts:
            signal.signal(signal.SIGINT, lambda *_: _pass_on_interrupt(child))
        return _await(program, child, excuse)
    die_with_parent()
    if os.getppid() != parent:
        return INTERRUPTED
    global _excuse
    _excuse = excuse
    return command()


def is_guarded() -> bool:
    """Whether this is the child of `run_guarded`, in which no caller's threads or state exist."""
    return _excuse is not None


def die_with_parent() -> None:
    """On Linux, makes sure that this process does not outlive the one that started it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def in_circt(step: str) -> Iterator[None]:
    """Marks native code whose crash is an error in the input: 'CIRCT crashed `step`'."""
    if _excuse is None:
        yield
        return
    # LLVM's handlers would print hundreds of stack frames.
    for crash in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE):
        signal.signal(crash, signal.SIG_DFL)
    text = os.fsencode(step)[: len(_excuse) - 1] + b"\0"
    _excuse[: len(text)] = text
    try:
        yield
    finally:
        _excuse[0] = 0


@contextmanager
def unwinding() -> Iterator[None]:
    """Within this, Ctrl-C raises `KeyboardInterrupt` as usual, so that files get cleaned up."""
    if _excuse is None or signal.getsignal(signal.SIGINT) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGINT, _raise_once)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _raise_once(*_: object) -> NoReturn:
    # The child hears each Ctrl-C twice: from the terminal, and from its parent.
    signal.signal(signal.SIGINT, lambda *_: None)
    raise KeyboardInterrupt


def _pass_on_interrupt(child: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGINT)


def _await(program: str, child: int, excuse: mmap.mmap) -> int:
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status >= 0:
        return status
    if sys.stderr.isatty():
        sys.stderr.write(_ERASE_PROGRESS_BAR)
    if status == -signal.SIGINT:
        return INTERRUPTED
    cause, step = signal.strsignal(-status), os.fsdecode(excuse[: excuse.find(b"\0")])
    if status == -signal.SIGKILL:
        message = "the process was killed, most likely for lack of memory"
    elif step:
        print(f"{program}: error: CIRCT crashed ({cause}) {step}", file=sys.stderr)
        return 1
    else:
        message = f"the process ended unexpectedly ({cause})"
    print(f"{program}: error: {message}", file=sys.stderr)
    return 128 - status
