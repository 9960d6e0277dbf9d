"""The scheduling problem of each `calyx.seq`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from dialect_adapters.calyx.program import (
    PARALLEL,
    Components,
    ControlProgram,
    ControlStep,
    component_latency,
)
from dialect_adapters.calyx.timing import declared_latency
from gaus_pass.mlir import PassContext, Region, RegionBuilder, RegionNode, ir
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.design.upgrade import COUNTS_CALLEES, ignores_callee
from gaus_pass.model.schedule import Schedule, Solution

# Loops multiply their estimates, which must stay far below the limit on cycles.
MAX_ESTIMATE = 2**24
_MAX_CALL_DEPTH = 32


class ComponentTree(NamedTuple):
    """The node of each `seq` of a component, inner ones first."""

    nodes: list[RegionNode]
    #: The steps on which its time depends, down to the nearest `seq`s. Its control comes last.
    outline: list[ControlStep]


class ComponentTrees:
    """The tree of each component, which is read when it or a caller first asks for it."""

    def __init__(self, components: Components, context: PassContext) -> None:
        self._components, self._context = components, context
        self._trees: dict[Operation, ComponentTree] = {}
        self._being_read: list[Operation] = []
        self._nodes: dict[ControlStep, RegionNode] = {}
        #: For an invoke, the latency that its component states, or else that component's control.
        self._callees: dict[ControlStep, int | ControlStep] = {}

    def of(self, component: Operation) -> ComponentTree:
        if component not in self._trees:
            self._being_read.append(component)
            self._trees[component] = self._read(self._components.program(component))
            self._being_read.pop()
        return self._trees[component]

    def _read(self, program: ControlProgram) -> ComponentTree:
        nodes = []
        below: dict[ControlStep, list[ControlStep]] = {}
        for step in program.steps:
            inside = (each for child in step.children for each in (*below.pop(child, ()), child))
            below[step] = list(dict.fromkeys((*inside, *self._callee_outline(step))))
            if step.op.name == "calyx.seq":
                steps = below.pop(step)
                inputs = [self._nodes[each] for each in steps if each in self._nodes]
                self._nodes[step] = RegionNode(partial(self._build, step, steps), inputs)
                nodes.append(self._nodes[step])
        return ComponentTree(nodes, [*below[program.steps[-1]], program.steps[-1]])

    def _callee_outline(self, step: ControlStep) -> list[ControlStep]:
        callee = self._components.instantiated_by(step.callee)
        if callee is None or _declared(step):
            return []
        if self._context.reads_schedules and ignores_callee(step.op, "calyx.seq"):
            return []
        if stated := component_latency(callee):
            self._callees[step] = stated
        elif callee not in self._being_read and len(self._being_read) <= _MAX_CALL_DEPTH:
            outline = self.of(callee).outline
            self._callees[step] = outline[-1]
            return outline
        return []

    def _build(
        self, sequence: ControlStep, steps: list[ControlStep], inner: Sequence[Region | None]
    ) -> Region:
        lengths = (region.length for region in inner if region)
        cycles: dict[ControlStep, int] = {}
        for step in steps:
            if step.op.name == "calyx.seq":
                estimate = next(lengths)
            elif (callee := self._callees.get(step)) is not None:
                estimate = callee if isinstance(callee, int) else cycles[callee]
            else:
                estimate = _estimate(step, [cycles[child] for child in step.children])
            cycles[step] = _declared(step) or min(max(estimate, 1), MAX_ESTIMATE)
        return _region(sequence, cycles, any(step in self._callees for step in steps))


def _declared(step: ControlStep) -> int | None:
    target = step.callee.op if step.callee else step.group
    return declared_latency(step.op) or (target and declared_latency(target))


def _estimate(step: ControlStep, inner: list[int]) -> int:
    """The cycles of `step`, where a wait of unknown length counts one and a `while` one trip."""
    if step.timing:
        return sum(wait.latency or 1 for wait in step.timing.path)
    if step.op.name in (*PARALLEL, "calyx.if", "calyx.static_if"):
        return max(inner, default=0)
    if step.op.name in ("calyx.repeat", "calyx.static_repeat"):
        return sum(inner) * ((ir.integer(step.op, "count") or 0) % 2**32)
    return sum(inner)


def _has_known_latency(step: ControlStep) -> bool:
    if step.group is None:
        return False
    inferred = step.timing and all(wait.latency for wait in step.timing.path)
    return bool(inferred or _declared(step))


def _region(sequence: ControlStep, cycles: dict[ControlStep, int], counts_callees: bool) -> Region:
    builder = RegionBuilder(sequence.op)
    steps = sequence.children
    # A combinational cell keeps nothing, so its users may come in any order, one at a time.
    driven = {cell for step in steps for cell in step.effects.drives}
    cells = {step: (step.effects.drives | step.effects.senses) & driven for step in steps}
    movable = {step for step in steps if _has_known_latency(step)}
    users = Counter(cell for step in movable for cell in cells[step])
    shared = sorted((cell for cell in users if users[cell] > 1), key=lambda cell: cell.location)
    units = {cell: builder.add_resource(f"@{cell.name}", limit=1, cost=0) for cell in shared}
    order = _ProgramOrder(builder)
    for step in steps:
        held = sorted(units[cell] for cell in cells[step] if cell in units and step in movable)
        name = step.group and f"@{ir.string(step.group, 'sym_name')}"
        latency = cycles[step]
        index = builder.add(
            step.op, name, latency=latency, bits=0, resources=held, occupancy=latency
        )
        reads, writes = set(step.effects.reads), set(step.effects.writes)
        (reads if step in movable else writes).update(cell.location for cell in cells[step])
        order.add(index, reads, writes, barrier=sequence.frozen or step.effects.barrier)
    # No option can make a second copy of a cell.
    ops, overrides = [step.op for step in steps], {"units": None}
    problem = builder.build()
    return _Sequence(sequence.op, problem, ops, overrides=overrides, counts_callees=counts_callees)


@dataclass(eq=False, kw_only=True)
class _Sequence(Region):
    counts_callees: bool

    def write(self, solution: Solution) -> None:
        super().write(solution)
        if self.counts_callees:
            self.owner.attributes[COUNTS_CALLEES] = ir_of(self.owner).UnitAttr.get()

    def read(self) -> Schedule:
        """An invoke with no start gets its earliest: CIRCT prints it without attributes."""
        stated = [None if op is None or _lost_start(op) else op for op in self.operations]
        return Region(self.owner, self.problem, stated).read()


def _lost_start(op: Operation) -> bool:
    return op.name == "calyx.invoke" and "gaus.start" not in op.attributes


class _ProgramOrder:
    """Adds the flow, anti and output dependences of accesses that come in program order."""

    # All read this location, and a barrier writes it.
    _EVERYTHING = -1

    def __init__(self, builder: RegionBuilder) -> None:
        self._builder = builder
        self._writer: dict[int, int] = {}
        self._readers: dict[int, list[int]] = defaultdict(list)

    def add(self, index: int, reads: set[int], writes: set[int], *, barrier: bool) -> None:
        reads = reads | {self._EVERYTHING}
        writes = writes | {self._EVERYTHING} if barrier else writes
        earlier = {self._writer[place] for place in reads | writes if place in self._writer}
        for place in writes:
            earlier.update(self._readers.pop(place, ()))
            self._writer[place] = index
        for place in reads - writes:
            self._readers[place].append(index)
        for source in sorted(earlier):
            self._builder.add_dependence(source, index, carries_value=False)
