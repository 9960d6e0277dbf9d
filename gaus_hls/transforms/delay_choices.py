"""Moves a select to the end of a recurrence, where the next iteration can bet on its condition."""

from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Op, blocks, clone, walk
from gaus_hls.transforms.editing import Builder, Draft, Environment, become_alias, replace_op


def delay_choices(function: Draft, environment: Environment) -> None:
    """Turns a carried `select(c, a, b) + k` into `select(c, a + k, b + k)`, for any logic."""
    homes = {op: block for block in blocks(function.body) for op in block.ops}
    for loop in (e for e in walk(function.body.ops) if e.definition.kind in (Kind.FOR, Kind.WHILE)):
        own = (value.producer for block in loop.blocks for value in block.yields)
        for op in dict.fromkeys(each for each in own if each and homes[each] in loop.blocks):
            if (choice := _choice_in(op)) and not environment.latency(op):
                builder, sides = Builder(op.location), []
                for side in choice.operands[1:]:
                    builder.ops += clone([op], {choice.result: side})
                    sides.append(builder.ops[-1].result)
                become_alias(op, builder.select(choice.operands[0], *sides))
                replace_op(homes[op], op, *builder.ops, op)
                function.note(op, "computed both sides of a select, and chose last")


def _choice_in(op: Op) -> Op | None:
    """The select that gives it its only operand that is no constant."""
    inputs = [each for each in op.operands if each.constant is None]
    is_plain = (
        op.kind is Kind.COMPUTE and op.is_speculatable and len(op.results) == len(inputs) == 1
    )
    choice = inputs[0].producer if is_plain else None
    is_choice = choice and choice.opcode is Opcode.SELECT and choice.operands[0].type == "i1"
    return choice if is_choice else None
