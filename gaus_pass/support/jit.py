"""How hot loops are run: compiled by Numba, or interpreted while that is quicker.

Loading Numba and a cached kernel takes about a second, and compiling one takes several. Numba's
cache watches only a kernel's own file, so a kernel's helpers and tuples live beside it.
"""

import math
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., object])

# For how many steps, of about a microsecond each, a process interprets before it loads Numba.
_INTERPRETED_STEPS = 750_000  # These take about as long as loading Numba does.
_STEPS_UNDER_A_LIMIT = 3_000_000  # before it waits for the compiler in spite of a time limit


class StillCompiling(Exception):
    """The time limit passed before a kernel was ready. It goes on compiling in the background."""


class _Caller(NamedTuple):
    seconds_left: Callable[[], float] = lambda: math.inf
    notify: Callable[[], None] = lambda: None


_caller = ContextVar[_Caller]("caller")
_compiling: dict[Hashable, Future[Any]] = {}
_helpers: list[Callable[..., object]] = []


class JitKernel:
    """`steps` estimates the work of a call. Only a kernel that has it is ever interpreted."""

    steps_taken: ClassVar[float] = 0

    def __init__(
        self,
        function: Callable[..., object],
        steps: Callable[..., int] | None,
        is_needed: bool = False,
    ) -> None:
        self.interpreted, self._steps, self._is_needed = function, steps, is_needed
        self._compiled: Callable[..., object] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            steps = self._steps(*arguments) if self._steps else math.inf
            if JitKernel.steps_taken + steps > _INTERPRETED_STEPS:
                self._compiled = self._load(arguments, steps)
            if self._compiled is None:
                JitKernel.steps_taken += steps
                return self.interpreted(*arguments)
        return self._compiled(*arguments)

    def _load(self, arguments: tuple[Any, ...], steps: float) -> Callable[..., object] | None:
        """None if it is not in the cache, and should be interpreted for want of time."""
        from gaus_pass.support.compiling import NotCachedError, compile_kernel

        caller = _caller.get(_Caller())
        compiled = partial(compile_kernel, self.interpreted, arguments, _helpers)
        # Numba has one lock, so even a cached kernel would wait for one that is compiling.
        if all(future.done() for future in list(_compiling.values())):
            with suppress(NotCachedError):
                return compiled(only_if_cached=True)
        is_limited = caller.seconds_left() < math.inf
        if is_limited and JitKernel.steps_taken + steps <= _STEPS_UNDER_A_LIMIT:
            return None
        if self._is_needed:
            caller.notify()
            return compiled()
        return compile_in_time(self, compiled)


def compile_in_time(key: Hashable, work: Callable[[], _Result]) -> _Result:
    """Under a time limit, `work` runs once in the background, and may end in `StillCompiling`."""
    caller = _caller.get(_Caller())
    caller.notify()
    if caller.seconds_left() == math.inf and key not in _compiling:
        return work()
    if (future := _compiling.setdefault(key, new := Future[Any]())) is new:
        threading.Thread(target=_run_into, args=(future, work), daemon=True).start()
    if wait([future], min(caller.seconds_left(), threading.TIMEOUT_MAX)).not_done:
        raise StillCompiling
    return cast(_Result, future.result())


def _run_into(future: Future[Any], work: Callable[[], object]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


if hasattr(os, "register_at_fork"):  # A child has none of the threads that compile.
    os.register_at_fork(after_in_child=_compiling.clear)


def kernel(function: _Function) -> _Function:
    """Called from Python, and free to run on several threads at once."""
    return cast(_Function, JitKernel(function, None))


def exact_kernel(
    steps: Callable[..., int], is_needed: bool = True
) -> Callable[[_Function], _Function]:
    """A kernel that gives the same result interpreted. `steps` receives its arguments.

    If it `is_needed` for any schedule at all, it waits for the compiler in spite of a time limit.
    """

    def decorate(function: _Function) -> _Function:
        return cast(_Function, JitKernel(function, steps, is_needed))

    return decorate


def helper(function: _Function) -> _Function:
    """Called from kernels only, and inlined there."""
    _helpers.append(function)
    return function


@contextmanager
def compiling_within(
    seconds_left: Callable[[], float], notify: Callable[[], None]
) -> Iterator[None]:
    """Kernels wait for the compiler only as long as there is time, and call `notify` if they do."""
    around = _caller.get(_Caller())

    def notify_all() -> None:
        around.notify()
        notify()

    token = _caller.set(_Caller(seconds_left, notify_all))
    try:
        yield
    finally:
        _caller.reset(token)
