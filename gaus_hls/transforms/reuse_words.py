"""Keeps the words of a sliding window in registers."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from dialect_adapters.software.analysis.ranges import is_in_bounds, least_trips
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, defined, walk
from gaus_hls.transforms.accesses import ElementRef, MemoryUse, is_access
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    add_carried,
    add_result,
    become_alias,
    holds_loops,
    is_fixed,
    loops,
    replace_op,
)

MAX_WINDOW = 64  # iterations for which a word is kept


def reuse_words(function: Draft, _: Environment) -> None:
    """A load of what an earlier iteration has loaded or stored takes that from a shift register."""
    for block, loop in loops(function.body):
        footprint, varying = MemoryUse([loop]), defined([loop]) - {loop.iv}
        if is_fixed(loop) or len(loop.lower) > 1 or holds_loops(loop):
            continue
        plain = [
            (ElementRef.of(op), op, op.operands[0] if op.kind is Kind.STORE else op.result)
            for op in loop.body.ops
            if is_access(op) and not ElementRef.of(op).varies_with(varying)
        ]
        order = {op: position for position, op in enumerate(walk(loop.body.ops))}
        stores = [(ElementRef.of(op), order[op]) for op in footprint.stores]
        alike = defaultdict(list)
        for each in plain:
            alike[_shape(loop, each[0])].append(each)
        before = Builder(loop.location)
        for element, load, _word in plain:
            if load.kind is not Kind.LOAD or footprint.renews(element.memref):
                continue
            sources = (
                (distance, -order[op], value)
                for source, op, value in alike[_shape(loop, element)]
                if (distance := _distance(loop, source, element))
            )
            if (nearest := min(sources, key=lambda each: each[:2], default=None)) is None:
                continue
            distance, position, value = nearest
            first = [element.where(loop.iv, loop.lower[0] + ahead) for ahead in range(distance)]
            if (least_trips(loop) >= distance or all(is_in_bounds(*each) for each in first)) and (
                _survives(loop, element, distance, (-position, order[load]), stores)
            ):
                chain = [add_carried(loop, before.load(*each)) for each in first]
                for following in (*chain[1:], value):
                    add_result(loop, [following])
                become_alias(load, chain[0])
        if before.ops:
            replace_op(block, loop, *before.ops, loop)
            function.note(loop, "reused words from earlier iterations")


def _shape(loop: Op, element: ElementRef) -> Hashable:
    """Equal for two elements that differ only in the offsets of what moves with the loop."""
    return element.memref, *(at.terms if at.factor(loop.iv) else at for at in element.at)


def _distance(loop: Op, source: ElementRef, wanted: ElementRef) -> int | None:
    """After how many iterations `wanted` is the element that `source` is now."""
    pairs = zip(source.at, wanted.at, strict=True)
    gaps = [(have.constant - want.constant, want.factor(loop.iv)) for have, want in pairs]
    distance = next((gap // stride for gap, stride in gaps if stride), 0)
    if not 0 < distance <= MAX_WINDOW or any(gap != distance * stride for gap, stride in gaps):
        return None
    return distance if wanted.where(loop.iv, _ahead(loop, distance)) == source else None


def _survives(
    loop: Op,
    element: ElementRef,
    distance: int,
    positions: tuple[int, int],
    stores: Sequence[tuple[ElementRef, int]],
) -> bool:
    """Whether no store hits `element` between the source and the load, which lie at `positions`."""
    for store, position in stores:
        is_after_source, is_before_load = position > positions[0], position < positions[1]
        for ago in range(not is_before_load, distance + is_after_source):
            # `element` has no value that varies, so those in `store` may be any.
            if store.may_be(element.where(loop.iv, _ahead(loop, ago))):
                return False
    return True


def _ahead(loop: Op, iterations: int) -> Affine:
    return Affine.of(loop.iv) + iterations
