"""Gives a temporary buffer a copy for each iteration, so that the loops can be reordered."""

import math
from collections import Counter
from collections.abc import Sequence

from dialect_adapters.software.analysis.ranges import least, most
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, uses, walk
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.accesses import is_access
from gaus_hls.transforms.editing import Builder, Draft, Environment, drop_promises, is_plain_local


def expand(function: Draft, _: Environment, depth: int | None = None, words: int = 4096) -> None:
    """Buffers in loops move to the top, and gain a dimension for each loop from that depth."""
    counts, top = Counter(uses(function.body.ops)), Builder(function.location)

    def visit(block: Block, around: Sequence[Op]) -> None:
        for op in list(block.ops):
            for inner in op.blocks if op.kind is not Kind.CONTAINER else ():
                visit(inner, [*around, op] if op.kind is Kind.FOR else around)
            if op.kind is Kind.ALLOCATE and around:
                users = [e for e in walk(block.ops) if is_access(e) and e.memref is op.result]
                own = [loop for loop in around[depth:] if depth is not None]
                if len(users) == counts[op.result] and _move(top, op, users, own, words):
                    block.ops.remove(op)
                    function.is_changed = True
                    for loop in (each for each in around if each not in own):
                        drop_promises(loop)  # Its iterations now share the buffer.
                    if own:
                        function.note(op, "gave each iteration its own copy of a temporary")

    visit(function.body, [])
    function.body.ops[:0] = top.ops


def _move(top: Builder, op: Op, users: Sequence[Op], around: Sequence[Op], words: int) -> bool:
    buffer, ivs = ShapedType.of(op.result.type), [Affine.of(loop.iv) for loop in around]
    sizes = [most(iv) - least(iv) + 1 for iv in ivs] + [size or 0 for size in buffer.shape]
    has_directives = any(name.startswith("gaus.") for name in op.attributes)
    is_small = min(sizes, default=1) > 0 and math.prod(sizes) <= words
    if not is_plain_local(op.result) or has_directives or not is_small or "," in op.result.type:
        return False
    top.location = op.location
    memref = top.allocate(list(map(int, sizes)), buffer.element)
    for user in users:
        user.operands[user.kind is Kind.STORE] = memref
        user.expressions = (*(iv - int(least(iv)) for iv in ivs), *user.expressions)
    return True
