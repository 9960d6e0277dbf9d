"""Finds the arguments that a function overwrites, which need not be copied in before it runs."""

import math
from collections.abc import Sequence

from dialect_adapters.software.analysis.ranges import trips
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, Value, uses, walk
from dialect_adapters.software.ir.types import ShapedType, row_major
from gaus_hls.transforms.accesses import is_access
from gaus_hls.transforms.editing import Draft


def overwritten(function: Draft) -> list[int]:
    """The positions of those whose first use stores each word, before anything can read it."""
    return [
        position
        for position, value in enumerate(function.body.arguments)
        if value.is_memref and not value.stream and len(value.storages) < 2
        if _is_filled(value, function.body.ops, [])
    ]


def _is_filled(memref: Value, ops: Sequence[Op], around: list[Op]) -> bool:
    first = next((op for op in ops if memref in uses([op])), None)
    if first is not None and first.kind is Kind.FOR and memref not in first.operands:
        return _is_filled(memref, first.body.ops, [*around, first])
    parts = ShapedType.of(memref.type)
    if first is None or first.kind is not Kind.STORE or parts.layout or not all(parts.sizes):
        return False
    others = [op for op in walk(around[:1]) if memref in op.operands]
    if not all(is_access(op) and op.expressions == first.expressions for op in others):
        return False
    position, words = Affine.sum(zip(first.expressions, row_major(parts.sizes), strict=True)), 1
    for loop in sorted(around, key=lambda each: position.factor(each.iv)):
        count, factor = trips(loop), position.factor(loop.iv)
        if not count or len(loop.lower) > 1 or factor not in (0, words):
            return False
        position, words = position.where(loop.iv, loop.lower[0]), words * (count if factor else 1)
    return position.number == 0 and words == math.prod(parts.sizes)
