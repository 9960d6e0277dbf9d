"""Moves what ties the loops of a nest together into buffers with a word for each iteration."""

import math
from collections import Counter
from collections.abc import Sequence

from dialect_adapters.software.prepare.accesses import ACCESSES
from dialect_adapters.software.prepare.building import Builder, has_zero
from dialect_adapters.software.prepare.expressions import Affine
from dialect_adapters.software.prepare.loop_directives import is_fixed
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Kind,
    Op,
    loops,
    replace_op,
    uses,
    walk,
)
from dialect_adapters.software.prepare.ranges import least, most

MAX_EXPANDED_WORDS = 4096  # of one buffer


def demote(function: Function) -> None:
    """Each value that an inner loop carries gets a buffer of one word."""
    for block, loop in loops(function.body):
        if not all(has_zero(each.type) for each in loop.results) or is_fixed(loop):
            continue
        before, top, end, after = (Builder(loop.location) for _ in range(4))
        parts = zip(loop.operands, loop.carried, loop.body.yields, loop.results, strict=True)
        for first, carried, following, result in parts:
            word = before.allocate((), carried.type)
            before.store(first, word)
            top.copy([carried], [top.load(word)])
            end.store(following, word)
            after.copy([result], [after.load(word)])
        loop.body.ops = [*top.ops, *loop.body.ops, *end.ops]
        del loop.operands[:], loop.body.arguments[1:], loop.body.yields[:], loop.results[:]
        replace_op(block, loop, *before.ops, loop, *after.ops)


def expand(function: Function, from_depth: float) -> None:
    """Buffers in loops move to the top, and gain a dimension for each loop from that depth."""
    counts, top = Counter(uses(function.body.ops)), Builder(function.location)

    def visit(block: Block, around: Sequence[Op]) -> None:
        for op in list(block.ops):
            for inner in op.blocks:
                visit(inner, [*around, op] if op.kind is Kind.LOOP else around)
            if op.kind is Kind.ALLOCATE and around:
                users = [e for e in walk(block.ops) if e.kind in ACCESSES and e.memref is op.result]
                own = [loop for depth, loop in enumerate(around) if depth >= from_depth]
                if len(users) == counts[op.result] and _move(top, op, users, own):
                    block.ops.remove(op)
                    if own:
                        function.note(op, "gave each iteration its own copy of a temporary")

    visit(function.body, [])
    function.body.ops[:0] = top.ops


def _move(top: Builder, op: Op, users: Sequence[Op], around: Sequence[Op]) -> bool:
    buffer, ivs = op.result.buffer, [Affine.of(loop.iv) for loop in around]
    assert buffer
    sizes = [most(iv) - least(iv) + 1 for iv in ivs] + [size or 0 for size in buffer.shape]
    has_directives = any(name.startswith("gaus.") for name in op.attributes)
    is_small = min(sizes, default=1) > 0 and math.prod(sizes) <= MAX_EXPANDED_WORDS
    if not buffer.is_plain_local or has_directives or not is_small or "," in op.result.type:
        return False
    top.location = op.location
    memref = top.allocate(list(map(int, sizes)), buffer.element)
    for user in users:
        user.operands[user.kind is Kind.STORE] = memref
        user.expressions = (*(iv - int(least(iv)) for iv in ivs), *user.expressions)
    return True
