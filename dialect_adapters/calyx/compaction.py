"""Rewrites each scheduled `calyx.seq` so that it runs as its schedule says.

Dynamic control has no way to say "start in cycle 5". So steps are merged, or nested in sequence and
in parallel. Whatever the latencies turn out to be, the nesting keeps every order that is asked for,
and runs at once only what is not ordered.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, count, pairwise
from typing import Any, Literal, NamedTuple

from dialect_adapters.calyx.netlist import Cell, Netlist
from dialect_adapters.calyx.program import ControlProgram, ControlStep
from dialect_adapters.calyx.timing import GroupTiming
from gaus_pass.mlir import Region, ir
from gaus_pass.mlir.adapter.region import OPERATION_OUTPUTS, OWNER_OUTPUTS
from gaus_pass.mlir.adapter.rewriting import create
from gaus_pass.mlir.bindings import Operation, Value, ir_of
from gaus_pass.mlir.design.upgrade import COUNTS_CALLEES

MAX_DEPTH = 16
# Steps are merged if they agree in start, end and the path to done.
_Key = tuple[int, int, Hashable]


class Editor:
    """Creates ops by name, in the component of `netlist`."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._mlir = ir_of(netlist.component)
        self._bit = self._mlir.IntegerType.get_signless(1)
        names = (f"merged_{number}" for number in count())
        self._names = (n for n in names if n not in netlist.groups and n not in netlist.cells)

    def container(self, name: str, before: Operation, **attributes: object) -> Operation:
        """A new op with one empty block."""
        op = _create_before(before, name, attributes=attributes, regions=1)
        op.regions[0].blocks.append()
        return op

    def merge(self, groups: Sequence[Operation], before: Operation) -> Operation:
        """Adds one group that does all that `groups` do, and an enable of it `before` an op."""
        name = next(self._names)
        merged = self.container("calyx.group", groups[0], sym_name=self._mlir.StringAttr.get(name))
        for key, value in ir.attributes(groups[0]).items():
            if all(key in each.attributes and each.attributes[key] == value for each in groups):
                merged.attributes[key] = value
        body = ir.blocks(merged)[0]
        done: list[Value] = []
        for group in groups:
            # Other enables may still need the group itself.
            copy = group.clone(ip=self._mlir.InsertionPoint(group)).operation
            *contents, terminator = ir.children(copy)
            done += [value for value in terminator.operands if value != self._true]
            for op in contents:
                body.append(op)
            copy.erase()
        end, location = self._mlir.InsertionPoint(body), groups[0].location
        all_done = create("comb.and", end, location, done, [self._bit]).result
        create("calyx.group_done", end, location, [self._true, all_done])
        return _create_before(before, "calyx.enable", attributes={"groupName": f"@{name}"})

    def hold_until(self, assignment: Operation, signal: Value) -> None:
        """Replaces `assignment` by one that holds only while `signal` is low."""
        port, source, *guards = assignment.operands
        guard = self._logic("comb.xor", assignment, signal, self._true)
        if guards:
            guard = self._logic("comb.and", assignment, guards[0], guard)
        operands, attributes = [port, source, guard], ir.attributes(assignment)
        _create_before(assignment, "calyx.assign", operands, attributes=attributes)
        assignment.erase()

    @cached_property
    def _true(self) -> Value:
        true = self._mlir.BoolAttr.get(True)
        ops = ir.children(self._netlist.component)
        for op in ops:
            if op.name == "hw.constant" and ir.attribute(op, "value") == true:
                return op.result
        return _create_before(ops[0], "hw.constant", (), [self._bit], {"value": true}).result

    def _logic(self, name: str, before: Operation, *operands: Value) -> Value:
        return _create_before(before, name, operands, [self._bit]).result


def _create_before(op: Operation, name: str, *parts: Any, **named: Any) -> Operation:
    return create(name, ir_of(op).InsertionPoint(op), op.location, *parts, **named)


@dataclass(eq=False)
class Item:
    """A control op over the cycles [start, end). Those `ordered` against it never overlap it."""

    op: Operation
    start: int
    end: int
    ordered: set["Item"] = field(default_factory=set)


class Nesting(NamedTuple):
    """Parts that run one after the other, or all at once."""

    kind: Literal["seq", "par"]
    parts: Sequence["Item | Nesting"]


def in_sequence(items: list[Item], depth: int = 0) -> list[Item | Nesting]:
    """`items`, which are sorted by start, as parts that run one after the other."""
    parts: list[Item | Nesting] = []
    pending = _phases(items)[::-1]
    while pending:
        phase = pending.pop()
        arms = _arms(phase)
        if len(phase) == 1:
            parts += phase
        elif len(arms) > 1 and (depth < MAX_DEPTH or len(arms) == len(phase)):
            nested = [in_sequence(arm, depth + 1) for arm in arms]
            inner = [arm[0] if len(arm) == 1 else Nesting("seq", arm) for arm in nested]
            parts.append(Nesting("par", inner))
        else:
            cut = _cheapest_cut(phase)
            pending += (_phases(phase[:cut]) + _phases(phase[cut:]))[::-1]
    return parts


def _overhangs(items: list[Item]) -> dict[int, int]:
    """For each place between two starts, how long the items before it run past the next start."""
    ends = list(accumulate((item.end for item in items), max))
    return {
        place: ends[place - 1] - items[place].start
        for place in range(1, len(items))
        if items[place - 1].start < items[place].start
    }


def _phases(items: list[Item]) -> list[list[Item]]:
    """Splits `items` wherever none is running."""
    cuts = [place for place, overhang in _overhangs(items).items() if overhang <= 0]
    return [items[a:b] for a, b in pairwise([0, *cuts, len(items)]) if a < b]


