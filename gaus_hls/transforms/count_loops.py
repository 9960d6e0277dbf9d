"""Turns the while loops whose trips are known when they start into counted loops."""

from collections.abc import Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.ranges import interval, stride, whole
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value, blocks, clone, defined
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    become_alias,
    has_demands,
    has_zero,
    replace_op,
)
from gaus_hls.transforms.normalize import counted

_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_SWAPPED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


class _Test(NamedTuple):
    """The loop goes on for as long as the comparison `op` gives `truth`."""

    op: Op
    truth: bool

    def resolved(self, value: Value) -> Value | int:
        """What `value` is in such an iteration."""
        op = value.producer
        if op is self.op or op is None or value.constant is not None:
            return -self.truth if op is self.op else value.constant if op else value  # type: ignore[return-value]
        if op.operands and (op.kind is Kind.IF or op.opcode is Opcode.SELECT):
            if isinstance(holds := self.resolved(op.operands[0]), int):
                sides = [each.yields[op.results.index(value)] for each in op.blocks]
                return self.resolved((sides or op.operands[1:])[not holds])
        elif value.type == "i1" and op.opcode and op.definition.is_modular:
            known = [each for each in map(self.resolved, op.operands) if isinstance(each, int)]
            if len(known) == len(op.operands):
                return -((op.definition.fold or int)(*known) & 1)
        return value


def count_loops(function: Draft) -> None:
    for block in list(blocks(function.body)):
        for loop in [op for op in block.ops if op.definition.kind is Kind.WHILE]:
            if len(loop.blocks) == 2 and not has_demands(loop) and (ops := _as_counted(loop)):
                replace_op(block, loop, *ops)
                function.note(loop, "turned a while loop into a counted one")


def _as_counted(loop: Op) -> list[Op]:
    first, builder = loop.body, Builder(loop.location)
    for op in (each for each in first.ops if each.opcode is Opcode.CMPI):
        outcomes = [_Test(op, truth).resolved(first.yields[0]) for truth in (False, True)]
        test = _Test(op, outcomes == [0, -1])
        if outcomes in ([0, -1], [-1, 0]) and (extent := _extent(builder, loop, test)):
            return [*builder.ops, *_replacement(loop, test, *extent)]
    return []


def _extent(builder: Builder, loop: Op, test: _Test) -> tuple[Affine, Affine, int] | None:
    """The bounds and the step of a loop that has an iteration for each test that passes."""
    first, second = loop.blocks
    (tested, bound), predicate, inside = test.op.operands, test.op.predicate, defined([loop])
    relation = predicate[-2:] if test.truth else _OPPOSITE[predicate[-2:]]
    if bound in inside:
        tested, bound, relation = bound, tested, _SWAPPED[relation]
    if bound in inside or not 1 < (width := tested.width or 0) <= INDEX_WIDTH:
        return None
    for argument, start, passed in zip(first.arguments, loop.operands, second.yields, strict=True):
        if (offset := stride(argument, tested)) is None:
            continue
        parts = zip(second.arguments, first.yields[1:], strict=True)
        for own, given in ((own, test.resolved(given)) for own, given in parts):
            amounts = stride(own, passed), isinstance(given, Value) and stride(argument, given)
            if None not in amounts and isinstance(given, Value) and (step := sum(amounts)):  # type: ignore[arg-type]
                start = builder.binary(Opcode.ADDI, start, offset)
                is_unsigned = predicate[0] == "u" or (relation == "ne" and width < INDEX_WIDTH)
                return _between(builder, (start, bound), relation, step, is_unsigned)
    return None


def _between(
    builder: Builder, ends: tuple[Value, Value], relation: str, step: int, is_unsigned: bool
) -> tuple[Affine, Affine, int] | None:
    """None unless the counter reaches the bound before it wraps around."""
    width, ranges = ends[0].width or 0, list(map(interval, ends))
    limits, opcode = whole(width), Opcode.INDEX_CAST
    if relation == "ne" and abs(step) == 1 and width < INDEX_WIDTH:
        gap = builder.binary(Opcode.SUBI, *ends[::-step])
        return Affine(), Affine.of(builder.cast(Opcode.INDEX_CASTUI, gap, INDEX)), 1
    if is_unsigned and min(ranges)[0] < 0:
        if width == INDEX_WIDTH:
            return None
        limits, opcode = (0, (1 << width) - 1), Opcode.INDEX_CASTUI
        ranges = [each if each[0] >= 0 else limits for each in ranges]
    elif is_unsigned:
        limits = 0, limits[1]
    lower, upper = (Affine.of(builder.cast(opcode, each, INDEX)) for each in ends)
    (start, bound), is_closed = ranges, relation in ("le", "ge")
    if step < 0:  # Mirrored, it counts up.
        lower, upper, relation = upper, lower, _SWAPPED[relation]
        start, bound, limits = ((-high, -low) for low, high in (start, bound, limits))
    if relation == "ne" and start[1] <= bound[0]:
        is_met = start[0] == start[1] and bound[0] == bound[1] and not (bound[0] - start[0]) % step
        return (lower, upper, abs(step)) if is_met or abs(step) == 1 else None
    is_safe = relation in ("lt", "le") and bound[1] + is_closed + abs(step) - 1 <= limits[1]
    is_safe &= not is_closed or max(map(abs, (*start, *bound))) < 1 << INDEX_WIDTH - 2
    return (lower, upper + is_closed, abs(step)) if is_safe else None


def _replacement(loop: Op, test: _Test, lower: Affine, upper: Affine, step: int) -> list[Op]:
    first, second = loop.blocks
    before, inside, after = (Builder(loop.location) for _ in range(3))

    def run(builder: Builder, given: Sequence[Value], truth: bool | None) -> list[Value]:
        images = dict(zip(first.arguments, given, strict=True))
        known = builder.integer(bool(truth), "i1")
        builder.ops += (ops := clone(first.ops, images))
        if truth is not None:
            become_alias(ops[first.ops.index(test.op)], known)
        return [images.get(each, each) for each in first.yields[1:]]

    # A loop that tests last has one more iteration, and any other one more test.
    work = (op for op in first.ops if not op.is_pure and op.kind is not Kind.IF)
    tests_last = any(work) and not second.ops and all(has_zero(e.type) for e in loop.results)
    carried = [each.like() for each in first.arguments]
    passed = run(inside, carried, None if tests_last else test.truth)
    images = dict(zip(second.arguments, passed, strict=True))
    inside.ops += clone(second.ops, images)
    operands, yields = list(loop.operands), [images.get(each, each) for each in second.yields]
    if tests_last:
        upper = Affine.of(before.apply(lower, upper)) + step
        operands += (before.zero(each.type) for each in passed)
        carried, yields = carried + [each.like() for each in passed], yields + passed
    body = Block([Value(INDEX), *carried], inside.ops, yields)
    made = Builder(loop.location).add("scf.for", operands, *(e.type for e in yields), blocks=[body])
    made.attributes, made.directives = loop.attributes, loop.directives
    made.set_bounds([lower], [upper])
    last = made.results[len(loop.operands) :]
    after.alias(loop.results, last if tests_last else run(after, made.results, not test.truth))
    return [*before.ops, *counted(made, step), *after.ops]
