"""Draws a kernel, with all that is needed to build and run it, from a seed."""

import random
from typing import NamedTuple

from tests.differential.grammar import (
    branches,
    buffers,
    calls,
    foreign,
    indices,
    irregular,
    loops,
    nests,
    streams,
    wide,
)
from tests.differential.grammar.blocks import block, read_back, settle
from tests.differential.grammar.expressions import expression
from tests.differential.grammar.scopes import Function, Module, Scope, Value
from tests.differential.grammar.targets import random_target

#: The weight of each, and what emits it. The last few instead make an op or a mark more likely.
_STATEMENTS = {
    "loop": (4, loops.loop),
    "irregular nest": (4, loops.irregular_nest),
    "counter": (3, loops.counter),
    "typed loop": (4, loops.typed_loop),
    "parallel loop": (3, loops.parallel_loop),
    "while loop": (2, loops.while_loop),
    "branch": (5, branches.branch),
    "switch": (1, branches.switch),
    "guarded division": (0.5, branches.guarded_division),
    "wide index": (2, indices.wide_index),
    "local buffer": (3, buffers.local_buffer),
    "global": (1, buffers.global_buffer),
    "view": (3, buffers.viewed),
    "selected memory": (1, buffers.selected),
    "copy": (1.5, buffers.copy),
    "carried buffer": (1.5, buffers.carried_buffer),
    "call": (4, calls.call),
    "stream": (2, streams.transfer),
    "blocks that branch": (2.5, foreign.branching_blocks),
    "counting while": (2, foreign.counting_while),
    "vectors": (0.7, foreign.vectors),
    "pool": (1, foreign.pool),
    "returned memory": (1, foreign.returned_memory),
    "arithmetic": (7, None),
    "rounding": (1.5, None),
    "indirect": (2, None),
    "table": (2, None),
    "banks": (3, None),
    "directives": (3, None),
}
_WITHOUT_LOOPS = {
    "branch",
    "switch",
    "wide index",
    "global",
    "view",
    "stream",
    "arithmetic",
    "indirect",
    "table",
    "banks",
}
_NESTS = (
    nests.stencil,
    nests.stencil,
    nests.stencil,
    nests.contraction,
    nests.chain,
    nests.sliding_window,
    streams.queue,
)
_INTEGERS = ("i32", "i32", "i32", "i32", "i16", "i16", "i8", "i64", "i64", "i48", "i12", "i5")
_FLOATS = ("f32", "f32", "f32", "f16", "f16", "bf16", "bf16", "f64")
MOST_OPS = 30


class Kernel(NamedTuple):
    """It may be refused with an error that fits one of `refusals`."""

    seed: int
    text: str
    options: str
    library: str | None
    stalls: int
    features: frozenset
    refusals: frozenset


def random_kernel(seed, most_ops=MOST_OPS):
    rng = random.Random(seed)
    kind = rng.choices([_statements, _nest, _tasks, _pipelined], [79, 11, 5, 5])[0]
    kind = _wide if random.Random(f"wide {seed}").random() < 0.08 else kind
    kind = _irregular if random.Random(f"irregular {seed}").random() < 0.15 else kind
    names = [each for each in _STATEMENTS if kind is not _pipelined or each in _WITHOUT_LOOPS]
    names = rng.choices(names, [_STATEMENTS[each][0] for each in names], k=rng.choice([2, 3, 3, 4]))
    has_floats = "rounding" in names or rng.random() < 0.15
    elements = [rng.choice(_FLOATS if has_floats else _INTEGERS)] * 3
    if rng.random() < 0.3:
        elements.append(rng.choice(_INTEGERS + _FLOATS * has_floats))
    while True:
        module = Module(rng, {each: _STATEMENTS[each][1] for each in names}, elements)
        kind(Scope(Function(module, "kernel")))
        text = "\n".join(module.symbols) + "\n"
        ops = [each for each in text.splitlines() if "constant" not in each and "." in each]
        is_long = kind is _tasks or "blocks that branch" in module.features
        if (
            5
            < len(ops)
            <= most_ops
            * (4 if kind is _wide else 2.5 if kind is _irregular else 1.5 if is_long else 1)
        ):
            break
    features = module.features | {f"type {each}" for each in elements}
    stalls = rng.choice([0, 0, 30, 70]) if "gaus.stream" in text else 0
    options, library = random_target(rng, features)
    module.refusals.update(["no design fits"] * ("target: budget" in features))
    return Kernel(
        seed, text, options, library, stalls, frozenset(features), frozenset(module.refusals)
    )


def _finish(scope, attributes=""):
    read_back(scope)
    returned = [scope.unused.pop() for _ in scope.unused[:2]]
    # An `index` that is returned would lose the bits that its port lacks.
    scope.unused += [each for each in returned if each.type == "index" and scope.chance(0.8)]
    settle(scope)
    scope.function.finish(returned, attributes)


def _statements(scope):
    for _ in range(scope.pick(1, 1, 1, 2, 2, 3)):
        (block if any(scope.module.statements.values()) and scope.chance(0.7) else loops.loop)(
            scope
        )
    may_alias = scope.chance(0.1)
    if may_alias:
        scope.note("gaus.may_alias")
    _finish(scope, "gaus.may_alias" * may_alias)


def _nest(scope):
    scope.pick(*_NESTS)(scope)
    block(scope, scope.pick(0, 0, 0, 1))
    _finish(scope)


def _tasks(scope):
    if scope.chance(0.8):
        streams.tasks(scope)
        _finish(scope, "gaus.dataflow")
        return
    inner = calls.callee_of(scope)
    streams.tasks(inner)
    _finish(inner, "gaus.dataflow")
    with scope.region(f"affine.for {scope.fresh()} = 0 to 2") as body:
        calls.emit_call(body, inner.function, [])
    _finish(scope)


def _wide(scope):
    results, attributes = wide.wide_function(scope)
    settle(scope)
    scope.function.finish(results, attributes)


def _irregular(scope):
    irregular.irregular_loops(scope)
    _finish(scope)


def _pipelined(scope):
    scope.note("pipelined functions")
    block(scope, scope.pick(1, 2))
    scope.add(Value(expression(scope, t := scope.element(), 2), t))
    _finish(scope, f"gaus.target_ii = {scope.pick(1, 1, 2, 3, 5)}")
