"""Spreads a float reduction over several partial results, under `fastmath<reassoc>`."""

from collections import Counter

from dialect_adapters.software.ir.program import Block, Op, uses
from gaus_hls.transforms.balance import FLOAT_IDENTITIES, is_associative, tree
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    add_carried,
    add_result,
    is_fixed,
    loops,
    put,
    replace_op,
)


def interleave(function: Draft, environment: Environment) -> None:
    """A float reduction goes round as many partial results as its op takes cycles."""
    counts, latency = Counter(uses(function.body.ops)), environment.latency
    for block, loop in loops(function.body):
        for position, carried in enumerate(loop.carried):
            following = loop.body.yields[position]
            op = following.producer
            if (
                op in loop.body.ops
                and op is not None
                and op.opcode in FLOAT_IDENTITIES
                and is_associative(op)
                and carried in op.operands
                and counts[carried] == counts[following] == 1
                and latency(op) > 1
                and not is_fixed(loop)
            ):
                _rotate(block, loop, position, op, latency(op))
                function.note(op, f"interleaved a reduction over {latency(op)} partial results")


def _rotate(block: Block, loop: Op, position: int, op: Op, count: int) -> None:
    before, after, result = Builder(op.location), Builder(op.location), loop.results[position]
    assert op.opcode
    identity = before.constant(FLOAT_IDENTITIES[op.opcode], result.type)
    waiting = [add_carried(loop, identity) for _ in range(count - 1)]
    loop.body.yields[position] = waiting[0]
    parts = [put(loop.results, position, result.like(), loop)]
    parts += [add_result(loop, [each]) for each in (*waiting[1:], op.result)]
    after.alias([result], [tree(after, op, parts, {}, 1)[0]])
    replace_op(block, loop, *before.ops, loop, *after.ops)
