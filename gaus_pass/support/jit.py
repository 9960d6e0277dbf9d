"""How hot loops are compiled.

Numba's cache watches only a kernel's own file, so a kernel's helpers and tuples live beside it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., object])

# Without "reassoc": sums keep their order, so results do not depend on the vector width.
_SHARED = {"error_model": "numpy", "fastmath": {"nnan", "nsz"}, "no_cfunc_wrapper": True}


class _ForgivingCache(FunctionCache):
    """A damaged entry is compiled anew, and one that cannot be saved is not kept."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Damaged pickles raise errors of any type.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: _Function) -> _Function:
    """Called from Python, and free to run on several threads at once."""
    compiled = numba.njit(nogil=True, **_SHARED)(function)  # type: ignore[call-overload]
    # With no folder to write to, Numba refuses to cache. Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _ForgivingCache(function)
    return compiled


def helper(function: _Function) -> _Function:
    """Called from kernels only. It allocates nothing, which spares it all reference counting."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True, **_SHARED}
    return numba.njit(**options)(function)  # type: ignore[call-overload]


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Calls `notify` whenever a kernel is not in the cache."""

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            notify()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
