"""Compiles a kernel with Numba, through its cache on disk. Importing this loads Numba."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

_Function = Callable[..., object]

# Without "reassoc": sums keep their order, so results do not depend on the vector width.
_SHARED: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"nnan", "nsz"},
    "no_cfunc_wrapper": True,
}


class _ForgivingCache(FunctionCache):
    """A damaged entry is compiled anew, and one that cannot be saved is not kept."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba's own method first imports its whole compiler, which takes about 0.4 s.
            # Machine code needs only the runtime.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # Damaged pickles raise errors of any type.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)

    def has_entries(self) -> bool:
        with suppress(Exception):
            return bool(self._cache_file._load_index())
        return False


class Compilation:
    """`function` for the types of `arguments`. It may call any of `helpers`."""

    def __init__(
        self, function: _Function, arguments: tuple[Any, ...], helpers: Iterable[_Function]
    ) -> None:
        for each in helpers:
            _register(each)
        self._dispatcher, self._arguments = dispatcher(function), arguments

    def is_cached(self) -> bool:
        stored = self._dispatcher._cache
        return isinstance(stored, _ForgivingCache) and stored.has_entries()

    def run(self) -> Any:
        self._dispatcher.compile(tuple(map(self._dispatcher.typeof_pyval, self._arguments)))
        return self._dispatcher

    def run_into(self, future: Future[Any]) -> None:
        try:
            future.set_result(self.run())
        except Exception as error:
            future.set_exception(error)


@cache
def dispatcher(function: _Function) -> Any:
    compiled = numba.njit(nogil=True, **_SHARED)(function)
    # With no folder to write to, Numba refuses to cache. Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _ForgivingCache(function)
    return compiled


@cache
def _register(function: _Function) -> None:
    register_jitable(_nrt=False, forceinline=True, **_SHARED)(function)
