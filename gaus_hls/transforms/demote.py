"""Moves the values that loops carry into buffers, so that the loops can be reordered."""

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


def demote(function: Draft, _: Environment) -> None:
    """Each value that an inner loop carries gets a buffer of one word."""
    for block, loop in loops(function.body):
        words = loop.results
        if not words or is_fixed(loop) or not all(has_zero(each.type) for each in words):
            continue
        before, top, end, after = (Builder(loop.location) for _ in range(4))
        parts = zip(loop.operands, loop.carried, loop.body.yields, loop.results, strict=True)
        for first, carried, following, result in parts:
            word = before.allocate((), carried.type)
            before.store(first, word)
            top.alias([carried], [top.load(word)])
            end.store(following, word)
            after.alias([result], [after.load(word)])
        loop.body.ops = [*top.ops, *loop.body.ops, *end.ops]
        del loop.operands[:], loop.body.arguments[1:], loop.body.yields[:], loop.results[:]
        drop_promises(loop)
        replace_op(block, loop, *before.ops, loop, *after.ops)
        function.is_changed = True
