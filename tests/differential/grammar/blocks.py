"""Sequences of statements, and the stores that let their values be seen."""

import math
from itertools import product

from tests.differential.grammar.expressions import (
    combined,
    converted,
    expression,
    load,
    scalar,
    store,
    subscripts_of,
)
from tests.differential.grammar.memories import argument
from tests.differential.grammar.scopes import Index, Value

#: By depth, the share of statements that are more than an assignment.
_SPECIAL = {1: 0.95, 2: 0.65, 3: 0.35}


def block(scope, count=1):
    """Statements of the module's own kinds."""
    for _ in range(count):
        kinds = list(filter(None, scope.module.statements.values()))
        is_special = kinds and scope.chance(_SPECIAL.get(scope.depth, 0))
        (scope.pick(*kinds) if is_special else assignment)(scope)


def target(scope, element=None):
    """A memory that may be written here, or None."""
    memories = [each for each in scope.memories if each.is_writable]
    fitting = [each for each in memories if element in (None, each.element)]
    if scope.is_parallel:
        return scope.recent(fitting or memories) if memories else None
    if fitting and scope.chance(0.85):
        return scope.recent(fitting)
    return argument(scope, element or scope.element())


def assignment(scope, memory=None):
    if not (memory := memory or target(scope)):
        scope.add(Value(expression(scope, t := scope.element()), t))
        return
    t, at = memory.element, subscripts_of(scope, memory)
    value = expression(scope, t, scope.pick(0, 1, 1, 2))
    if scope.chance(0.4):
        value = combined(scope, load(scope, memory, at), value, t)
    store(scope, value, memory, at)


def read_back(scope):
    for memory in scope.unread:
        scope.add(Value(load(scope, memory), memory.element))
    scope.unread = []


def settle(scope):
    """Ends a block: what nothing has used is added to a word of a memory."""
    read_back(scope)
    while scope.unused:
        name, t = scope.unused.pop()
        if memory := target(scope, {"index": "i64", "i1": "i8"}.get(t, t)):
            at, element = subscripts_of(scope, memory), memory.element
            value = converted(scope, name, t, element)
            if scope.iterations > 1 and scope.chance(0.5):
                value = combined(scope, load(scope, memory, at), value, element)
            store(scope, value, memory, at)


def folded(scope, t):
    """Ends a block with one value, which depends on all that nothing has used."""
    read_back(scope)
    value = expression(scope, t, 0)
    while scope.unused:
        value = combined(scope, value, converted(scope, *scope.unused.pop(), t), t)
    return value


def each_word(scope, shape, visit, may_unroll=False):
    """Calls `visit` with a scope and the subscripts of an element, in a nest over all."""

    def nest(outer, at):
        if len(at) == len(shape):
            visit(outer, at)
            return
        size, name = shape[len(at)], outer.fresh()
        with outer.region(f"affine.for {name} = 0 to {size}", size) as inner:
            inner.indices.append(index := Index(name, 0, size - 1, "d"))
            nest(inner, [*at, index])

    if may_unroll and math.prod(shape) <= 3:
        for at in product(*map(range, shape)):
            visit(scope, at)
    else:
        nest(scope, [])


def fill(scope, memory):
    def visit(inner, at):
        draw = inner.pick(scalar, lambda *given: expression(*given, 0))
        store(inner, draw(inner, memory.element), memory, at)

    each_word(scope, memory.shape, visit, may_unroll=True)
