"""Divides a function into bodies, each of which is one scheduling problem.

Branches are predicated, so their ops belong to the body around them, under guards.
"""

from collections.abc import Callable, Iterable, Iterator

from dialect_adapters.software.ir.operations import BRANCHES, Kind
from dialect_adapters.software.ir.program import Block, Function, Guard, Op, Value, clone_block


def find_bodies(function: Function, is_one_pipeline: Callable[[Op], bool]) -> None:
    """Sets the fields of the IR that say so. `is_one_pipeline` is asked of each while loop."""

    def add_body(block: Block, parent: Op | None, owner: Op) -> None:
        block.parent, block.depth = parent, parent.home.depth + 1 if parent else 0
        for value in block.arguments:
            value.home = block
        add_steps(block, block, (), owner)
        if parent and parent.kind is Kind.WHILE and parent.iterates:
            # The second block's arguments are other names for what the condition passes on.
            block.test, second = block.end, parent.blocks[1]
            block.test.operands = block.test.captures = block.yields[:1]
            block.steps.append(block.test)
            images = dict(zip(second.arguments, block.yields[1:], strict=True))
            second.arguments = []
            second = parent.blocks[1] = clone_block(second, images)
            add_steps(second, block, (Guard(block.test, 0),), owner)
            block.terminator = second.terminator
        if parent and parent.iterates:
            passed = block.end.operands
            carried = block.arguments[len(block.arguments) - len(passed) :]
            block.carried = dict(zip(carried, passed, strict=True))

    def add_steps(block: Block, body: Block, guards: tuple[Guard, ...], owner: Op) -> None:
        for op in block.ops:
            op.parent, op.guards, op.captures, op.home = owner, guards, op.inputs, body
            for value in op.results:
                value.home = body
            if op.kind in BRANCHES:
                for side, inner in enumerate(op.blocks):
                    add_steps(inner, body, (*guards, Guard(op, side)), op)
                op.captures = [*op.inputs, *(v for inner in op.blocks for v in inner.yields)]
            elif op.blocks:
                add_compound(op)
            body.steps.append(op)
        end = block.terminator = block.end.like(operands=block.yields)
        end.parent, end.captures = owner, block.yields

    def add_compound(op: Op) -> None:
        is_pipeline = op.kind is Kind.WHILE and len(op.blocks) == 2 and is_one_pipeline(op)
        op.iterates = is_pipeline or op.kind in (Kind.FOR, Kind.PARALLEL)
        op.bodies, op.captures = op.blocks[:1] if op.iterates else op.blocks, list(op.inputs)
        for body in op.bodies:
            add_body(body, op, op)
            read = [value for step in (*body.steps, body.end) for value in step.captures]
            op.captures += dict.fromkeys(v for v in (*read, *body.yields) if v.home is not body)

    if not function.bodies:
        function.bodies = function.blocks
        for block in function.blocks:
            add_body(block, None, function)


def all_steps(bodies: Iterable[Block]) -> Iterator[Op]:
    """The steps of `bodies`, each before those of the bodies inside it."""
    for body in bodies:
        for step in body.steps:
            yield step
            yield from all_steps(step.bodies)


def needs(step: Op) -> list[Value]:
    """The values that must be there when it starts: what it reads, and what decides if it runs."""
    return [*step.captures, *(deciding_values(step) if step.is_predicated else ())]


def deciding_values(step: Op) -> list[Value]:
    return [value for guard in step.guards for value in guard.branch.inputs]
