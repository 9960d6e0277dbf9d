"""Regroups sums and products: of integers always, and of floats under `fastmath<reassoc>`."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence

from dialect_adapters.software.prepare.building import CONSTANT, Builder, without
from dialect_adapters.software.prepare.loop_directives import is_fixed
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Kind,
    Op,
    Value,
    blocks,
    loops,
    replace_op,
    uses,
)

Latency = Callable[[Op], int]

_ON_INTEGERS = frozenset(
    {
        f"arith.{name}i"
        for name in ("add", "and", "maxs", "maxu", "mins", "minu", "mul", "or", "xor")
    }
)
_FLOAT_IDENTITIES = {"arith.addf": "-0.0", "arith.mulf": "1.0"}
_LATE = 1e9  # What depends on an earlier iteration joins last, so that its recurrence is short.
_LOGIC = 0.01  # so that a chain within one cycle is deeper than a tree


def balance(function: Function, latency: Latency) -> None:
    """A chain of one associative op becomes a tree that takes its earliest operands first."""
    counts = Counter([*uses(function.body.ops), *function.body.yields])
    for block in blocks(function.body):
        carried = [value for value in block.arguments if value.owner and not value.loop]
        ready = dict.fromkeys(carried, _LATE)
        inner = _inner_nodes(block, counts)
        ops: list[Op] = []
        for op in block.ops:
            ops.append(op)
            delay = latency(op) + _LOGIC
            time = max((ready.get(value, 0) for value in uses([op])), default=0) + delay
            if _is_associative(op) and op.result not in inner:
                builder = Builder(op.location)
                root, sooner = _tree(builder, op, _leaves(op, inner), ready, delay)
                if sooner < time - _LOGIC / 2:
                    builder.copy(op.results, [root])
                    ops[-1:], time = builder.ops, sooner
                    function.note(op, f"balanced a chain of '{op.name}'")
            ready.update(dict.fromkeys(op.results, time))
        block.ops = ops


def interleave(function: Function, latency: Latency) -> None:
    """A float reduction goes round as many partial results as its op takes cycles."""
    counts = Counter(uses(function.body.ops))
    for block, loop in loops(function.body):
        for position, carried in enumerate(loop.carried):
            following = loop.body.yields[position]
            op = following.producer
            if (
                op in loop.body.ops
                and op is not None
                and op.name in _FLOAT_IDENTITIES
                and _is_associative(op)
                and carried in op.operands
                and counts[carried] == counts[following] == 1
                and latency(op) > 1
                and not is_fixed(loop)
            ):
                _rotate(block, loop, position, op, latency(op))
                function.note(op, f"interleaved a reduction over {latency(op)} partial results")


def _rotate(block: Block, loop: Op, position: int, op: Op, count: int) -> None:
    before, after, result = Builder(op.location), Builder(op.location), loop.results[position]
    text = f"{_FLOAT_IDENTITIES[op.name]} : {result.type}"
    [identity] = before.pure(CONSTANT, (), result.type, value=text)
    waiting = [loop.add_carried(identity) for _ in range(count - 1)]
    loop.body.yields[position], loop.results[position] = waiting[0], result.like()
    loop.results[position].owner = loop
    parts = [loop.results[position]]
    parts += [loop.add_result(result, [each]) for each in (*waiting[1:], op.result)]
    after.copy([result], [_tree(after, op, parts, {}, 1)[0]])
    replace_op(block, loop, *before.ops, loop, *after.ops)


def _is_associative(op: Op) -> bool:
    if op.kind is not Kind.PURE:
        return False
    flags = op.attributes.get("fastmath", "").partition("<")[2].removesuffix(">").split(",")
    may_regroup = not {"fast", "reassoc"}.isdisjoint(map(str.strip, flags))
    is_scalar = "<" not in op.result.type
    return op.name in _ON_INTEGERS or (op.name in _FLOAT_IDENTITIES and may_regroup and is_scalar)


def _inner_nodes(block: Block, counts: Counter[Value]) -> dict[Value, Op]:
    """The results whose only use is by the same associative op in the same block."""
    nodes = {op.result: op for op in block.ops if _is_associative(op)}
    return {
        value: nodes[value]
        for op in nodes.values()
        for value in op.operands
        if value in nodes
        and counts[value] == 1
        and (nodes[value].name, nodes[value].attributes.get("fastmath"))
        == (op.name, op.attributes.get("fastmath"))
    }


def _leaves(root: Op, inner: dict[Value, Op]) -> list[Value]:
    leaves, pending = [], root.operands[::-1]
    while pending:
        if (value := pending.pop()) in inner:
            pending += inner[value].operands[::-1]
        else:
            leaves.append(value)
    return leaves


def _tree(
    builder: Builder, like: Op, leaves: Sequence[Value], ready: dict[Value, float], delay: float
) -> tuple[Value, float]:
    # A partial sum may overflow where those of the chain did not.
    attributes = without(like.attributes, "overflowFlags")
    heap = sorted((ready.get(value, 0), order, value) for order, value in enumerate(leaves))
    for order in range(len(leaves), 2 * len(leaves) - 1):
        (_, _, one), (time, _, other) = heapq.heappop(heap), heapq.heappop(heap)
        op = like.like(operands=[one, other], results=[like.result.like()], attributes=attributes)
        heapq.heappush(heap, (time + delay, order, builder.add(op).result))
    return heap[0][2], heap[0][0]
