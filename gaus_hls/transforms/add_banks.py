"""Gives local buffers the banks that let the accesses of one iteration share a cycle."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from dialect_adapters.software.directives.memories import PARTITION
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, Value, uses, walk
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.accesses import MemoryUse
from gaus_hls.transforms.editing import Draft, Environment, holds_loops, is_plain_local

MAX_BANKS = 256  # of one buffer


def add_banks(function: Draft, _: Environment) -> None:
    """Gives local buffers cyclic banks, but not those that a callee or a view may see."""
    ops = function.body.ops
    footprint = MemoryUse(ops)
    other_uses = Counter([*uses(ops), *function.body.yields])
    other_uses.subtract(op.memref for op in footprint.loads + footprint.stores)
    other_uses.subtract(op.memref for op in walk(ops) if op.kind is Kind.DEALLOCATE)
    innermost = [op for op in walk(ops) if op.kind is Kind.FOR and not holds_loops(op)]
    groups = defaultdict[Value, list[list[Op]]](list)
    for body in [loop.body.ops for loop in innermost] or [ops]:
        inside, by_memref = MemoryUse(body), defaultdict(list)
        for access in inside.loads + inside.stores:
            by_memref[access.memref].append(access)
        for memref, accesses in by_memref.items():
            groups[memref].append(accesses)
    for memref, bodies in groups.items():
        op = memref.owner
        if (
            op
            and is_plain_local(memref)
            and not other_uses[memref]
            and PARTITION not in op.attributes
            and (factors := _factors(ShapedType.of(memref.type).shape, bodies))
        ):
            entries = (f'{{dim = {d}, kind = "cyclic", factor = {n}}}' for d, n in factors.items())
            op.set_attribute(PARTITION, f"[{', '.join(entries)}]")
            function.note(op, f"divided a local buffer into {math.prod(factors.values())} banks")


def _factors(shape: Sequence[int | None], bodies: Sequence[Sequence[Op]]) -> dict[int, int]:
    """For each dimension, the least cyclic factor that parts the subscripts a constant apart."""
    factors: dict[int, int] = {}
    for dim, size in enumerate(shape):
        gaps: set[int] = set()
        for accesses in bodies:
            offsets = defaultdict[Affine, set[int]](set)
            for subscript in (op.expressions[dim] for op in accesses):
                offsets[Affine(subscript.terms)].add(subscript.constant)
            few = (each for each in offsets.values() if len(each) <= MAX_BANKS)
            gaps.update(
                one - other for each in few for one in each for other in each if one > other
            )
        allowed = range(1, min(size or 1, MAX_BANKS // math.prod(factors.values())) + 1)
        if (factor := next((n for n in allowed if all(gap % n for gap in gaps)), 1)) > 1:
            factors[dim] = factor
    return factors
