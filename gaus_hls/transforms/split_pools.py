"""Replaces the views of a pool of bytes by buffers of their own, or by accesses to its words."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Op, Value, blocks, uses, walk
from dialect_adapters.software.ir.types import INDEX, ShapedType, row_major, width_of
from gaus_hls.transforms.accesses import is_access
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    become_alias,
    has_zero,
    is_plain_local,
    replace_op,
)


def split_pools(function: Draft) -> None:
    ops, by_pool = walk(function.body.ops), defaultdict[Value, list[Op]](list)
    for op in (each for each in ops if each.name == "memref.view" and each.kind is Kind.VIEW):
        if len(op.operands) == 2 and has_zero(ShapedType.of(op.result.type).element):
            by_pool[op.operands[0]].append(op)
    other_uses = Counter([*uses(function.body.ops), *function.body.yields] if by_pool else ())
    other_uses.subtract(op.memref for op in ops if is_access(op) and op.memref not in by_pool)
    other_uses.subtract(op.memref for op in ops if op.kind is Kind.DEALLOCATE)
    for pool, views in by_pool.items():
        is_own = is_plain_local(pool) and other_uses[pool] == len(views)
        is_own &= not any(name.startswith("gaus.") for name in (pool.owner or function).attributes)
        if not is_own or any(each.operands[1].constant is None for each in views):
            for view in (each for each in views if not other_uses[each.result]):
                _redirect(function, view, pool, Affine.of(view.operands[1]), 1)
            continue
        builder = Builder(views[0].location)
        for group in _overlapping(views):
            starts, ends = zip(*map(_bytes_of, group), strict=True)
            parts = [ShapedType.of(each.result.type) for each in group]
            if len({*starts}) == len({*parts}) == 1 and not parts[0].space:
                buffer = builder.allocate(parts[0].sizes, parts[0].element)
                for view in group:
                    become_alias(view, buffer)
                function.note(group[0], "gave a view of a pool a buffer of its own")
            elif not any(other_uses[each.result] for each in group):
                size = math.gcd(*starts, *(_size_of(each.element) for each in parts))
                words = builder.allocate([(max(ends) - min(starts)) // size], f"i{8 * size}")
                for view, start in zip(group, starts, strict=True):
                    _redirect(function, view, words, Affine.of((start - min(starts)) // size), size)
        block = next(each for each in blocks(function.body) if pool.owner in each.ops)
        block.ops[(at := block.ops.index(pool.owner)) : at] = builder.ops  # type: ignore[arg-type]


def _bits_of(element: str) -> int:
    return width_of(element) or int(element.lstrip("bf"))


def _size_of(element: str) -> int:
    """The bytes of an element in native code."""
    size = -(-_bits_of(element) // 8)
    return 1 << (size - 1).bit_length() if size <= 8 else -(-size // 8) * 8


def _bytes_of(view: Op) -> tuple[int, int]:
    parts, start = ShapedType.of(view.result.type), view.operands[1].constant or 0
    return start, start + math.prod(parts.sizes) * _size_of(parts.element)


def _overlapping(views: Sequence[Op]) -> list[list[Op]]:
    groups, end = list[list[Op]](), -math.inf
    for view in sorted(views, key=_bytes_of):
        groups += [[]] if _bytes_of(view)[0] >= end else []
        groups[-1].append(view)
        end = max(end, _bytes_of(view)[1])
    return groups


def _redirect(function: Draft, view: Op, words: Value, first: Affine, size: int) -> None:
    """The view begins at word `first` of `words`, which have `size` bytes, the lowest first."""
    parts = ShapedType.of(view.result.type)
    element, count = parts.element, _size_of(parts.element) // size
    bits, wide = f"i{_bits_of(element)}", f"i{8 * size * count}"
    as_bits = Opcode.INDEX_CAST if element == INDEX else Opcode.BITCAST
    strides = row_major(parts.sizes)
    for block in blocks(function.body):
        for op in [each for each in block.ops if is_access(each) and each.memref is view.result]:
            builder = Builder(op.location)
            at = first + Affine.sum(zip(op.expressions, strides, strict=True)) * count
            if op.kind is Kind.STORE:
                value = builder.cast(Opcode.EXTUI, builder.cast(as_bits, op.stored, bits), wide)
                for part in range(count):
                    moved = builder.binary(Opcode.SHRUI, value, 8 * size * part)
                    builder.store(
                        builder.cast(Opcode.TRUNCI, moved, f"i{8 * size}"), words, [at + part]
                    )
            else:
                value = builder.integer(0, wide)
                for part in range(count):
                    word = builder.cast(Opcode.EXTUI, builder.load(words, [at + part]), wide)
                    moved = builder.binary(Opcode.SHLI, word, 8 * size * part)
                    value = builder.binary(Opcode.ORI, value, moved)
                value = builder.cast(as_bits, builder.cast(Opcode.TRUNCI, value, bits), element)
                builder.alias(op.results, [value])
            replace_op(block, op, *builder.ops)
    function.note(view, "replaced the accesses to a view by those to its pool")
