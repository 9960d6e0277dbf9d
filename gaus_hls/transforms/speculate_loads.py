"""Moves loads out of the branches in a loop, so that they start sooner, or become one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dialect_adapters.software.analysis.aliases import is_origin
from dialect_adapters.software.analysis.ranges import is_in_bounds
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, defined, walk
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.accesses import ElementRef, MemoryUse
from gaus_hls.transforms.editing import Builder, Draft, Environment, become_alias, replace_op


def speculate_loads(function: Draft, _: Environment, repeated: bool = False) -> None:
    """Makes guarded loads always run. With `repeated`, it merges those of one word instead."""
    for loop in walk(function.body.ops):
        if loop.definition.kind in (Kind.FOR, Kind.WHILE):
            _speculate(function, loop.body, repeated)


def _speculate(function: Draft, body: Block, repeated: bool) -> None:
    found = defaultdict[ElementRef, list[tuple[Op, Op]]](list)
    for top in body.ops:
        for load in _loads([top]):
            found[ElementRef.of(load)].append((top, load))
    footprint = MemoryUse(body.ops)
    for element, loads in found.items():
        if not (len(loads) > 1 if repeated else is_in_bounds(*element)):
            continue
        (top, first), sizes = loads[0], ShapedType.of(element.memref.type).sizes
        is_fixed = not (footprint.writes_to(element.memref) or element.varies_with(defined([top])))
        if top is first or not (is_fixed and is_origin(element.memref) and all(sizes)):
            continue
        builder, at = Builder(first.location), list(element.at)
        for dim, size in enumerate(() if is_in_bounds(*element) else sizes):
            opcode = Opcode.ANDI if size.bit_count() == 1 else Opcode.MINUI
            at[dim] = Affine.of(builder.binary(opcode, builder.apply(at[dim]), size - 1))
        word = builder.load(element.memref, at)
        replace_op(body, top, *builder.ops, top)
        for _, load in loads:
            become_alias(load, word)
        function.note(first, "moved a load out of its branch")


def _loads(ops: Sequence[Op]) -> Iterator[Op]:
    for op in ops:
        if op.kind is Kind.LOAD:
            yield op
        for side in op.blocks if op.kind is Kind.IF else ():
            yield from _loads(side.ops)
