"""Removes the carried counters that a loop's own variable implies."""

from dialect_adapters.software.analysis.ranges import stride, trips
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Opcode
from dialect_adapters.software.ir.types import INDEX_WIDTH
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    is_fixed,
    loops,
    put,
    replace_op,
)


def derive_counters(function: Draft, _: Environment) -> None:
    """x += c in each iteration is x = first + c · n, which subscripts can use."""
    for block, loop in loops(function.body):
        inside, after = Builder(loop.location), Builder(loop.location)
        for position, carried in enumerate(loop.carried):
            step, first = stride(carried, loop.body.yields[position]), loop.operands[position]
            is_small = 0 < abs(step or 0) < 1 << 31 and 0 < (carried.width or 0) <= INDEX_WIDTH
            if not (step and is_small) or len(loop.lower) > 1 or is_fixed(loop):
                continue
            offset = inside.apply((Affine.of(loop.iv) - loop.lower[0]) * step)
            now = inside.binary(
                Opcode.ADDI, first, inside.cast(Opcode.INDEX_CAST, offset, first.type)
            )
            own = put(loop.body.arguments, position + 1, carried.like(), loop)
            inside.alias([carried], [now])
            loop.body.yields[position] = inside.binary(Opcode.ADDI, own, step)
            if (count := trips(loop)) is not None:
                result = loop.results[position]
                put(loop.results, position, result.like(), loop)
                after.alias([result], [after.binary(Opcode.ADDI, first, count * step)])
        if inside.ops:
            loop.body.ops[:0] = inside.ops
            replace_op(block, loop, loop, *after.ops)
            function.note(loop, "derived a counter from the loop's variable")
