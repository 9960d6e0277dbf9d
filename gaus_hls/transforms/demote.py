"""Moves the values that loops carry into buffers, so that the loops can be reordered."""

from dialect_adapters.software.analysis.aliases import may_overlap
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, defined
from dialect_adapters.software.ir.types import INDEX
from gaus_hls.transforms.accesses import ElementRef, MemoryUse
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    drop_promises,
    has_zero,
    is_fixed,
    loops,
    replace_op,
)


def demote(function: Draft, _: Environment, in_place: bool = False) -> None:
    """Each value that a loop carries gets a word: a new one, or the one that it is stored to."""
    for block, loop in loops(function.body):
        words = loop.results
        if not words or is_fixed(loop) or not all(has_zero(each.type) for each in words):
            continue
        store = _destination(block, loop) if in_place else None
        if in_place and not store:
            continue
        before, top, end, after = (Builder(loop.location) for _ in range(4))
        parts = zip(loop.operands, loop.carried, loop.body.yields, loop.results, strict=True)
        for first, carried, following, result in parts:
            word = ElementRef.of(store) if store else (before.allocate((), carried.type), ())
            before.store(first, *word)
            top.alias([carried], [top.load(*word)])
            end.store(following, *word)
            after.alias([result], [after.load(*word)])
        if store:
            block.ops.remove(store)
        loop.body.ops = [*top.ops, *loop.body.ops, *end.ops]
        del loop.operands[:], loop.body.arguments[1:], loop.body.yields[:], loop.results[:]
        drop_promises(loop)
        replace_op(block, loop, *before.ops, loop, *after.ops)
        function.is_changed = True


def _destination(block: Block, loop: Op) -> Op | None:
    """The store of its one result that follows it, if nothing can see that word meanwhile."""
    later = block.ops[block.ops.index(loop) :]
    store = next((op for op in later[1:] if not op.is_pure), None)
    if not (store and store.kind is Kind.STORE and loop.results == [store.stored]):
        return None
    inside = MemoryUse([loop])
    is_seen = any(may_overlap(op.memref, store.memref) for op in inside.loads)
    is_late = ElementRef.of(store).varies_with(defined(later))
    # A word of type index may have fewer bits than the value.
    is_whole = store.stored.type != INDEX
    return (
        store if is_whole and not (is_seen or is_late or inside.writes_to(store.memref)) else None
    )
