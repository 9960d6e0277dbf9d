"""Moves what does not change in a loop out of it."""

from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import blocks, defined
from gaus_hls.transforms.editing import Draft, Environment, is_fixed


def hoist(function: Draft, _: Environment) -> None:
    """Moves each pure op out of the loops in which it does not change."""
    for block in blocks(function.body):
        for loop in [op for op in block.ops if op.kind is Kind.FOR and not is_fixed(op)]:
            varying, moved = defined([loop]), []
            for op in loop.body.ops:
                is_movable = op.is_pure and op.is_speculatable and op.kind is not Kind.APPLY
                if is_movable and varying.isdisjoint(op.inputs):
                    varying.difference_update(op.results)
                    moved.append(op)
            if moved:
                loop.body.ops = [op for op in loop.body.ops if op not in moved]
                position = block.ops.index(loop)
                block.ops[position:position] = moved
                function.note(loop, "hoisted what does not change in a loop")
