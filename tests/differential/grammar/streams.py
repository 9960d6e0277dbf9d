"""Streams among the arguments, and local ones between loops or tasks."""

from tests.differential.grammar.affine import affine
from tests.differential.grammar.blocks import assignment, each_word
from tests.differential.grammar.calls import callee_of, emit_call
from tests.differential.grammar.expressions import combined, expression, load, scalar, store
from tests.differential.grammar.memories import allocation, argument
from tests.differential.grammar.scopes import Memory, Value
from tests.differential.stimulus import STREAM_WORDS


def _stream(name, element):
    return Memory(name, (), element, frozenset([name]))


def _port(scope, element):
    name = scope.function.parameter(f"memref<{element}>", marks="gaus.stream = 2")
    return _stream(name, element)


def _local(scope, element, depth):
    made = f"memref.{scope.pick('alloc', 'alloca')}() {{gaus.stream = {depth}}} : memref<{element}>"
    return _stream(scope.define(made), element)


def transfer(scope):
    """A pop from an argument, or a push to one."""
    function, pops = scope.function, scope.chance(0.5)
    if scope.is_parallel or function.caller:
        assignment(scope)
        return
    scope.note("streams: arguments")
    stream, words = function.streams.get(pops, (None, STREAM_WORDS))
    # A run may have four calls.
    if (words := words + scope.iterations * 4) > STREAM_WORDS:
        stream, words = _port(scope, scope.element()), scope.iterations * 4
    function.streams[pops] = stream, words
    if pops:
        scope.add(Value(load(scope, stream), stream.element))
    else:
        store(scope, expression(scope, stream.element), stream)


def _stage(scope, words, sources, sinks):
    """Passes `words` from streams or rows to others, at a pace of its own."""
    rows = scope.pick(*(each for each in (1, 1, 2, 3) if words % each == 0))
    t = sinks[0].element

    def step(body, at):
        place = [affine(at[0]) * (words // rows) + at[1] if rows > 1 else at[0]]
        value = load(body, sources[0], place[: len(sources[0].shape)])
        for source in sources[1:]:
            value = combined(body, value, load(body, source, place[: len(source.shape)]), t)
        if body.chance(0.7):
            value = combined(body, value, scalar(body, t), t)
        for sink in sinks:
            store(body, value, sink, place[: len(sink.shape)])

    each_word(scope, (rows, words // rows)[rows == 1 :], step)
    scope.function.lines[-1] += scope.pick(
        *[""] * 4, " {gaus.pipeline = false}", " {gaus.target_ii = 3}" * (rows == 1)
    )


def queue(scope):
    """One loop fills a stream that is deep enough, and the next drains it."""
    scope.note("streams: local")
    t, words = scope.element(), scope.module.extent
    stream = _local(scope, t, words + scope.pick(0, 0, 1))
    _stage(scope, words, [argument(scope, t, (words,))], [stream])
    _stage(scope, words, [stream], [argument(scope, t, (words,))])


def tasks(scope):
    """A chain of tasks. A stream that passes a task by, or a buffer, holds all its words."""
    scope.note("dataflow tasks")
    t, words, count = scope.element(), scope.pick(4, 6, 8, 9, 12), scope.pick(2, 2, 3)
    is_deep = scope.chance(0.3)
    if not is_deep:
        scope.note("streams: shallow")
    ends = [
        _port(scope, t) if scope.chance(0.5) else argument(scope, t, (words,)) for _ in range(2)
    ]
    links = [
        allocation(scope, t, (words,))
        if is_deep and scope.chance(0.3)
        else _local(scope, t, words if is_deep else scope.pick(1, 2, 2, 3))
        for _ in range(count - 1)
    ]
    sources, sinks = [[each] for each in (ends[0], *links)], [[each] for each in (*links, ends[1])]
    if count > 2 and scope.chance(0.5):
        sinks[0].append(bypass := _local(scope, t, words))
        sources[-1].append(bypass)
    if scope.chance(0.4):
        sinks[scope.rng.randrange(count)].append(kept := allocation(scope, t, (words,)))
        sources.append([kept])
        sinks.append([argument(scope, t, (words,))])
    for read, written in zip(sources, sinks, strict=True):
        match scope.pick("loop", "call", "call", "region"):
            case "loop":
                _stage(scope, words, read, written)
            case "region":
                with scope.region("scf.execute_region") as inner:
                    _stage(inner, words, read, written)
                    inner.emit("scf.yield")
            case "call":
                callee = (inner := callee_of(scope)).function
                own = (
                    [each._replace(name=callee.parameter(each.type, each.name)) for each in side]
                    for side in (read, written)
                )
                _stage(inner, words, *own)
                callee.finish([])
                emit_call(scope, callee, [])
