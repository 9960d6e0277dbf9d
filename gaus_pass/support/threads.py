"""Runs kernels side by side. Results never depend on the number of threads."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

Map = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]

# Below this size, handing work to a thread costs more than doing it.
_LEAST_VARIABLES = 150


def core_count() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def thread_map(variables: int) -> Iterator[Map]:
    """A `map` that is eager, and parallel if the problem is large enough to gain by it."""
    if variables < _LEAST_VARIABLES:
        yield lambda function, items: list(map(function, items))
        return
    with ThreadPoolExecutor(core_count()) as pool:

        def each(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
            futures = [pool.submit(copy_context().run, function, item) for item in items]
            return [future.result() for future in futures]

        yield each
