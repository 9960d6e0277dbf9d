"""Leaves no folder and no simulator behind when a signal ends the command."""

import ctypes
import mmap
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gaus_pass.support.guard import unwinding

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)
# The command runs in a child, which is killed with its parent. While the child has something to
# clean up, this holds its id, and the parent passes a signal on instead of ending.
_worker = ctypes.c_int.from_buffer(mmap.mmap(-1, 4))


def pass_on_endings() -> None:
    """To be called before the command forks."""
    for number in _ENDINGS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _end)


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Within this, a signal that ends the command raises an exception."""
    _worker.value = os.getpid()
    try:
        with unwinding():
            yield
    finally:
        _worker.value = 0


@contextmanager
def postponing() -> Iterator[None]:
    """Signals are handled after this. Python drops an exception that is raised during a fork."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGINT, *_ENDINGS) if is_main and callable(signal.getsignal(n))]
    heard: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: heard.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if heard:
            signal.raise_signal(heard[0])


def _end(number: int, _: object) -> None:
    if _worker.value == os.getpid():
        for each in _ENDINGS:  # One sent to the whole group comes twice.
            signal.signal(each, lambda *_: None)
        raise SystemExit(128 + number)
    if _worker.value:
        os.kill(_worker.value, number)
    else:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
