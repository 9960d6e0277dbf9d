"""Calls, whose memories may be one buffer, views that overlap, or a global."""

from tests.differential.grammar.affine import affine
from tests.differential.grammar.blocks import assignment, block, each_word, folded, settle, target
from tests.differential.grammar.expressions import combined, load, scalar, store
from tests.differential.grammar.memories import argument, variable, window
from tests.differential.grammar.scopes import Function, Scope, Value, types_of


def callee_of(scope):
    """The scope of a new function, which is called from here."""
    name = f"f{next(scope.module.numbers)}"
    inner = Scope(Function(scope.module, name, scope.function))
    inner.iterations, inner.is_parallel = scope.iterations, scope.is_parallel
    scope.note("calls")
    return inner


def emit_call(scope, callee, returned, passed=None):
    results, assigned = scope.results(each.type for each in returned)
    types = f"({types_of(callee.parameters)}) -> ({types_of(returned)})"
    scope.emit(
        f"{assigned}func.call @{callee.name}({', '.join(passed or callee.passed)}) : {types}"
    )
    scope.add(*results)


def _pair(scope):
    """A memory that may be written, and one to read beside it."""
    kind = scope.pick("one buffer", "one buffer", "overlapping views", "a global", "apart")
    memory = variable(scope) if kind == "a global" else target(scope)
    if not memory or not memory.is_writable:
        return []
    scope.note(f"calls: {kind}")
    match kind:
        case "overlapping views" if memory.shape:
            return [window(scope, memory), window(scope, memory)]
        case "a global":
            scope.unread.append(memory)
            return [memory, None]
        case "apart":
            return [
                memory,
                argument(scope, memory.element, memory.shape)._replace(
                    is_writable=not scope.is_parallel
                ),
            ]
    return [memory, memory]


def _recurrence(scope, written, read):
    """Each word is read soon after the iteration that would write it, were the memories one."""
    t, ahead = written.element, scope.pick(0, 1, 1, 2)

    def step(body, at):
        word = load(body, read, [*[0] * (len(read.shape) - 1), *at])
        word = combined(body, word, scalar(body, t), t)
        store(body, word, written, [*[0] * (len(written.shape) - 1), affine(at[0]) + ahead])

    trips = min(written.shape[-1] - ahead, read.shape[-1], scope.most_trips)
    each_word(scope, (max(trips, 0),), step)


def call(scope):
    if scope.function.caller and (scope.function.caller.caller or scope.chance(0.7)):
        assignment(scope)
        return
    pair, inner = _pair(scope), callee_of(scope)
    callee = inner.function
    for memory in pair:
        own = (
            memory._replace(name=callee.parameter(memory.type, memory.name))
            if memory
            else variable(inner)
        )
        inner.locals.append(own)
    if scope.indices and scope.chance(0.6):
        index = scope.recent(scope.indices)
        inner.indices.append(index._replace(name=callee.parameter("index", index.name), role="s"))
    if scope.chance(0.5):
        t = scope.element()
        inner.values.append(Value(callee.parameter(t, scalar(scope, t)), t))
    if pair and pair[0].shape and scope.chance(0.5):
        _recurrence(inner, *inner.locals)
    else:
        block(inner, scope.pick(1, 2))
    returned = [Value(folded(inner, t), t) for t in [scope.element()] * scope.pick(0, 1)]
    settle(inner)
    callee.finish(returned)
    emit_call(scope, callee, returned)
    if (
        pair
        and pair[1]
        and pair[1].is_writable
        and pair[0].type == pair[1].type
        and scope.chance(0.3)
    ):
        scope.note("calls: one callee twice")
        emit_call(
            scope, callee, returned, [pair[1].name, scope.pick(*pair).name, *callee.passed[2:]]
        )
