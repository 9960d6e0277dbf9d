"""Compiles a kernel with Numba, through its cache on disk. Importing this loads Numba."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

_Function = Callable[..., object]

# Without "reassoc": sums keep their order, so results do not depend on the vector width.
_SHARED: dict[str, Any] = {"error_model": "numpy", "fastmath": {"nnan", "nsz"}}
_may_compile = ContextVar("may_compile", default=True)


class NotCachedError(Exception):
    """The cache has no machine code for this source, these types and this CPU."""


class _CacheMiss(event.Listener):
    """Only Numba can tell whether its cache fits. Its documented event API reports each miss."""

    def on_start(self, _: event.Event) -> None:
        if not _may_compile.get():
            raise NotCachedError

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CacheMiss())


def compile_kernel(
    function: _Function,
    arguments: tuple[Any, ...],
    helpers: Iterable[_Function],
    *,
    only_if_cached: bool = False,
) -> _Function:
    """`function` for the types of `arguments`. It may call any of `helpers`."""
    for each in helpers:
        _register(each)
    signature = tuple(map(numba.typeof, arguments))
    token = _may_compile.set(not only_if_cached)
    try:
        return _compiled(_dispatcher(function, True), signature)
    except (RuntimeError, OSError):  # With no cache to write to, each process compiles for itself.
        return _compiled(_dispatcher(function, False), signature)
    finally:
        _may_compile.reset(token)


def _compiled(dispatcher: Any, signature: tuple[Any, ...]) -> _Function:
    try:
        dispatcher.compile(signature)
    except NotCachedError:
        raise
    except Exception:  # A damaged entry raises errors of any type.
        if signature not in dispatcher.signatures:  # Otherwise it is compiled, and only not saved.
            dispatcher.recompile()  # This empties its cache.
            dispatcher.compile(signature)
    return dispatcher


@cache
def _dispatcher(function: _Function, on_disk: bool) -> Any:
    return numba.njit(nogil=True, cache=on_disk, **_SHARED)(function)


@cache
def _register(function: _Function) -> None:
    """A helper allocates nothing, and so need not count the references to its arrays."""
    register_jitable(_nrt=False, forceinline=True, **_SHARED)(function)
