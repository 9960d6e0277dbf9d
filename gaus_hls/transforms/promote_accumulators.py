"""Keeps an element in a register while a loop runs."""

from dialect_adapters.software.analysis.ranges import is_in_bounds, least_trips
from dialect_adapters.software.ir.program import Block, Op, defined
from gaus_hls.transforms.accesses import ElementRef, MemoryUse, is_access, may_thread, thread
from gaus_hls.transforms.editing import Builder, Draft, Environment, is_fixed, loops, replace_op


def promote_accumulators(function: Draft, _: Environment, outermost: bool = False) -> None:
    """An element that a loop uses throughout is loaded before it, and stored after it."""
    for block, loop in reversed(loops(function.body)):
        if not is_fixed(loop) and (block is function.body or not outermost):
            promote(function, block, loop)


def promote(function: Draft, block: Block, loop: Op) -> None:
    footprint, varying = MemoryUse([loop]), defined([loop])
    accesses = footprint.loads + footprint.stores
    before, after = Builder(loop.location), Builder(loop.location)
    always = [ElementRef.of(op) for op in loop.body.ops if is_access(op)]
    stored = set(map(ElementRef.of, footprint.stores))
    elements = dict.fromkeys(map(ElementRef.of, accesses))
    for element in elements:
        others = elements if element in stored else stored
        if (
            not element.varies_with(varying)
            and not footprint.renews(element.memref)
            and not any(each != element and each.may_be(element) for each in others)
            and (is_in_bounds(*element) or (element in always and least_trips(loop) > 0))
            and may_thread([loop], element.memref)
        ):
            last = thread([loop], element, before.load(*element))
            if element in stored:
                after.store(last, *element)
    if before.ops:
        replace_op(block, loop, *before.ops, loop, *after.ops)
        kept = "an accumulator" if after.ops else "a word that it only reads"
        function.note(loop, f"kept {kept} in a register")
