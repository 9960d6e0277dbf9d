"""Removes loads and stores that an access in between keeps only because it might be the same."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value, blocks
from gaus_hls.transforms.accesses import ElementRef, MemoryUse, is_access
from gaus_hls.transforms.editing import Builder, Draft, Environment, become_alias, replace_op

_MOST_BETWEEN = 4  # Each takes a comparator and a multiplexer.
_REACH = 256  # ops


def compare_subscripts(function: Draft, _: Environment) -> None:
    """Forwards words and removes overwritten stores where only the data tells what meets."""
    for block in blocks(function.body):
        for kind, remove in ((Kind.LOAD, _remove_load), (Kind.STORE, _remove_store)):
            for op in [each for each in block.ops if each.kind is kind]:
                if remove(block, op):
                    function.note(op, "compared two subscripts in place of an access")


def _remove_load(block: Block, load: Op) -> bool:
    position = block.ops.index(load)
    earlier = block.ops[max(position - _REACH, 0) : position][::-1]
    if not (found := _up_to_the_same(load, earlier, Kind.STORE)):
        return False
    *between, source = found
    builder, word = Builder(load.location), source.result if source.results else source.stored
    for store in (each for each in reversed(between) if each.kind is Kind.STORE):
        word = builder.select(_are_same(builder, store, load), store.stored, word)
    become_alias(load, word)
    replace_op(block, load, *builder.ops, load)
    return True


def _remove_store(block: Block, store: Op) -> bool:
    position = block.ops.index(store) + 1
    later = _up_to_the_same(store, block.ops[position : position + _REACH], Kind.LOAD)
    kinds = [each.kind for each in later]
    loads = later[: kinds.count(Kind.LOAD)]
    # A load after another store could not tell which of the two it has seen.
    if not later or later[-1] in loads or any(each.kind is Kind.STORE for each in loads):
        return False
    for load in loads:
        builder = Builder(load.location)
        word = builder.load(*ElementRef.of(load))
        become_alias(load, builder.select(_are_same(builder, store, load), store.stored, word))
        replace_op(block, load, *builder.ops, load)
    block.ops.remove(store)
    return True


def _up_to_the_same(access: Op, ops: Iterable[Op], counted: Kind) -> list[Op]:
    """The accesses among `ops` that may meet it, up to one that does. Empty if that is too far."""
    element, found = ElementRef.of(access), []
    for op in ops:
        if is_access(op) and op.memref is element.view:
            found += [op] * element.may_be(other := ElementRef.of(op))
            if other == element:
                return found
            if sum(each.kind is counted for each in found) > _MOST_BETWEEN:
                break
        elif not op.is_pure:
            footprint = MemoryUse([op])
            if footprint.may_write(element) or (
                counted is Kind.LOAD and footprint.may_read(element)
            ):
                break
    return []


def _are_same(builder: Builder, one: Op, other: Op) -> Value:
    tests: Sequence[Value] = [
        builder.compare("eq", builder.apply(left), builder.apply(right))
        for left, right in zip(one.expressions, other.expressions, strict=True)
        if left != right
    ]
    return reduce(partial(builder.binary, Opcode.ANDI), tests)
