"""Splits a loop into several."""

from collections.abc import Sequence

from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, clone, defined, uses, walk
from gaus_hls.transforms.accesses import repeatable
from gaus_hls.transforms.dependences import LoopBand
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    holds_loops,
    is_fixed,
    replace_op,
)

MAX_PARTS = 8  # into which one loop is split
MAX_STATEMENTS = 200  # Each two statements of a body are compared.


def distribute(function: Draft, _: Environment, depth: int = 0, fine: bool = False) -> None:
    """Splits the loops from that depth on. Unless `fine`, only to set inner loops apart."""
    _split(function, function.body, depth, fine)


def _split(function: Draft, block: Block, from_depth: int, is_fine: bool) -> None:
    for op in list(block.ops):
        for inner in op.blocks:
            _split(function, inner, from_depth - (op.kind is Kind.FOR), is_fine)
        if op.kind is not Kind.FOR or from_depth > 0 or is_fixed(op):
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


def _parts(loop: Op, shared: set[Op]) -> list[list[Op]]:
    """The strongly connected sets of statements, in an order that keeps every dependence."""
    groups = _joined_by_values(loop, [op for op in loop.body.ops if op not in shared])
    if not 1 < len(groups) <= MAX_STATEMENTS:
        return groups[:1]
    nest = LoopBand([loop])
    places = [nest.places(group) for group in groups]
    position = {op: index for index, op in enumerate(walk(loop.body.ops))}
    #: Bit j of entry i says that group i must not run after group j.
    reaches = [1 << index for index in range(len(groups))]
    number = {op: index for index, group in enumerate(places) for op, _ in group}
    for each in nest.between(*places):
        one, other = number[each.first], number[each.second]
        is_ahead = position[each.first] < position[each.second]
        if not reaches[one] >> other & 1 and each.occurs("{0} >= 0" if is_ahead else "{0} > 0"):
            reaches[one] |= 1 << other
        if not reaches[other] >> one & 1 and each.occurs("{0} < 0" if is_ahead else "{0} <= 0"):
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
        if merged and not any(op.kind is Kind.FOR or holds_loops(op) for op in merged[-1] + part):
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
    builder.alias(loop.results if carries else [], made.results)
    return [made, *builder.ops]
