"""Puts the bodies of callees in place of their calls."""

from collections.abc import Mapping

from dialect_adapters.software.prepare.building import Builder
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Kind,
    Op,
    clone,
    replace_op,
    walk,
)
from dialect_adapters.software.prepare.unrolling import asks_for_pipeline

MAX_INLINED_OPS = 64  # of a callee that nothing asks to inline


def callee_name(op: Op) -> str | None:
    return op.attributes["callee"].handle.value if op.name == "func.call" else None  # type: ignore[attr-defined]


def inline_asked(function: Function, callees: Mapping[str, Function]) -> None:
    """A pipeline cannot hold a callee's loops, so they must come where they can be unrolled."""

    def visit(block: Block, in_pipeline: bool) -> None:
        for op in list(block.ops):
            callee = _inlinable(op, callees)
            has_loops = callee and any(each.kind is Kind.LOOP for each in walk(callee.body.ops))
            if callee and in_pipeline and has_loops:
                _inline(function, block, op, callee)
            for inner in op.blocks:
                visit(inner, in_pipeline or asks_for_pipeline(op))

    visit(function.body, asks_for_pipeline(function))


def inline_small(function: Function, callees: Mapping[str, Function]) -> None:
    """The calls at the top of a dataflow function are its tasks, and stay."""

    def visit(block: Block) -> None:
        for op in list(block.ops):
            callee = _inlinable(op, callees)
            is_task = function.is_dataflow and block is function.body
            if callee and not is_task and sum(1 for _ in walk(callee.body.ops)) <= MAX_INLINED_OPS:
                _inline(function, block, op, callee)
            for inner in op.blocks:
                visit(inner)

    visit(function.body)


def _inlinable(call: Op, callees: Mapping[str, Function]) -> Function | None:
    """The callee, unless that or the call has directives, which would lose their place."""
    callee = callees.get(callee_name(call) or "")
    if callee is None or callee.is_dataflow or asks_for_pipeline(callee):
        return None
    names = (*call.attributes, *callee.attributes)
    if any(name.startswith("gaus.") or name == "no_inline" for name in names):
        return None
    # What is known of a view or a choice of memrefs holds in the callee's terms only.
    made = (op for op in walk(callee.body.ops) if op.kind is not Kind.ALLOCATE)
    values = (v for op in made if op.name != "memref.get_global" for v in op.results)
    return None if any(value.buffer for value in values) else callee


def _inline(function: Function, block: Block, call: Op, callee: Function) -> None:
    images = dict(zip(callee.body.arguments, call.operands, strict=True))
    builder = Builder(call.location)
    builder.ops = clone(callee.body.ops, images)
    builder.copy(call.results, [images[value] for value in callee.body.yields])
    replace_op(block, call, *builder.ops)
    function.note(call, f"inlined '@{callee.name}'")
