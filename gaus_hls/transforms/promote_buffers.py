"""Keeps small local buffers in registers."""

from collections import Counter

from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import blocks, uses
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.accesses import ElementRef, MemoryUse, may_thread, thread
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    has_zero,
    is_plain_local,
    replace_op,
)

MAX_REGISTERS = 256  # words of one buffer


def promote_buffers(function: Draft, _: Environment) -> None:
    """Each element of a local buffer whose subscripts are all constant becomes a value."""
    counts = Counter([*uses(function.body.ops), *function.body.yields])
    for block in list(blocks(function.body)):
        for op in [each for each in block.ops if each.kind is Kind.ALLOCATE]:
            memref, footprint = op.result, MemoryUse(block.ops)
            accesses = [
                each for each in footprint.loads + footprint.stores if each.memref is memref
            ]
            elements = dict.fromkeys(map(ElementRef.of, accesses))
            word = ShapedType.of(memref.type).element
            if (
                is_plain_local(memref)
                and has_zero(word)
                and counts[memref] == len(accesses) + footprint.freed.count(memref) - 1
                and 0 < len(elements) <= MAX_REGISTERS
                and not any(subscript.terms for each in elements for subscript in each.at)
                and may_thread(block.ops, memref)
            ):
                builder = Builder(op.location)
                zero = builder.zero(word)
                for element in elements:
                    thread(block.ops, element, zero)
                replace_op(block, op, op, *builder.ops)
                function.note(op, "kept a local buffer in registers")
