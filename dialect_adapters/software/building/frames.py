"""The values of one call of a function, as each cycle of each of its regions sees them."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dialect_adapters.software.analysis import memories
from dialect_adapters.software.analysis.affine import Applied, condition_of
from dialect_adapters.software.analysis.integers import width_of as is_analysed
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.structure import Guard, Step, required
from dialect_adapters.software.building.storage import REFERENCE_BITS, Store, Stores
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.building.hardware import Hardware
from gaus_pass.mlir.building.operations import constant_bits, width_of
from gaus_pass.mlir.library import is_constant
from gaus_pass.rtl.control import Timed, Timeline
from gaus_pass.rtl.indices import Index, combine
from gaus_pass.rtl.netlist import ONE, Signal, all_of, any_of, compare

#: A value of an induction variable, from what a frame sees of its counter in some cycle.
Form = Callable[["Frame", int], Index]


@dataclass(eq=False)
class Call:
    """Each call of a function gets hardware of its own, but shares the units."""

    analyses: Analyses
    hardware: Hardware
    stores: Stores
    #: What each of its memories may be.
    passed: dict[memories.Memory, Sequence[Store]] = field(default_factory=dict)
    values: dict[Value, Timed] = field(default_factory=dict)
    forms: dict[Value, Form] = field(default_factory=dict)

    def timed(self, value: Value) -> Timed:
        if value not in self.values:  # A nest may need a constant before its turn.
            step = self.analyses.function.producer[value]
            assert is_constant(step.op)
            self.values[value] = Timed(constant_bits(step.op, self.hardware.library))
        return self.values[value]

    def width(self, op: Operation, value: Value) -> int:
        kind = ir.type_text(value.type)
        is_reference = kind.startswith("memref<") or value in self.analyses.calls.streams
        return REFERENCE_BITS if is_reference else width_of(op, kind, self.hardware.library)

    def range(self, value: Value, width: int) -> tuple[int, int]:
        """Bounds on an integer, taken as signed."""
        domains, least, most = self.analyses.domains, -(1 << width - 1), (1 << width - 1) - 1
        low, high = -math.inf, math.inf
        if is_analysed(value):
            low, high = domains.algebra.range(domains.integers.of(value))
        return (int(low), int(high)) if least <= low and high <= most else (least, most)

    def behind(self, op: Operation, value: Value) -> list[Store]:
        """The stores that a memref or a stream may be."""
        found: list[Store] = []
        for memory in self.analyses.memories.behind(value):
            if memory.type is None:
                raise IRError(
                    op, "this op cannot be built, as it is not known which memory it uses"
                )
            found += self.store(op, memory)
        return list(dict.fromkeys(found))

    def store(self, op: Operation, memory: memories.Memory) -> Sequence[Store]:
        if memory not in self.passed:
            if memory.name[0] == "@":
                declared = self.analyses.calls.symbols.get(memory.name[1:])
                self.passed[memory] = [self.stores.of_global(op, memory, declared)]
            else:
                self.passed[memory] = [self.stores.create(op, memory)]
        return self.passed[memory]


@dataclass(eq=False)
class Frame:
    """A body on a timeline. Times are those of the timeline, where the body starts at `offset`."""

    call: Call
    region: BodyRegion
    timeline: Timeline
    offset: int = 0
    #: For a straight callee: the caller's frame, and the call.
    caller: "tuple[Frame, Step] | None" = None
    _guards: dict[tuple[Guard, int], Signal] = field(default_factory=dict)

    def start(self, step: Step) -> int:
        return self.offset + self.region.timing(step)[0]

    def read(self, value: Value, time: int) -> Signal:
        return self.timeline.read(self.call.timed(value), time)

    def index(self, value: Value, time: int) -> Index:
        if form := self.call.forms.get(value):
            return form(self, time)
        signal = self.read(value, time)
        return Index.of(signal, *self.call.range(value, signal.width))

    def indices(self, applied: Applied, time: int) -> list[Index]:
        return applied.fold(Index, lambda value: self.index(value, time), combine)

    def predicate(self, step: Step, time: int) -> Signal:
        """Whether `step` runs in this iteration."""
        outer = self.caller[0].predicate(self.caller[1], time) if self.caller else ONE
        return all_of([outer, *(self.guard(each, time) for each in step.guards)])

    def guard(self, guard: Guard, time: int) -> Signal:
        if (guard, time) not in self._guards:
            self._guards[guard, time] = self._test(guard, time)
        return self._guards[guard, time]

    def sharing(self, step: Step, path: tuple[Step, ...] = ()) -> tuple[int, "Frame"]:
        """The position of `step` in the region that scheduled its ports, and its frame."""
        if self.caller:
            return self.caller[0].sharing(self.caller[1], (step, *path))
        return self.region.position(step, path), self

    @cached_property
    def groups(self) -> dict[int, Hashable]:
        """For each position, what is equal for those that start together and share."""
        ports = self.region.ports
        groups = enumerate((*ports.bundles, *ports.exclusive))
        return {position: (self, number) for number, group in groups for position in group}

    def _test(self, guard: Guard, time: int) -> Signal:
        branch, side = guard
        if branch.name == "scf.index_switch":
            chosen = self.read(branch.operands[0], time)
            cases = [compare("eq", chosen, case) for case in required(branch.op, "cases")]
            return cases[side - 1] if side else ~any_of(cases)
        if branch.name == "affine.if":
            constraints, equalities = condition_of(branch)
            pairs = zip(self.indices(constraints, time), equalities, strict=True)
            holds = all_of(
                e.equals(0) if is_equality else ~e.is_negative() for e, is_equality in pairs
            )
        else:
            holds = self.read(branch.operands[0], time)
        return ~holds if side else holds
