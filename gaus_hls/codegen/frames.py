"""The values of one call of a function, as each cycle of each of its regions sees them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.ir.affine import Affine, Compound, Constraint
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Guard, Op, Value
from dialect_adapters.software.ir.types import INDEX, width_for
from dialect_adapters.software.problem.graph import address_key
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_hls.codegen.control import Timed, Timeline
from gaus_hls.codegen.hardware import Hardware
from gaus_hls.codegen.memories import Address, Store
from gaus_hls.codegen.operations import constant_bits, width_of
from gaus_hls.codegen.registers import RegionBinding
from gaus_hls.codegen.storage import REFERENCE_BITS, Stores
from gaus_hls.rtl.indices import Index, combine
from gaus_hls.rtl.netlist import ONE, Signal, all_of, any_of, wire
from gaus_pass.mlir import IRError


@dataclass(eq=False)
class Call:
    """Each call of a function gets hardware of its own, but shares the units."""

    analyses: Analyses
    hardware: Hardware
    stores: Stores
    #: What each of its memories may be.
    passed: dict[Memory, Sequence[Store]] = field(default_factory=dict)
    #: An index is right only in the bits that `Widths` keeps, and so in all that are read.
    values: dict[Value, Timed] = field(default_factory=dict)
    #: For an induction variable: its counter, its range, and the offset and the factor of that.
    counters: dict[Value, tuple[Timed, tuple[int, int], int, int]] = field(default_factory=dict)
    #: The `LoopEntry` of each loop that is built.
    entries: dict[Op, Any] = field(default_factory=dict)

    def timed(self, value: Value) -> Timed:
        if value not in self.values:  # A nest may need a constant before its turn.
            assert value.owner and value.owner.kind is Kind.CONSTANT
            self.values[value] = Timed(constant_bits(value.owner))
        return self.values[value]

    def width(self, op: Op, value: Value) -> int:
        return REFERENCE_BITS if value.is_memory else width_of(op, value.type)

    def narrowed(self, value: Value, signal: Signal) -> Signal:
        """With the bits of an index that are not kept as mere copies, which need no registers."""
        if value.type != INDEX:
            return signal
        low, high = self.analyses.widths.kept(value)
        return signal[: width_for(low, high)].resized(signal.width, low < 0)

    def add_wire(self, op: Op, value: Value, timeline: Timeline, time: int = 0) -> Signal:
        """Defines `value` by a signal that is assigned later."""
        signal = wire(self.width(op, value))
        self.values[value] = Timed(self.narrowed(value, signal), timeline, time)
        return signal

    def behind(self, op: Op, value: Value) -> list[Store]:
        """The stores that a memref or a stream may be."""
        found: list[Store] = []
        for memory in self.analyses.memories.behind(value):
            if not memory.type:
                raise IRError(
                    op, "this op cannot be built, as it is not known which memory it uses"
                )
            found += self.store(op, memory)
        return list(dict.fromkeys(found))

    def store(self, op: Op, memory: Memory) -> Sequence[Store]:
        if memory not in self.passed:
            if memory.symbol:
                self.passed[memory] = [self.stores.of_global(op, memory, self.analyses)]
            else:
                self.passed[memory] = [
                    self.stores.create(memory.allocation or op, memory, self.analyses)
                ]
        return self.passed[memory]


@dataclass(eq=False)
class Frame:
    """A body on a timeline. Times are those of the timeline, where the body starts at `offset`."""

    call: Call
    region: BodyRegion
    timeline: Timeline
    offset: int = 0
    #: For a straight callee: the caller's frame, and the call.
    caller: "tuple[Frame, Op] | None" = None
    #: For each address whose logic has a cycle of its own: the banks that it chooses among.
    addresses: dict[Hashable, list[Address]] = field(default_factory=dict)
    #: For each load that may take its word from a store: whether it does, and that word.
    forwarded: dict[Op, tuple[Signal, Signal]] = field(default_factory=dict)
    _pieces: dict[Hashable, list[Timed]] = field(default_factory=dict)

    def start(self, step: Op | int) -> int:
        return self.offset + self.region.timing(step)[0]

    @cached_property
    def binding(self) -> RegionBinding:
        return RegionBinding(self.region, self.region.logic.cycle_time)

    @cached_property
    def straying(self) -> set[Hashable]:
        """The addresses that an iteration which is then dropped may give to a memory."""
        judged, ii = self.region.recovery.judged or 0, self.timeline.ii or 0
        loads = self.region.speculation.straying
        return {address_key(each) for each in loads if self.start(each) + ii <= judged}

    def instance(self, step: Op) -> int | None:
        """The unit or port that the schedule gave `step`. A straight callee's are its caller's."""
        return None if self.caller else self.binding.unit(self.region.position(step))

    def read(self, value: Value, time: int) -> Signal:
        return self.timeline.read(self.call.timed(value), time)

    def index(self, expression: Affine, time: int) -> Index:
        return evaluate(expression, lambda value: self.leaf(value, time))

    def leaf(self, value: Value, time: int) -> Index:
        if value in self.call.counters:
            counter, ends, offset, factor = self.call.counters[value]
            return Index.of(self.timeline.read(counter, time), *ends) * factor + offset
        return Index.of(self.read(value, time), *self.call.analyses.widths.kept(value))

    def staged(self, signals: Sequence[Signal], time: int, latency: int) -> list[Timed]:
        """Logic that starts at `time`, cut into stages so that it ends `latency` cycles later."""
        cut = self.call.hardware.staged(signals, latency, self.timeline.task)
        return [self.timeline.result(each, time, latency) for each in cut]

    def control(
        self, key: Hashable, variant: Hashable, time: int, build: Callable[[int], Sequence[Signal]]
    ) -> list[Signal]:
        """What `build` gives for a cycle, as it is at `time`. The schedule may say which cycle."""
        start, latency = time, 0
        if (position := self.region.control.get(key)) is not None:
            start, latency = self.start(position), self.region.timing(position)[1]
        if (key, variant, start) not in self._pieces:
            self._pieces[key, variant, start] = self.staged(build(start), start, latency)
        return [self.timeline.read(each, time) for each in self._pieces[key, variant, start]]

    def predicate(self, step: Op, time: int) -> Signal:
        """Whether `step` runs in this iteration."""
        outer = self.caller[0].predicate(self.caller[1], time) if self.caller else ONE
        return all_of([outer, *(self.guard(each, time) for each in step.guards)])

    def guard(self, guard: Guard, time: int) -> Signal:
        branch, side = guard
        if branch.kind is Kind.SWITCH:
            return self.control(branch, side, time, lambda at: [self._case(guard, at)])[0]
        if branch.operands:
            holds = self.read(branch.operands[0], time)
        else:
            [holds] = self.control(branch, 0, time, lambda at: [self._holds(branch, at)])
        return ~holds if side else holds

    def sharing(self, step: Op, path: tuple[Op, ...] = ()) -> tuple[int, "Frame"]:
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

    def _holds(self, branch: Op, time: int) -> Signal:
        return all_hold(branch.constraints, lambda value: self.leaf(value, time))

    def _case(self, guard: Guard, time: int) -> Signal:
        chosen = self.leaf(guard.branch.operands[0], time)
        cases = [chosen.equals(case) for case in guard.branch.required("cases")]
        return cases[guard.side - 1] if guard.side else ~any_of(cases)


def evaluate(expression: Affine, leaf: Callable[[Value], Index]) -> Index:
    total = Index(expression.constant)
    for atom, factor in expression.terms:
        if isinstance(atom, Compound):
            term = combine(atom.operator, evaluate(atom.left, leaf), evaluate(atom.right, leaf))
        else:
            term = leaf(atom)
        total += term * factor
    return total


def all_hold(constraints: Sequence[Constraint], leaf: Callable[[Value], Index]) -> Signal:
    """Whether all of them hold."""
    values = ((evaluate(each, leaf), is_equality) for each, is_equality in constraints)
    return all_of(e.equals(0) if is_equality else ~e.is_negative() for e, is_equality in values)
