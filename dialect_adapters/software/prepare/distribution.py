"""Splits a loop into several, and joins loops that lie side by side."""

from collections.abc import Sequence
from itertools import combinations

from dialect_adapters.software.prepare.accesses import Footprint
from dialect_adapters.software.prepare.building import Builder
from dialect_adapters.software.prepare.dependences import Nest
from dialect_adapters.software.prepare.expressions import Affine
from dialect_adapters.software.prepare.loop_directives import drop_promises, is_fixed
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Kind,
    Op,
    Value,
    clone,
    defined,
    holds_loops,
    replace_op,
    uses,
    walk,
)

MAX_PARTS = 8  # into which one loop is split
MAX_STATEMENTS = 200  # Each two statements of a body are compared.


def repeatable(loop: Op) -> list[Op]:
    """The ops of its body that give the same result wherever in an iteration they run."""
    footprint, found = Footprint([loop]), []
    varying = defined(loop.body.ops) | set(loop.carried)
    for op in loop.body.ops:
        is_read_only = op.kind is Kind.LOAD and not footprint.writes_to(op.memref)
        if (op.kind in (Kind.PURE, Kind.APPLY) or is_read_only) and varying.isdisjoint(op.inputs):
            varying.difference_update(op.results)
            found.append(op)
    return found


def distribute(function: Function, block: Block, from_depth: int, is_fine: bool) -> None:
    """Splits the loops from that depth on. Unless `is_fine`, only to set inner loops apart."""
    for op in list(block.ops):
        for inner in op.blocks:
            distribute(function, inner, from_depth - (op.kind is Kind.LOOP), is_fine)
        if op.kind is not Kind.LOOP or from_depth > 0 or is_fixed(op):
            continue
        shared = repeatable(op)
        parts = _parts(op, set(shared))
        if not is_fine or len(parts) > MAX_PARTS:
            parts = _coarse(parts)
        if 1 < len(parts) <= MAX_PARTS:
            replace_op(
                block, op, *(each for part in parts for each in _loop_of(op, {*part, *shared}))
            )
            function.note(op, f"distributed a loop into {len(parts)}")


def fuse(function: Function, block: Block, first: Op) -> Op | None:
    """Joins the loop `first` with the next loop, if that is legal, and returns the new loop."""
    position = block.ops.index(first)
    later = block.ops[position + 1 :]
    second = next(
        (op for op in later if op.kind is not Kind.PURE and op.kind is not Kind.APPLY), None
    )
    if second is None or not _are_alike(first, second):
        return None
    between = later[: later.index(second)]
    if not set(first.results).isdisjoint(uses([*between, second])):
        return None
    builder, images = Builder(second.location), dict[Value, Value]()
    images[second.iv] = builder.apply(second.lower[0] - first.lower[0] + first.iv)
    images.update((each, each.like()) for each in second.carried)
    added = [*builder.ops, *clone(second.body.ops, images)]
    if _needs_the_whole_of(first, added, images[second.iv], builder.ops[0].expressions[0]):
        return None
    joined = first.like(
        operands=first.operands + second.operands,
        results=first.results + second.results,
        blocks=[
            Block(
                first.body.arguments + [images[each] for each in second.carried],
                first.body.ops + added,
                first.body.yields + [images.get(each, each) for each in second.body.yields],
            )
        ],
    )
    drop_promises(joined)
    block.ops[position : position + len(between) + 2] = [*between, joined]
    function.note(second, "fused a loop with the one before")
    return joined


def _needs_the_whole_of(first: Op, added: Sequence[Op], counter: Value, equals: Affine) -> bool:
    """Whether an iteration of `added` depends on a later one of `first`."""
    for op in walk(added):
        op.expressions = tuple(each.where(counter, equals) for each in op.expressions)
    nest = Nest([first], added)
    found = nest.between(nest.touches(first.body.ops), nest.touches(added))
    return any(each.occurs("d0 < 0") for each in found)


