"""Gives local buffers the banks that let the accesses of one iteration share a cycle."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from dialect_adapters.software.directives.memories import PARTITION
from dialect_adapters.software.prepare.accesses import Footprint
from dialect_adapters.software.prepare.expressions import Affine
from dialect_adapters.software.prepare.program import (
    Function,
    Kind,
    Op,
    Value,
    holds_loops,
    uses,
    walk,
)

MAX_BANKS = 256  # of one buffer


def add_banks(function: Function) -> None:
    """A buffer that a callee or a view may see, or that has banks already, stays as it is."""
    ops = function.body.ops
    footprint = Footprint(ops)
    other_uses = Counter([*uses(ops), *function.body.yields])
    other_uses.subtract(op.memref for op in footprint.loads + footprint.stores)
    other_uses.subtract(op.memref for op in walk(ops) if op.kind is Kind.DEALLOCATE)
    innermost = [op for op in walk(ops) if op.kind is Kind.LOOP and not holds_loops(op)]
    groups = defaultdict[Value, list[list[Op]]](list)
    for body in [loop.body.ops for loop in innermost] or [ops]:
        inside, by_memref = Footprint(body), defaultdict(list)
        for op in inside.loads + inside.stores:
            by_memref[op.memref].append(op)
        for memref, accesses in by_memref.items():
            groups[memref].append(accesses)
    for memref, bodies in groups.items():
        if memref.buffer and memref.buffer.is_plain_local and not other_uses[memref]:
            _partition(function, memref, _factors(memref.buffer.shape, bodies))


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


def _partition(function: Function, memref: Value, factors: Mapping[int, int]) -> None:
    entries = (f'{{dim = {d}, kind = "cyclic", factor = {n}}}' for d, n in factors.items())
    stated = {PARTITION: f"[{', '.join(entries)}]"} if factors else {}
    if (op := memref.producer) and stated and PARTITION not in op.attributes:
        op.attributes = {**op.attributes, **stated}
        function.note(op, f"divided a local buffer into {math.prod(factors.values())} banks")
    elif memref in function.body.arguments:  # A nest on its own gets local buffers as arguments.
        described = list(function.argument_attributes)
        position = function.body.arguments.index(memref)
        described[position] = {**stated, **described[position]}
        function.argument_attributes = described
