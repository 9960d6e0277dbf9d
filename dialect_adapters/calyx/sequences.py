"""The scheduling problem of each `calyx.seq`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from dialect_adapters.calyx.program import PARALLEL, Program, Step
from dialect_adapters.calyx.timing import declared_latency
from gaus_pass.mlir import Region, RegionBuilder, RegionNode, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.model.schedule import Schedule

# Loops multiply their estimates, which must stay far below the limit on cycles.
MAX_ESTIMATE = 2**24


def region_tree(program: Program) -> list[RegionNode]:
    """The node of each `seq`, inner ones first."""
    nodes: dict[Step, RegionNode] = {}
    # The steps below each step, children first, down to and including the nearest `seq`s.
    below: dict[Step, list[Step]] = {}
    for step in program.steps:
        below[step] = [each for child in step.children for each in (*below.pop(child, ()), child)]
        if step.op.name == "calyx.seq":
            steps = below.pop(step)
            inputs = [nodes[each] for each in steps if each in nodes]
            nodes[step] = RegionNode(partial(_build, step, steps), inputs)
    return list(nodes.values())


def _build(sequence: Step, steps: list[Step], inner: Sequence[Region | None]) -> Region:
    lengths = (region.length for region in inner if region)
    cycles: dict[Step, int] = {}
    for step in steps:
        if step.op.name == "calyx.seq":
            estimate = next(lengths)
        else:
            estimate = _estimate(step, [cycles[child] for child in step.children])
        cycles[step] = _declared(step) or min(max(estimate, 1), MAX_ESTIMATE)
    return _region(sequence, cycles)


def _declared(step: Step) -> int | None:
    target = step.callee.op if step.callee else step.group
    return declared_latency(step.op) or (target and declared_latency(target))


def _estimate(step: Step, inner: list[int]) -> int:
    """The cycles of `step`, where a wait of unknown length counts one and a `while` one trip."""
    if step.timing:
        return sum(stage.latency or 1 for stage in step.timing.path)
    if step.op.name in (*PARALLEL, "calyx.if", "calyx.static_if"):
        return max(inner, default=0)
    if step.op.name in ("calyx.repeat", "calyx.static_repeat"):
        return sum(inner) * ((ir.integer(step.op, "count") or 0) % 2**32)
    return sum(inner)


def _has_known_latency(step: Step) -> bool:
    if step.group is None:
        return False
    inferred = step.timing and all(stage.latency for stage in step.timing.path)
    return bool(inferred or _declared(step))


def _region(sequence: Step, cycles: dict[Step, int]) -> Region:
    builder = RegionBuilder(sequence.op)
    steps = sequence.children
    # A combinational cell keeps nothing, so its users may come in any order, one at a time.
    driven = {cell for step in steps for cell in step.effects.drives}
    cells = {step: (step.effects.drives | step.effects.senses) & driven for step in steps}
    movable = {step for step in steps if _has_known_latency(step)}
    users = Counter(cell for step in movable for cell in cells[step])
    shared = sorted((cell for cell in users if users[cell] > 1), key=lambda cell: cell.location)
    units = {cell: builder.add_resource(f"@{cell.name}", limit=1, cost=0) for cell in shared}
    order = _Order(builder)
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
    region = builder.region()
    # No option can make a second copy of a cell.
    return _Sequence(region.owner, region.problem, region.operations, overrides={"units": None})


class _Sequence(Region):
    def read(self) -> Schedule:
        """An invoke with no start gets its earliest: CIRCT prints it without attributes."""
        stated = [None if op is None or _lost_start(op) else op for op in self.operations]
        return Region(self.owner, self.problem, stated).read()


def _lost_start(op: Operation) -> bool:
    return op.name == "calyx.invoke" and "gaus.start" not in op.attributes


class _Order:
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