def _are_alike(first: Op, second: Op) -> bool:
    if second.kind is not Kind.LOOP or is_fixed(first) or is_fixed(second):
        return False
    if len(first.expressions) != 2 or len(second.expressions) != 2:
        return False
    asked = [(d.pipeline, d.target_ii, d.flatten) for d in (first.directives, second.directives)]
    lengths = [loop.upper[0] - loop.lower[0] for loop in (first, second)]
    return lengths[0] == lengths[1] and asked[1] in (asked[0], (None, None, None))


def _parts(loop: Op, shared: set[Op]) -> list[list[Op]]:
    """The strongly connected sets of statements, in an order that keeps every dependence."""
    groups = _joined_by_values(loop, [op for op in loop.body.ops if op not in shared])
    if not 1 < len(groups) <= MAX_STATEMENTS:
        return groups[:1]
    nest = Nest([loop])
    touches = [nest.touches(group) for group in groups]
    position = {op: index for index, op in enumerate(walk(loop.body.ops))}
    #: Bit j of entry i says that group i must not run after group j.
    reaches = [1 << index for index in range(len(groups))]
    for one, other in combinations(range(len(groups)), 2):
        for each in nest.between(touches[one], touches[other]):
            is_ahead = position[each.first] < position[each.second]
            if not reaches[one] >> other & 1 and each.occurs("d0 >= 0" if is_ahead else "d0 > 0"):
                reaches[one] |= 1 << other
            if not reaches[other] >> one & 1 and each.occurs("d0 < 0" if is_ahead else "d0 <= 0"):
                reaches[other] |= 1 << one
    for middle in range(len(groups)):
        reaches = [each | reaches[middle] if each >> middle & 1 else each for each in reaches]
    pending: dict[int, list[Op]] = {}
    for reach, group in zip(reaches, groups, strict=True):
        pending.setdefault(reach, []).extend(group)
    parts = []
    while pending:
        ready = (r for r in pending if not any(o != r and o & r == r for o in pending))
        parts.append(pending.pop(next(ready)))
    return parts


def _joined_by_values(loop: Op, statements: Sequence[Op]) -> list[list[Op]]:
    """Statements that pass each other values stay together, as do all that carry any."""
    leader: dict[Op, Op] = {op: op for op in (*statements, loop)}

    def find(op: Op) -> Op:
        while leader[op] is not op:
            leader[op] = leader[leader[op]]
            op = leader[op]
        return op

    source = dict.fromkeys(loop.carried, loop) | {v: op for op in statements for v in op.results}
    pairs = [(op, value) for op in statements for value in uses([op])]
    for op, value in (*pairs, *((loop, value) for value in loop.body.yields)):
        if value in source:
            leader[find(op)] = find(source[value])
    groups: dict[Op, list[Op]] = {}
    for op in statements:
        groups.setdefault(find(op), []).append(op)
    return list(groups.values())


def _coarse(parts: Sequence[list[Op]]) -> list[list[Op]]:
    merged: list[list[Op]] = []
    for part in parts:
        if merged and not any(op.kind is Kind.LOOP or holds_loops(op) for op in merged[-1] + part):
            merged[-1] = merged[-1] + part
        else:
            merged.append(part)
    return merged


def _loop_of(loop: Op, kept: set[Op]) -> list[Op]:
    """A copy of `loop` with only the ops `kept`. It carries values only if no other op does."""
    ops = [op for op in loop.body.ops if op in kept]
    dropped = defined(op for op in loop.body.ops if op not in kept)
    others = uses(op for op in loop.body.ops if op not in kept)
    carries = dropped.isdisjoint(loop.body.yields) and set(loop.carried).isdisjoint(others)
    images = {each: each.like() for each in (loop.body.arguments if carries else [loop.iv])}
    body = Block(list(images.values()), clone(ops, images))
    body.yields = [images.get(each, each) for each in loop.body.yields] if carries else []
    operands = list(loop.operands) if carries else []
    made = loop.like(operands=operands, results=[each.like() for each in operands], blocks=[body])
    builder = Builder(loop.location)
    builder.copy(loop.results if carries else [], made.results)
    return [made, *builder.ops]