def _cheapest_cut(items: list[Item]) -> int:
    overhangs = _overhangs(items)
    return min(overhangs, key=lambda place: (overhangs[place], abs(2 * place - len(items))))


def _arms(items: list[Item]) -> list[list[Item]]:
    """Splits `items` into sets between which there is no order."""
    unseen, arm_of = set(items), {}
    arms: list[list[Item]] = []
    for item in items:
        if item in unseen:
            unseen.remove(item)
            reached = [item]
            for member in reached:
                arm_of[member] = len(arms)
                found = member.ordered & unseen
                unseen -= found
                reached += found
            arms.append([])
        arms[arm_of[item]].append(item)
    return arms


def compact(
    program: ControlProgram, regions: Iterable[Region], editor: Editor, *, par: bool
) -> None:
    """Merges groups that start and end together, and with `par` runs the others side by side."""
    steps = {step.op: step for step in program.steps}
    static = {s.op for s in program.steps if s.op.name.startswith("calyx.static_")}
    static |= {s.op for s in program.steps if s.group and s.group.name == "calyx.static_group"}
    replaced = []
    for region in regions:
        sequence = steps[region.owner]
        item_of, merged = _merge(sequence.children, region, editor)
        replaced += merged
        for first, second in _ordered_pairs(region):
            item_of[first].ordered.add(item_of[second])
            item_of[second].ordered.add(item_of[first])
        items = sorted(dict.fromkeys(item_of), key=lambda item: item.start)
        for part in in_sequence(items) if par else items:
            ir.blocks(sequence.op)[0].append(_build(part, static, editor))
    # Only now, as an op's hash changes with its attributes.
    for step in program.steps:
        ir.remove(step.op, *OPERATION_OUTPUTS, *OWNER_OUTPUTS, COUNTS_CALLEES)
    for op in replaced:
        op.erase()
    _erase_unused_groups(program.netlist)


def _merge(
    steps: list[ControlStep], region: Region, editor: Editor
) -> tuple[list[Item], list[Operation]]:
    """The item that stands for each step, and the ops that merged groups replace."""
    start = region.schedule.start.tolist()
    end = (region.schedule.start + region.problem.latency).tolist()
    keys: list[_Key] = [(start[i], end[i], step.merge_path or step) for i, step in enumerate(steps)]
    together: dict[_Key, list[ControlStep]] = defaultdict(list)
    for key, step in zip(keys, steps, strict=True):
        together[key].append(step)
    items, replaced = {}, []
    for key, members in together.items():
        op = members[0].op
        groups = [enable.group for step in members for enable in step.children or [step]]
        if members[0].merge_path and len(groups) > 1:
            op = editor.merge(groups, op)
            replaced += [step.op for step in members]
        items[key] = Item(op, key[0], key[1])
    return [items[key] for key in keys], replaced


def _ordered_pairs(region: Region) -> list[tuple[int, int]]:
    """The dependences, and the turns that the schedule gives the users of each shared cell."""
    problem = region.problem
    source, target, *_ = problem.dependences
    pairs = list(zip(source.tolist(), target.tolist(), strict=True))
    for resource in range(len(problem.resources)):
        holders = problem.holders(resource)
        pairs += pairwise(holders[region.schedule.start[holders].argsort()].tolist())
    return pairs


def _build(part: Item | Nesting, static: set[Operation], editor: Editor) -> Operation:
    """The control op for `part`. It is static, and joins that set, if all within it is."""
    if isinstance(part, Item):
        return part.op
    ops = [_build(inner, static, editor) for inner in part.parts]
    is_static = static.issuperset(ops)
    nest = editor.container(f"calyx.{'static_' if is_static else ''}{part.kind}", ops[0])
    for op in ops:
        ir.blocks(nest)[0].append(op)
    if is_static:
        static.add(nest)
    return nest


def _erase_unused_groups(netlist: Netlist) -> None:
    used = {ir.string(op, "groupName") for op in ir.walk(netlist.control)}
    for name, group in netlist.groups.items():
        if name not in used:
            group.erase()


def release_primitives(program: ControlProgram, editor: Editor) -> None:
    """Guards each go port that the very next group may drive too.

    Calyx turns a group off in the cycle in which it is done. CIRCT's `lower-calyx-to-fsm` leaves it
    on, so the done port of a register stays high one cycle longer. A group that writes that
    register right afterwards takes this for its own done, and its write is lost. Compaction can
    bring two such groups together, so the first one gets the guard "not done" on its go port.
    """
    held: dict[tuple[GroupTiming, Cell], None] = {}
    sequences = (step.children for step in program.steps if step.op.name == "calyx.seq")
    for earlier, later in (pair for steps in sequences for pair in pairwise(steps)):
        needed = {cell for timing in _groups_at(later, 0) for cell in timing.starts}
        for timing in _groups_at(earlier, -1):
            if timing.awaits_all:
                held |= {(timing, cell): None for cell in timing.holds if cell in needed}
    for timing, cell in held:
        for assignment in timing.starts[cell]:
            editor.hold_until(assignment, timing.done[0])


def _groups_at(step: ControlStep, end: int) -> list[GroupTiming]:
    """The groups that may run first (`end` 0) or last (−1) in `step`."""
    found, pending = [], [step]
    for step in pending:
        name = step.op.name
        if step.timing:
            found.append(step.timing)
        elif name == "calyx.seq" and step.children:
            pending.append(step.children[end])
        elif not (name == "calyx.while" or (name == "calyx.if" and end == 0)):
            # Testing a condition takes a cycle, which is gap enough.
            pending += step.children
    return found
