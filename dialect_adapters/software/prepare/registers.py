"""Keeps in registers: accumulators, small buffers, and words that a later iteration reads."""

from collections import Counter
from collections.abc import Sequence

from dialect_adapters.software.prepare.accesses import ACCESSES, Element, Footprint
from dialect_adapters.software.prepare.building import Builder, has_zero
from dialect_adapters.software.prepare.expressions import Affine
from dialect_adapters.software.prepare.loop_directives import is_fixed
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Kind,
    Op,
    Value,
    blocks,
    defined,
    loops,
    replace_op,
    uses,
    walk,
)
from dialect_adapters.software.prepare.ranges import is_in_bounds, least_trips

MAX_REGISTERS = 256  # words of one buffer
MAX_WINDOW = 64  # iterations for which a word is kept


def promote_buffers(function: Function) -> None:
    """Each element of a local buffer whose subscripts are all constant becomes a value."""
    counts = Counter([*uses(function.body.ops), *function.body.yields])
    for block in list(blocks(function.body)):
        for op in [each for each in block.ops if each.kind is Kind.ALLOCATE]:
            memref, footprint = op.result, Footprint(block.ops)
            accesses = [
                each for each in footprint.loads + footprint.stores if each.memref is memref
            ]
            elements = dict.fromkeys(map(Element.of, accesses))
            assert memref.buffer
            if (
                memref.buffer.is_plain_local
                and has_zero(memref.buffer.element)
                and counts[memref] == len(accesses) + footprint.freed.count(memref) - 1
                and 0 < len(elements) <= MAX_REGISTERS
                and not any(subscript.terms for each in elements for subscript in each.at)
                and _may_thread(block.ops, memref)
            ):
                builder = Builder(op.location)
                zero = builder.zero(memref.buffer.element)
                for element in elements:
                    _thread(block.ops, element, zero)
                replace_op(block, op, op, *builder.ops)
                function.note(op, "kept a local buffer in registers")


def promote_accumulators(function: Function, outermost_only: bool = False) -> None:
    """An element that a loop uses throughout is loaded before it, and stored after it."""
    for block, loop in reversed(loops(function.body)):
        if is_fixed(loop) or (outermost_only and block is not function.body):
            continue
        footprint, varying = Footprint([loop]), defined([loop])
        accesses = footprint.loads + footprint.stores
        before, after = Builder(loop.location), Builder(loop.location)
        always = [Element.of(op) for op in loop.body.ops if op.kind in ACCESSES]
        stored = set(map(Element.of, footprint.stores))
        elements = dict.fromkeys(map(Element.of, accesses))
        for element in elements:
            others = elements if element in stored else stored
            if (
                not element.varies_with(varying)
                and not footprint.renews(element.memref)
                and not any(each != element and each.may_be(element) for each in others)
                and (is_in_bounds(*element) or (element in always and least_trips(loop) > 0))
                and _may_thread([loop], element.memref)
            ):
                last = _thread([loop], element, before.load(*element))
                if element in stored:
                    after.store(last, *element)
        if before.ops:
            replace_op(block, loop, *before.ops, loop, *after.ops)
            kept = "an accumulator" if after.ops else "a word that it only reads"
            function.note(loop, f"kept {kept} in a register")


def reuse_words(function: Function) -> None:
    """A load of what an earlier iteration has loaded or stored takes that from a shift register."""
    for block, loop in loops(function.body):
        footprint, varying = Footprint([loop]), defined([loop]) - {loop.iv}
        if (
            is_fixed(loop)
            or len(loop.lower) > 1
            or any(op.kind is Kind.LOOP for op in walk(loop.body.ops))
        ):
            continue
        plain = [
            (Element.of(op), op, op.operands[0] if op.kind is Kind.STORE else op.result)
            for op in loop.body.ops
            if op.kind in ACCESSES and not Element.of(op).varies_with(varying)
        ]
        order = {op: position for position, op in enumerate(walk(loop.body.ops))}
        stores = [(Element.of(op), order[op]) for op in footprint.stores]
        before = Builder(loop.location)
        for element, load, _ in plain:
            if load.kind is not Kind.LOAD or footprint.renews(element.memref):
                continue
            sources = (
                (distance, -order[op], value)
                for source, op, value in plain
                if (distance := _distance(loop, source, element))
            )
            if (nearest := min(sources, key=lambda each: each[:2], default=None)) is None:
                continue
            distance, position, value = nearest
            first = [element.where(loop.iv, loop.lower[0] + ahead) for ahead in range(distance)]
            if (least_trips(loop) >= distance or all(is_in_bounds(*each) for each in first)) and (
                _survives(loop, element, distance, (-position, order[load]), stores)
            ):
                chain = [loop.add_carried(before.load(*each)) for each in first]
                for following in (*chain[1:], value):
                    loop.add_result(following, [following])
                load.become_copy(chain[0])
        if before.ops:
            replace_op(block, loop, *before.ops, loop)
            function.note(loop, "reused words from earlier iterations")


def _distance(loop: Op, source: Element, wanted: Element) -> int | None:
    """After how many iterations `wanted` is the element that `source` is now."""
    pairs = list(zip(source.at, wanted.at, strict=False))
    if source.memref is not wanted.memref or any(have.terms != want.terms for have, want in pairs):
        return None
    gaps = [(have.constant - want.constant, want.factor(loop.iv)) for have, want in pairs]
    distance = next((gap // stride for gap, stride in gaps if stride), 0)
    if not 0 < distance <= MAX_WINDOW or any(gap != distance * stride for gap, stride in gaps):
        return None
    return distance if wanted.where(loop.iv, _ahead(loop, distance)) == source else None


def _survives(
    loop: Op,
    element: Element,
    distance: int,
    positions: tuple[int, int],
    stores: Sequence[tuple[Element, int]],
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


def _may_thread(ops: Sequence[Op], memref: Value) -> bool:
    """A value can be passed only through the loops and branches that a rewrite may change."""
    closed = (op for op in walk(ops) if op.kind is Kind.CONTAINER or is_fixed(op))
    return not any(memref in uses([op]) for op in closed)


def _thread(ops: Sequence[Op], element: Element, current: Value) -> Value:
    """Replaces the accesses to `element`, which holds `current`. Returns what it holds after."""
    for op in ops:
        if op.kind in ACCESSES and Element.of(op) == element:
            if op.kind is Kind.LOAD:
                op.become_copy(current)
            else:
                current = op.operands[0]
                op.become_copy()
        elif op.kind is Kind.BRANCH:
            sides = [_thread(side.ops, element, current) for side in op.blocks]
            current = current if sides == [current] * 2 else op.add_result(current, sides)
        elif op.kind is Kind.LOOP and _is_stored(op.body, element):
            last = _thread(op.body.ops, element, op.add_carried(current))
            current = op.add_result(current, [last])
        elif op.kind is Kind.LOOP:
            _thread(op.body.ops, element, current)
    return current


def _is_stored(block: Block, element: Element) -> bool:
    return any(op.kind is Kind.STORE and Element.of(op) == element for op in walk(block.ops))
