"""What a dialect provides in order to be scheduled, and what a pass offers it in return."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any, Protocol, TypeVar, cast, runtime_checkable

from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.demands import options_around
from gaus_pass.mlir.ir.diagnostics import Diagnostic, Notes
from gaus_pass.options import LEAST, Options, unit_counts
from gaus_pass.support.extensions import load, registered

T = TypeVar("T")


class PassContext:
    """The state of one run of a pass."""

    def __init__(self, options: Options, apply_options: Mapping[type, Any] | None = None) -> None:
        self.options = options
        self.diagnostics: list[Diagnostic] = []
        #: The regions that have their schedules already, by owner. The bindings hash an op's
        #: attributes, so a lookup holds only until they are written.
        self.regions: dict[Operation, Region] = {}
        #: Whether the pass reads the schedules that the IR carries, as `gaus-verify` does. An
        #: adapter then follows what the IR records, and not what a directive asks for.
        self.reads_schedules = False
        #: If set, it tells for which ops a shipped library has its entries.
        self.shipped_entries: Callable[[str], bool] | None = None
        #: False if the plugin runs nested, so that the other kernels of the module are not there.
        self.sees_whole_module = True
        #: The ops that get a schedule in this run, so that a caller may rely on theirs.
        self.kernels: Collection[Operation] = ()
        self._apply_options = apply_options or {}
        self._shared: dict[Hashable, Any] = {}
        self._library = cache(_load_library)

    @property
    def library(self) -> Any:
        """The operator library, loaded on first use."""
        options = self.options
        clock = None if options.cycle_time == LEAST else options.cycle_time
        return self._library(
            options.library, clock, self.shipped_entries, options.units, options.pool
        )

    def fresh(self) -> "PassContext":
        """A context for another look at the same IR, with no regions or diagnostics yet."""
        other = copy(self)
        other.diagnostics, other.regions, other._shared = [], {}, {}
        return other

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` returned when `key` was first asked for, such as an analysis of a module."""
        if key not in self._shared:
            self._shared[key] = make()
        return cast(T, self._shared[key])

    def options_at(self, op: Operation) -> Options:
        """The pass's options, under the `gaus.options` on and around `op`."""
        stated = options_around(op)
        return replace(self.options, **stated) if stated else self.options

    def options_of(self, kind: type[T]) -> T:
        """The values that the pass was given for one of its further classes of options."""
        return self._apply_options.get(kind) or kind()

    def warn(self, op: Operation, message: str, notes: Notes = ()) -> None:
        """Emits a warning at `op`."""
        self.diagnostics.append(Diagnostic.at(op, "warning", message, notes))

    def remark(self, op: Operation, message: str, notes: Notes = ()) -> None:
        """Emits a remark at `op`."""
        self.diagnostics.append(Diagnostic.at(op, "remark", message, notes))


class Adapter(Protocol):
    """Finds the scheduling problems in the ops that it names.

    It may also follow any of the protocols below.
    """

    @property
    def operation_names(self) -> Sequence[str]:
        """The ops that this adapter takes. Those inside others come first."""

    def regions(self, op: Operation, context: PassContext) -> Iterable[Region]:
        """Yields the regions of `op`, and changes no IR. After its `yield`, each has a schedule."""


@runtime_checkable
class Rewrites(Protocol):
    """An adapter that takes part in `gaus-apply`."""

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        """Rewrites `op`, whose `regions` have verified schedules."""


@runtime_checkable
class TakesOptions(Protocol):
    """An adapter that adds options to `gaus-apply`."""

    @property
    def apply_options(self) -> type | None:
        """A dataclass whose fields are the options; `PassContext.options_of` has their values."""


@runtime_checkable
class WritesAttributes(Protocol):
    """An adapter whose regions write attributes of their own."""

    @property
    def output_attributes(self) -> Sequence[str]:
        """Their names. `gaus-schedule` removes them before it writes a new schedule."""


@runtime_checkable
class ReadsAttributes(Protocol):
    """An adapter that says where our attributes count, so that any other place gets a warning."""

    def reads_attribute(self, op: Operation, name: str) -> bool:
        """Whether the `gaus.*` attribute `name` has an effect on `op` through this adapter."""


def adapters_by_name(given: Iterable[Adapter] = ()) -> dict[str, Adapter]:
    """The adapter for each op name. A given one prevails, and then one of another package."""
    adapters = (*_installed(), *given)
    return {name: adapter for adapter in adapters for name in adapter.operation_names}


def _load_library(path: str | None, clock: float | None, shipped: Any, *limits: str | None) -> Any:
    limited = {name for text in limits for name in unit_counts(text)}
    return import_module("gaus_pass.mlir.library").load_library(path, clock, limited, shipped)


@cache
def _installed() -> tuple[Adapter, ...]:
    entries = registered("adapters").items()
    in_order = sorted(entries, key=lambda each: (not each[1].startswith("dialect_adapters."), each))
    return tuple(adapter for _, place in in_order for adapter in load(place, "the adapters"))
