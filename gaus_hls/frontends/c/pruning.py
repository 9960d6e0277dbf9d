"""Removes what no port and no result needs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from gaus_hls.frontends.c.ssa import Buffer, SsaBlock, SsaOp, SsaValue, walk


def prune(root: SsaBlock) -> None:
    needs = defaultdict[Any, list[Any]](list)
    pending: list[SsaOp | SsaValue | Buffer] = list(root.yields)
    for op in walk([root]):
        needs[op] += filter(None, [op.block and op.block.owner, *op.leaves])
        needs[op] += (
            op.blocks[0].yields[:1]
            if op.name == "while"
            else ()
            if op.name == "for"
            else op.operands
        )
        for each in op.results:
            needs[each].append(op)
        for targets, sources in _flows(op):
            for target, source in zip(targets, sources, strict=True):
                needs[target].append(source)
        if op.buffer and op.name != "declare":
            if op.name == "load":
                needs[op].append(op.buffer)
            else:
                needs[op.buffer].append(op)
            is_seen = op.buffer.stream or (op.name == "store" and op.buffer.kind == "port")
            pending += [op] if is_seen else []
        pending += [op] if op.name == "refusal" else []
    live = set(pending)
    for item in pending:
        own = item.op if isinstance(item, SsaValue) and item.floats else None
        for each in (*own.operands, *own.leaves) if own else needs[item]:
            if each not in live:
                live.add(each)
                pending.append(each)

    def kept(items: Sequence[Any], users: Sequence[Any]) -> list[Any]:
        return [each for each, is_used in zip(items, users, strict=True) if is_used]

    blocks = [root]
    for block in blocks:
        block.ops = [
            op for op in block.ops if op in live or (op.name == "declare" and op.buffer in live)
        ]
        for op in (each for each in block.ops if each.blocks):
            blocks += op.blocks
            first, last = op.blocks[0], op.blocks[-1]
            # A counter that was derived afterwards floats, and is no longer carried.
            carried = [each in live and not each.floats for each in first.arguments]
            used = [each in live for each in op.results]
            if op.name == "while":
                used = [
                    one or other in live for one, other in zip(used, last.arguments, strict=True)
                ]
                op.operands, first.arguments, last.yields = (
                    kept(e, carried) for e in (op.operands, first.arguments, last.yields)
                )
                first.yields, last.arguments = (
                    kept(first.yields, [True, *used]),
                    kept(last.arguments, used),
                )
            else:
                if op.name == "for":
                    op.operands, first.arguments = (
                        kept(op.operands, used := carried[1:]),
                        kept(first.arguments, [True, *used]),
                    )
                for side in op.blocks:
                    side.yields = kept(side.yields, used)
            op.results = kept(op.results, used)


def _flows(op: SsaOp) -> Iterator[tuple[Sequence[SsaValue], Sequence[SsaValue]]]:
    """Values, and those that they are passed from."""
    if op.name == "while":
        before, after = op.blocks
        yield from ((before.arguments, each) for each in (op.operands, after.yields))
        yield from ((each, before.yields[1:]) for each in (op.results, after.arguments))
    elif op.name == "for":
        carried = op.blocks[0].arguments[1:]
        yield from ((op.results, carried), (carried, op.operands), (carried, op.blocks[0].yields))
    else:
        yield from ((op.results, each.yields) for each in op.blocks)
