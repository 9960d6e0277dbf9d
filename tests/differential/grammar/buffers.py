"""Statements that put a memory in scope, or copy one."""

from tests.differential.grammar.affine import affine
from tests.differential.grammar.blocks import assignment, each_word, fill, target
from tests.differential.grammar.expressions import (
    condition,
    converted,
    expression,
    indirect,
    load,
    scalar,
    slow,
    store,
)
from tests.differential.grammar.memories import allocation, argument, subview, variable, view
from tests.differential.grammar.scopes import Index, Value


def _use(scope, memory):
    scope.locals.append(memory)
    if memory.is_writable and scope.chance(0.7):
        assignment(scope, memory)
    else:
        scope.add(Value(load(scope, memory), memory.element))


def _scratch(scope):
    """One word is written, and read cycles later by a subscript that no analysis finds equal."""
    t, bits = scope.element(), scope.pick("i32", "i64")
    keys, memory = argument(scope, bits, (scope.module.extent + 1,)), allocation(scope, t, (2,))
    key = load(scope, keys)

    def parity(number):
        low = scope.define(f"arith.andi {number}, {scope.constant(1, bits)} : {bits}")
        return [Index(converted(scope, low, bits, "index"), 0, 1)]

    store(scope, converted(scope, key, bits, t), memory, parity(key))
    square = scope.define(f"arith.muli {key}, {key} : {bits}")
    scope.add(Value(load(scope, memory, parity(square)), t))


def local_buffer(scope):
    where = "a parallel loop" if scope.is_parallel else "a loop" if scope.indices else "no loop"
    scope.note(f"allocations in {where}")
    if scope.indices and scope.chance(0.5):
        _scratch(scope)
        return
    size = min(scope.module.extent, scope.most_trips)
    shape = scope.pick((), (2,), (2,), (3,), (size,), *[(size,)] * 3 * (not scope.indices))
    memory = allocation(scope, scope.element(), shape)
    fill(scope, memory)
    scope.locals.append(memory)
    if shape and scope.chance(0.6):
        # A word stays long in the buffer, so iterations that overlap would meet there.
        t, at = memory.element, [indirect(scope, shape[0])]
        store(scope, slow(scope, load(scope, memory, at), scalar(scope, t), t), memory, at)
        scope.add(Value(load(scope, memory, [indirect(scope, shape[0])]), memory.element))
    else:
        assignment(scope, memory)
        scope.unread.append(memory)


def global_buffer(scope):
    memory = variable(scope)
    _use(scope, memory)
    scope.unread.append(memory)


def viewed(scope):
    memory = scope.recent(scope.memories) if scope.memories else argument(scope, scope.element())
    memory = memory._replace(
        is_writable=memory.is_writable and not (scope.is_parallel and memory not in scope.locals)
    )
    for _ in range(scope.pick(1, 1, 2)):
        memory = view(scope, memory)
    _use(scope, memory)


def selected(scope):
    """One of two memories, by a condition."""
    if scope.is_parallel:
        return viewed(scope)
    scope.note("selected memories")
    one = argument(scope, scope.element())
    other = argument(scope, one.element, one.shape)
    name = scope.define(f"arith.select {condition(scope)}, {one.name}, {other.name} : {one.type}")
    return _use(scope, one._replace(name=name, buffers=one.buffers | other.buffers))


def copy(scope):
    """Between words that are apart."""
    if scope.is_parallel:
        return assignment(scope)
    memory = target(scope)
    if memory.shape and memory.shape[0] > 1 and scope.chance(0.6):
        scope.note("copies within one buffer")
        half, rest = memory.shape[0] // 2, memory.shape[1:]
        step, starts = scope.pick((1, [0, memory.shape[0] - half]), (2, [0, 1]))
        scope.rng.shuffle(starts)
        source, memory = (
            subview(
                scope, memory, [start, *[0] * len(rest)], [half, *rest], [step, *[1] * len(rest)]
            )
            for start in starts
        )
    else:
        scope.note("copies between buffers")
        source = argument(scope, memory.element, memory.shape)
    return scope.emit(f"memref.copy {source.name}, {memory.name} : {source.type} to {memory.type}")


def carried_buffer(scope):
    """Each iteration makes a memory from the one that the last has yielded."""
    if scope.is_parallel:
        return local_buffer(scope)
    kind = scope.pick("fresh", "outer", "swapped", "swapped")
    scope.note(f"carried buffers: {kind}")
    if kind != "swapped":
        scope.module.refusals.add("carr")
    size, trips = min(scope.module.extent, 9), scope.pick(2, 3)
    first = argument(scope, scope.element(), (size,))
    second = None if kind == "fresh" else argument(scope, first.element, first.shape)
    initial = [first, second][: 1 + (kind == "swapped")]
    buffers = first.buffers | (second or first).buffers
    carried = [first._replace(name=scope.fresh(), buffers=buffers) for _ in initial]
    results, assigned = scope.results([first.type] * len(initial))
    types = ", ".join(each.type for each in initial)
    pairs = ", ".join(
        f"{one.name} = {other.name}" for one, other in zip(carried, initial, strict=True)
    )
    head = f"{assigned}affine.for {scope.fresh()} = 0 to {trips} iter_args({pairs}) -> ({types})"
    with scope.region(head, trips) as inner:
        made = carried[1] if kind == "swapped" else second
        if kind == "fresh":
            made = first._replace(name=inner.define(f"memref.alloc() : {first.type}"))

        def step(body, at):
            [index] = map(affine, at)
            read = body.pick(index * -1 + (size - 1), (index + 1) % size, index // 2)
            body.add(Value(load(body, carried[0], [read]), first.element))
            store(body, expression(body, first.element), made, at)

        each_word(inner, first.shape, step)
        yielded = ", ".join(each.name for each in [made, carried[0]][: len(initial)])
        inner.emit(f"affine.yield {yielded} : {types}")
    last, kept = (
        carried[0]._replace(name=results[0].name),
        argument(scope, first.element, first.shape),
    )
    return each_word(
        scope, last.shape, lambda body, at: store(body, load(body, last, at), kept, at)
    )
