"""A scheduling problem tied to the IR that it came from, and its `gaus.*` attributes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from gaus_pass.design.outline import Outline
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.implicit import complete_starts, complete_times
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.ir.diagnostics import Diagnostic, IRError, locate
from gaus_pass.mlir.ir.op_map import OpMap
from gaus_pass.model import costs
from gaus_pass.model.errors import GausError
from gaus_pass.model.problem import NO_DEADLINE, Floats, Problem
from gaus_pass.model.schedule import Binding, Schedule, Solution

BINDING = ("gaus.unit", "gaus.register")
OPERATION_OUTPUTS = ("gaus.start", "gaus.start_in_cycle", *BINDING)
OWNER_OUTPUTS = ("gaus.length", "gaus.ii", "gaus.cost", "gaus.bound")
MAX_NOTES = 8


class Alternative(NamedTuple):
    """What a region would be after a `change` to the IR, which `explain` may advise.

    `gain` receives `region` with a schedule, and says what it achieves, or None if it is no better.
    """

    change: str
    region: "Region"
    gain: Callable[["Region"], str | None]


@dataclass(eq=False)
class Region:
    """One problem. `owner` carries its length, II and cost; `operations[i]` carries start i.

    An index without an op, such as an input, has None. It must have no delay and hold no resource,
    and is read back at its earliest start, or at `gaus.length` if it is the `sink`.
    `overrides` replaces fields of the pass's `Options` for this region.
    """

    owner: Operation
    problem: Problem
    operations: Sequence[Operation | None]
    sink: int | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    #: Whether operations take turns with a unit. If not, each needs its own from a pool.
    shares_units: bool = field(default=True, init=False)
    #: The verified schedule. The pass sets it before it hands the region on.
    schedule: Schedule = field(init=False, repr=False)
    #: Whether it only serves to compare alternatives; see `RegionNode`.
    is_trial: bool = field(default=False, init=False)

    @property
    def length(self) -> int:
        """max(start + latency) under `schedule`."""
        return costs.length(self.problem, self.schedule)

    @property
    def cycles(self) -> int | None:
        """The cycles from the start of the owner to its end, where an adapter knows them."""
        return None

    @property
    def worst_ii(self) -> int | None:
        """Override it, with `stalls`, if the data can delay an iteration past the II."""
        return self.schedule.ii

    def stalls(self) -> Sequence[tuple[Operation, str]]:
        """Each op that can cause the `worst_ii`, and when it does."""
        return ()

    @cached_property
    def starts(self) -> Mapping[Operation, int]:
        """The start cycle of each op under `schedule`."""
        pairs = zip(self.operations, self.schedule.start.tolist(), strict=True)
        return OpMap((op, start) for op, start in pairs if op is not None)

    def check(self, solution: Solution) -> None:
        """Override it to refuse a solution that `write`, which must not fail, cannot express."""

    def check_recorded(self) -> None:
        """Override it to check more of a schedule that was read than its problem does."""

    def diagnostics(self) -> Sequence[Diagnostic]:
        """Override it to say something about the final `schedule`."""
        return ()

    def outline(self) -> Outline | None:
        """Override it to describe a whole function in the report."""
        return None

    def alternatives(self) -> Iterable[Alternative]:
        """Override it to offer changes to the IR. Each is scheduled before it is advised."""
        return ()

    def implicit_starts(self) -> Mapping[int, int]:
        """Override it to give the starts that `write` has stored for indices without an op."""
        return {}

    def write(self, solution: Solution) -> None:
        """Puts `solution` into the IR. Override it, with `read`, for a dialect's own attributes."""
        mlir = ir_of(self.owner)
        i64, f32 = mlir.IntegerType.get_signless(64), mlir.F32Type.get()
        cycle = cache(lambda start: mlir.IntegerAttr.get(i64, start))
        times = solution.start_in_cycle
        for index, start in enumerate(solution.start.tolist()):
            if (op := self.operations[index]) is not None:
                op.attributes["gaus.start"] = cycle(start)
                if times is not None:
                    op.attributes["gaus.start_in_cycle"] = mlir.FloatAttr.get(f32, times[index])
        self.write_summary(solution)
        if solution.ii is not None:
            self.owner.attributes["gaus.ii"] = cycle(solution.ii)

    def write_summary(self, solution: Solution) -> None:
        """Puts the length, the cost and the bound on the owner, and any binding on the ops."""
        mlir = ir_of(self.owner)
        i64 = mlir.IntegerType.get_signless(64)
        for name in ("length", "cost", "bound"):
            value = getattr(solution, name)
            self.owner.attributes[f"gaus.{name}"] = mlir.IntegerAttr.get(i64, value)
        for name, numbers in zip(BINDING, solution.binding or (), strict=False):
            for op, number in zip(self.operations, numbers.tolist(), strict=True):
                if op is not None and number >= 0:
                    op.attributes[name] = mlir.IntegerAttr.get(i64, number)

    def read_binding(self) -> Binding | None:
        """The binding that the IR carries, if any, not yet verified."""
        if not states_binding(op for op in self.operations if op is not None):
            return None

        def number(op: Operation | None, name: str) -> int:
            return -1 if op is None or name not in op.attributes else _cycle(op, name)

        return Binding(*(np.array([number(op, n) for op in self.operations]) for n in BINDING))

    def read(self) -> Schedule:
        """The schedule that the IR carries, not yet verified."""
        implicit = np.array([op is None for op in self.operations], bool)
        start = np.array([0 if op is None else _cycle(op, "gaus.start") for op in self.operations])
        start = start.astype(np.int64)
        for index, cycle in self.implicit_starts().items():
            start[index] = cycle
        ii = ir.integer(self.owner, "gaus.ii")
        if self.problem.pipelined:
            ii = _cycle(self.owner, "gaus.ii")
        if self.sink is not None and implicit[self.sink] and "gaus.length" in self.owner.attributes:
            end = _cycle(self.owner, "gaus.length") - self.problem.latency[self.sink]
            start[self.sink] = min(end, self.problem.deadline[self.sink])
        schedule = Schedule(complete_starts(self.problem, start, implicit, ii), ii)
        return Schedule(schedule.start, ii, self._read_times(schedule))

    def _read_times(self, schedule: Schedule) -> Floats | None:
        name = "gaus.start_in_cycle"
        stated = [None if op is None else ir.number(op, name) for op in self.operations]
        unstated = np.array([time is None for time in stated], bool)
        if unstated.all():
            return None
        times = np.array([time or 0.0 for time in stated], np.float64)
        return complete_times(self.problem, schedule, times, unstated)


def states_binding(ops: Iterable[Operation]) -> bool:
    return any(name in op.attributes for op in ops for name in BINDING)


@contextmanager
def locating(owner: Operation, operations: Sequence[Operation | None] = ()) -> Iterator[None]:
    """Points any `GausError` at the ops whose indices it names, or else at `owner`."""
    try:
        yield
    except GausError as error:
        named = (operations[index] for index in error.operations if index < len(operations))
        main, *others = [op for op in named if op is not None] or [owner]
        others = [op for op in dict.fromkeys(others) if op != main][:MAX_NOTES]
        locate(error, main, [(op, "this operation is involved") for op in others])
        raise


def _cycle(op: Operation, name: str) -> int:
    value = ir.integer(op, name)
    if value is None:
        raise IRError(op, f"'{op.name}' has no '{name}'; run gaus-schedule first")
    if not 0 <= value <= NO_DEADLINE:
        raise IRError(op, f"'{name}' must be from 0 to {NO_DEADLINE:,}, not {value}")
    return value
