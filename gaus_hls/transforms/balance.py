"""Regroups sums and products: of integers always, and of floats under `fastmath<reassoc>`."""

import heapq
from collections import Counter
from collections.abc import Sequence

from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value, blocks, uses, walk
from gaus_hls.transforms.accesses import ElementRef
from gaus_hls.transforms.editing import Builder, Draft, Environment, without

FLOAT_IDENTITIES = {Opcode.ADDF: "-0.0", Opcode.MULF: "1.0"}
_LATE = 1e9  # What depends on an earlier iteration joins last, so that its recurrence is short.
_LOGIC = 0.01  # so that a chain within one cycle is deeper than a tree


def balance(function: Draft, environment: Environment) -> None:
    """A chain of one associative op becomes a tree that takes its earliest operands first."""
    counts = Counter([*uses(function.body.ops), *function.body.yields])
    for block in blocks(function.body):
        owner = block.arguments[0].owner if block.arguments else None
        carried = owner.carried if owner and owner.kind is Kind.FOR else block.arguments
        ready = dict.fromkeys(carried if block is not function.body else (), _LATE)
        stored = {ElementRef.of(op) for op in walk(block.ops) if op.kind is Kind.STORE}
        inner = _inner_nodes(block, counts)
        ops: list[Op] = []
        for op in block.ops:
            ops.append(op)
            delay = environment.latency(op) + _LOGIC
            time = max((ready.get(value, 0) for value in uses([op])), default=0) + delay
            if is_associative(op) and op.result not in inner:
                builder = Builder(op.location)
                root, sooner = tree(builder, op, _leaves(op, inner), ready, delay)
                if sooner < time - _LOGIC / 2:
                    builder.alias(op.results, [root])
                    ops[-1:], time = builder.ops, sooner
                    function.note(op, f"balanced a chain of '{op.name}'")
            elif op.kind in (Kind.LOAD, Kind.IF) and _loads_any(op, stored) and owner:
                time = _LATE
            ready.update(dict.fromkeys(op.results, time))
        block.ops = ops


def _loads_any(op: Op, elements: set[ElementRef]) -> bool:
    return any(each.kind is Kind.LOAD and ElementRef.of(each) in elements for each in walk([op]))


def is_associative(op: Op) -> bool:
    if not (op.opcode and op.definition.is_associative and len(op.operands) == 2):
        return False
    flags = str(op.attributes.get("fastmath")).partition("<")[2].removesuffix(">").split(",")
    may_regroup = not {"fast", "reassoc"}.isdisjoint(map(str.strip, flags))
    return op.opcode not in FLOAT_IDENTITIES or (may_regroup and "<" not in op.result.type)


def _inner_nodes(block: Block, counts: Counter[Value]) -> dict[Value, Op]:
    """The results whose only use is by the same associative op in the same block."""
    nodes = {op.result: op for op in block.ops if is_associative(op)}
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


def tree(
    builder: Builder, like: Op, leaves: Sequence[Value], ready: dict[Value, float], delay: float
) -> tuple[Value, float]:
    # A partial sum may overflow where those of the chain did not.
    attributes = without(like.attributes, "overflowFlags")
    heap = sorted((ready.get(value, 0), order, value) for order, value in enumerate(leaves))
    for order in range(len(leaves), 2 * len(leaves) - 1):
        (_, _, one), (time, _, other) = heapq.heappop(heap), heapq.heappop(heap)
        op = builder.add(like.name, [one, other], like.result.type, attributes=attributes)
        heapq.heappush(heap, (time + delay, order, op.result))
    return heap[0][2], heap[0][0]
