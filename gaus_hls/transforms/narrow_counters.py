"""Narrows the integers that loops carry."""

from dialect_adapters.software.analysis.ranges import interval
from dialect_adapters.software.ir.operations import Opcode
from dialect_adapters.software.ir.program import Value
from dialect_adapters.software.ir.types import INDEX, width_for
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    is_fixed,
    loops,
    put,
    replace_op,
)


def narrow_counters(function: Draft, _: Environment) -> None:
    """A carried integer whose upper bits are always zero is carried without them."""
    for block, loop in loops(function.body):
        before, top, end, after = (Builder(loop.location) for _ in range(4))
        for position, carried in enumerate(loop.carried):
            if carried.width is None or is_fixed(loop):
                continue
            first, following = loop.operands[position], loop.body.yields[position]
            low, high = interval(carried)
            if (bits := width_for(low, high)) >= carried.width or low < 0 or carried.type == INDEX:
                continue
            narrow, result = f"i{bits}", loop.results[position]
            loop.operands[position] = before.cast(Opcode.TRUNCI, first, narrow)
            loop.body.yields[position] = end.cast(Opcode.TRUNCI, following, narrow)
            argument = put(loop.body.arguments, position + 1, Value(narrow), loop)
            top.alias([carried], [top.cast(Opcode.EXTUI, argument, carried.type)])
            last = put(loop.results, position, Value(narrow), loop)
            after.alias([result], [after.cast(Opcode.EXTUI, last, result.type)])
        if before.ops:
            loop.body.ops = [*top.ops, *loop.body.ops, *end.ops]
            replace_op(block, loop, *before.ops, loop, *after.ops)
            function.note(loop, "narrowed a counter")
