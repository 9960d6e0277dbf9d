"""Rewrites each scheduled `calyx.seq` so that it runs as its schedule says."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import pairwise

from dialect_adapters.calyx.editor import Editor
from dialect_adapters.calyx.layout import Item, Nest, in_sequence
from dialect_adapters.calyx.netlist import Netlist
from dialect_adapters.calyx.program import Program, Step
from dialect_adapters.calyx.sequences import COUNTS_CALLEES
from gaus_pass.mlir import Region, ir
from gaus_pass.mlir.adapter.region import OPERATION_OUTPUTS, OWNER_OUTPUTS
from gaus_pass.mlir.bindings import Operation

# Steps are merged if they agree in start, end and the path to done.
_Key = tuple[int, int, Hashable]


def compact(program: Program, regions: Iterable[Region], editor: Editor, *, par: bool) -> None:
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
            editor.append(sequence.op, _build(part, static, editor))
    # Only now, as an op's hash changes with its attributes.
    for step in program.steps:
        ir.remove(step.op, *OPERATION_OUTPUTS, *OWNER_OUTPUTS, COUNTS_CALLEES)
    for op in replaced:
        op.erase()
    _erase_unused_groups(program.netlist)


def _merge(steps: list[Step], region: Region, editor: Editor) -> tuple[list[Item], list[Operation]]:
    """The item that stands for each step, and the ops that merged groups replace."""
    start = region.schedule.start.tolist()
    end = (region.schedule.start + region.problem.latency).tolist()
    keys: list[_Key] = [(start[i], end[i], step.merge_path or step) for i, step in enumerate(steps)]
    together: dict[_Key, list[Step]] = defaultdict(list)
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


def _build(part: Item | Nest, static: set[Operation], editor: Editor) -> Operation:
    """The control op for `part`. It is static, and joins that set, if all within it is."""
    if isinstance(part, Item):
        return part.op
    ops = [_build(inner, static, editor) for inner in part.parts]
    is_static = static.issuperset(ops)
    nest = editor.container(f"calyx.{'static_' if is_static else ''}{part.kind}", ops[0])
    for op in ops:
        editor.append(nest, op)
    if is_static:
        static.add(nest)
    return nest


def _erase_unused_groups(netlist: Netlist) -> None:
    used = {ir.string(op, "groupName") for op in ir.walk(netlist.control)}
    for name, group in netlist.groups.items():
        if name not in used:
            group.erase()
