"""Puts the bodies of callees in place of their calls."""

from collections.abc import Callable, Mapping

from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, blocks, clone, walk
from gaus_hls.transforms.editing import Builder, Draft, Environment, replace_op
from gaus_hls.transforms.unroll import asks_for_pipeline, one_task


def inline_asked(function: Draft, callees: Mapping[str, Draft]) -> None:
    """A pipeline cannot hold a callee's loops, so they must come where they can be unrolled."""

    def visit(block: Block, in_pipeline: bool) -> None:
        for op in list(block.ops):
            callee = _inlinable(op, callees)
            has_loops = callee and any(each.kind is Kind.FOR for each in walk(callee.body.ops))
            if callee and in_pipeline and has_loops:
                _inline(function, block, op, callee)
            for inner in op.blocks:
                visit(inner, in_pipeline or asks_for_pipeline(op))

    visit(function.body, asks_for_pipeline(function))


def inline(function: Draft, environment: Environment, ops: int = 64, tasks: bool = False) -> None:
    """Inlines callees of up to so many ops. With `tasks`, a call that is one becomes a region."""
    # Without its calls, only a directive makes it a dataflow function.
    has_tasks = tasks and function.directives.dataflow

    def is_wanted(callee: Draft) -> bool:
        return len(walk(callee.body.ops)) <= ops

    for op in list(function.body.ops) if has_tasks else ():
        if (callee := _inlinable(op, environment.callees)) and is_wanted(callee):
            replace_op(function.body, op, one_task(op, [op]))
    inline_where(function, environment.callees, is_wanted)


def inline_where(
    function: Draft, callees: Mapping[str, Draft], is_wanted: Callable[[Draft], bool]
) -> None:
    for block in list(blocks(function.body)):
        is_of_tasks = function.is_dataflow and block is function.body
        for op in () if is_of_tasks else list(block.ops):
            if (callee := _inlinable(op, callees)) and is_wanted(callee):
                _inline(function, block, op, callee)


def _inlinable(call: Op, callees: Mapping[str, Draft]) -> Draft | None:
    """The callee, unless that or the call has directives, which would lose their place."""
    callee = callees.get(call.callee or "")
    if callee is None or callee.is_dataflow or asks_for_pipeline(callee):
        return None
    names = (*call.attributes, *callee.attributes)
    return None if any(n.startswith("gaus.") or n == "no_inline" for n in names) else callee


def _inline(function: Draft, block: Block, call: Op, callee: Draft) -> None:
    images = dict(zip(callee.body.arguments, call.operands, strict=True))
    builder = Builder(call.location)
    builder.ops = clone(callee.body.ops, images)
    builder.alias(call.results, [images[value] for value in callee.body.yields])
    replace_op(block, call, *builder.ops)
    function.note(call, f"inlined '@{callee.symbol}'")
