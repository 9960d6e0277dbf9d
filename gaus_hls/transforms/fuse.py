"""Joins loops that lie side by side."""

from collections.abc import Sequence

from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, Value, clone, uses, walk
from gaus_hls.transforms.dependences import LoopBand
from gaus_hls.transforms.editing import Builder, Draft, Environment, drop_promises, is_fixed, loops


def fuse(function: Draft, _: Environment, loop: int | None = None) -> None:
    """Joins the loop of that number, or the first nest, with the next, and so on inside them."""
    every = loops(function.body)
    at_top = [pair for pair in every if pair[0] is function.body]
    for block, first in at_top[:1] if loop is None else every[loop : loop + 1]:
        while True:
            last = [op for op in first.body.ops if op.kind is Kind.FOR][-1:]
            if not ((joined := _fuse(function, block, first)) and last):
                break
            block, first = joined.body, last[0]


def _fuse(function: Draft, block: Block, first: Op) -> Op | None:
    """Joins the loop `first` with the next loop, if that is legal, and returns the new loop."""
    position = block.ops.index(first)
    later = block.ops[position + 1 :]
    second = next((op for op in later if not op.is_pure), None)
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
    nest = LoopBand([first], added)
    found = nest.between(nest.places(first.body.ops), nest.places(added))
    return any(each.occurs("{0} < 0") for each in found)


def _are_alike(first: Op, second: Op) -> bool:
    if second.kind is not Kind.FOR or is_fixed(first) or is_fixed(second):
        return False
    if len(first.expressions) != 2 or len(second.expressions) != 2:
        return False
    asked = [(d.pipeline, d.target_ii, d.flatten) for d in (first.directives, second.directives)]
    lengths = [loop.upper[0] - loop.lower[0] for loop in (first, second)]
    return lengths[0] == lengths[1] and asked[1] in (asked[0], (None, None, None))
