"""Counted, parallel and `while` loops, their bounds, and the values that they carry."""

from contextlib import contextmanager

from tests.differential.grammar.affine import affine, applied, computed, symbol
from tests.differential.grammar.blocks import block, folded, settle
from tests.differential.grammar.buffers import local_buffer
from tests.differential.grammar.expressions import (
    combined,
    compared,
    condition,
    converted,
    expression,
    literal,
    scalar,
    store,
)
from tests.differential.grammar.memories import argument
from tests.differential.grammar.scopes import Index, Value, listed, types_of
from tests.differential.words import FLOATS, width_of


def trips_of(scope):
    extent = scope.module.extent
    return min(scope.pick(extent, extent, extent, extent - 1, extent + 1, 2, 1), scope.most_trips)


def _bounds(scope, is_irregular):
    """Lower bounds of which the greatest holds, and upper ones of which the least does."""
    first = scope.pick(0, 0, 0, 0, 1, -2)
    lower, upper = affine(first), affine(first + trips_of(scope))
    if not is_irregular:
        return [lower], [upper]
    outer = affine(
        scope.recent(scope.indices) if scope.indices and scope.chance(0.8) else symbol(scope)
    )
    divisor, shifted = scope.pick(2, 2, 3, 4), outer + scope.pick(0, 0, 1, -1, -3)
    kind = scope.pick("triangle", "triangle", "min and max", "floordiv and mod")
    scope.note(f"bounds: {kind}")
    if kind == "floordiv and mod":
        shifted = scope.pick(
            shifted // divisor,
            shifted % divisor,
            shifted.ceildiv(divisor),
            (outer * -1 + upper) // divisor,
        )
    if kind == "min and max":
        return [lower, shifted], [upper, scope.pick(shifted, shifted * 2) + scope.pick(2, 3, 4)]
    if scope.chance(0.5):
        return [shifted] + [lower] * (shifted.low < first - 3), [upper]
    return [lower], [shifted] + [upper] * (shifted.high > upper.high + 1)


def _directive(scope, trips):
    if not scope.chance(0.6 if "directives" in scope.module.statements else 0.03):
        return ""
    unrolls = [f"gaus.unroll = {each}" for each in (2, 3, 4, *[0] * (trips <= 5))]
    ii = f"{scope.pick('gaus.target_ii', 'pipeline_ii')} = {scope.pick(1, 2, 3, 9)}"
    chosen = scope.pick(
        scope.pick(*unrolls), scope.pick(*unrolls), ii, "gaus.flatten", "gaus.pipeline = false"
    )
    scope.note(f"directives: {chosen.split()[0]}")
    return f" {{{chosen}}}"


@contextmanager
def counted(scope, is_irregular=False, initial=()):
    """Gives the body's scope, a value for each of `initial`, and a list for those to yield."""
    (lowers, uppers), name = _bounds(scope, is_irregular), scope.fresh()
    step = scope.pick(*[1] * 10, 2, 2, 3)
    low, end = max(each.low for each in lowers), min(each.high for each in uppers)
    is_affine = all(each.is_affine for each in [*lowers, *uppers]) and scope.chance(0.85)

    def bound(expressions, kind):
        if is_affine and not expressions[1:] and not expressions[0].indices:
            return str(expressions[0].low)
        if is_affine:
            return f"{kind} " * (len(expressions) > 1) + applied(expressions)
        if all(each.is_affine for each in expressions) and expressions[1:]:
            return scope.define(f"affine.{kind} {applied(expressions)}")
        names = ", ".join(computed(scope, each) for each in expressions)
        return scope.define(f"arith.{kind}si {names} : index") if expressions[1:] else names

    head = f"{name} = {bound(lowers, 'max')} to {bound(uppers, 'min')}"
    head += f" step {step if is_affine else scope.constant(step, 'index')}"
    index = Index(name, low, max(end - 1, low), "d" if is_affine else None)
    with _loop(scope, "affine" if is_affine else "scf", head, end - low, initial) as parts:
        parts[0].indices.append(index)
        yield parts


@contextmanager
def _loop(scope, dialect, head, trips, initial, suffix=""):
    results, assigned = scope.results(each.type for each in initial)
    carried, yielded = [Value(scope.fresh(), each.type) for each in initial], []
    if initial:
        pairs = ", ".join(
            f"{one.name} = {other.name}" for one, other in zip(carried, initial, strict=True)
        )
        head += f" iter_args({pairs}) -> ({types_of(initial)})"
    start = len(scope.function.lines)
    with scope.region(f"{assigned}{dialect}.for {head}{suffix}", trips, closing="") as inner:
        yield inner, carried, yielded, results
        settle(inner)
        if initial:
            inner.emit(f"{dialect}.yield {listed(yielded)}")
    # A directive on a large nest unrolls it into more than is worth the time.
    body = scope.function.lines[start + 1 :]
    is_small = len(body) < 12 and (
        scope.module.extent <= 4 or not any(".for " in each for each in body)
    )
    scope.emit("}" + (_directive(scope, trips) if is_small else ""))


def _initial(scope, count, types=None):
    types = [scope.pick(*types or scope.module.elements) for _ in range(count)]
    return [Value(scope.pick(scalar, literal)(scope, t), t) for t in types]


def _body(inner, carried, yielded):
    inner.values += carried
    block(inner, inner.pick(*[0] * bool(carried), 1, 1, 2))
    if len(carried) > 1 and len({each.type for each in carried}) == 1 and inner.chance(0.4):
        inner.note("carried values that change places")
        yielded += carried[1:]
        carried = carried[:1]
    for name, t in carried:
        yielded.append(Value(combined(inner, name, folded(inner, t), t), t))


def loop(scope, is_irregular=False):
    initial = _initial(scope, scope.pick(0, 0, 0, 1, 1, 2))
    with counted(scope, is_irregular or scope.chance(0.1), initial) as (
        inner,
        carried,
        yielded,
        results,
    ):
        _body(inner, carried, yielded)
    scope.add(*results)


def irregular_nest(scope):
    with counted(scope, scope.chance(0.2)) as (inner, *_):
        block(inner, inner.pick(0, 0, 0, 1))
        loop(inner, is_irregular=True)


def counter(scope):
    """A carried value that grows by a constant, which `gaus-prepare` derives or narrows."""
    [first] = initial = _initial(
        scope, 1, ["i64", "i64", "i48", "i33", "i32", "i16", "i8", "index"]
    )
    t, wraps = first.type, scope.chance(0.3)
    scope.note("counters: wide" if width_of(t) > 32 else "counters: narrow")
    if wraps:
        initial = [Value(scope.constant(0, t), t)]
    with counted(scope, scope.chance(0.15), initial) as (inner, [count], yielded, results):
        inner.add(count)
        block(inner, inner.pick(0, 0, 1))
        step = scope.pick(1, 1, 2) if wraps else scope.pick(1, -3, 10**9, 1 << 31, -(1 << 33) - 1)
        name = "addi" if wraps else scope.pick("addi", "addi", "subi")
        raised = inner.define(f"arith.{name} {count.name}, {scope.constant(step, t)} : {t}")
        if wraps:
            end = scope.constant(scope.pick(3, 4, 5, 8), t)
            is_last = inner.define(
                f"arith.cmpi {scope.pick('eq', 'sge', 'uge')}, {raised}, {end} : {t}"
            )
            raised = inner.define(f"arith.select {is_last}, {initial[0].name}, {raised} : {t}")
        yielded.append(Value(raised, t))
    scope.add(*results)


def typed_loop(scope):
    """Its variable comes as near to the limits of its type as it can without passing them."""
    t, is_unsigned = (
        scope.pick("i64", "i64", "i48", "i32", "i32", "i8", "index"),
        scope.chance(0.35),
    )
    scope.note(f"loops over {t}")
    step, size = scope.pick(1, 1, 1, 2, 3), 1 << width_of(t)
    trips = trips_of(scope)
    span, least = trips * step, 0 if is_unsigned else -size // 2
    greatest = least + size - 1 - span
    if scope.chance(0.5):
        across = (each - span // 2 for each in (0, size // 2, 1 << 31, 1 << 32))
        first = scope.pick(least, greatest, *(each for each in across if least <= each <= greatest))
        lower, upper = (
            scope.constant(each, t) for each in (first, first + span - scope.rng.randrange(step))
        )
    else:
        lower = scope.define(
            f"arith.min{'su'[is_unsigned]}i {scalar(scope, t)}, {scope.constant(greatest, t)} : {t}"
        )
        upper = scope.define(f"arith.addi {lower}, {scope.constant(span, t)} : {t}")
    if is_unsigned:
        scope.note("loops that compare unsigned")
    name, initial = scope.fresh(), _initial(scope, scope.pick(0, 1), [t, scope.element()])
    head = f"{'unsigned ' * is_unsigned}{name} = {lower} to {upper} step {scope.constant(step, t)}"
    with _loop(scope, "scf", head, trips, initial, f" : {t}" * (t != "index")) as (
        inner,
        carried,
        yielded,
        results,
    ):
        passed = converted(inner, inner.define(f"arith.subi {name}, {lower} : {t}"), t, "index")
        inner.indices.append(Index(passed, 0, span - step))
        inner.add(Value(name, t))
        _body(inner, carried, yielded)
    scope.add(*results)


def parallel_loop(scope):
    """Each iteration writes its own word of a memory that nothing else in the loop can see."""
    if scope.is_parallel:
        return loop(scope)
    shape = (trips_of(scope), *[2] * scope.chance(0.25))
    memory, kind = (
        argument(scope, scope.element(), shape),
        scope.pick("affine", "affine", "scf", "promised"),
    )
    scope.function.memories.remove(memory)
    scope.note(f"parallel loops: {kind}")
    indices = [Index(scope.fresh(), 0, size - 1, None if kind == "scf" else "d") for size in shape]

    def row(numbers):
        texts = (scope.constant(n, "index") if kind == "scf" else str(n) for n in numbers)
        return f"({', '.join(texts)})"

    names, closing = f"({', '.join(each.name for each in indices)})", "}"
    if kind != "promised":
        zeros, ones = (row([each] * len(shape)) for each in (0, 1))
        head = f"{kind}.parallel {names} = {zeros} to {row(shape)} step {ones}"
    else:
        indices[1:] = [0] * len(indices[1:])
        head, closing = f"affine.for {indices[0].name} = 0 to {shape[0]}", "} {gaus.independent}"
    with scope.region(head, shape[0] * len(shape), closing) as inner:
        inner.is_parallel = True
        inner.locals = [each._replace(is_writable=False) for each in inner.locals]
        inner.indices += [each for each in indices if each != 0]
        if inner.chance(0.6):
            local_buffer(inner)
        block(inner, inner.pick(0, 0, 1))
        store(inner, folded(inner, memory.element), memory, indices)
    return scope.function.memories.append(memory)


def while_loop(scope):
    """It counts up to a bound, and may leave early."""
    scope.note("while loops")
    [first], trips = _initial(scope, 1), trips_of(scope)
    limit = affine(symbol(scope) if scope.chance(0.3) else trips)
    end, t = computed(scope, limit), first.type
    results, assigned = scope.results(["index", t])
    (i, s), (j, u) = ([Value(scope.fresh(), each.type) for each in results] for _ in range(2))
    start, types = (
        f"{i.name} = {scope.constant(0, 'index')}, {s.name} = {first.name}",
        f"({types_of(results)})",
    )
    with scope.region(
        f"{assigned}scf.while ({start}) : {types} -> {types}", limit.high, ""
    ) as test:
        test.indices.append(Index(i.name, 0, limit.high))
        goes = test.define(f"arith.cmpi {scope.pick('slt', 'ult', 'ne')}, {i.name}, {end} : index")
        if test.chance(0.5):
            stays = (
                compared(test, s.name, expression(test, t, 0), t)
                if t not in FLOATS
                else condition(test)
            )
            goes = test.define(f"arith.andi {goes}, {stays} : i1")
        test.emit(f"scf.condition({goes}) {listed([i, s])}")
    with scope.region("} do", limit.high, scope.pick("}", "} attributes {gaus.pipeline}")) as inner:
        scope.emit(f" ^bb0({j.name}: index, {u.name}: {t}):")
        inner.indices.append(Index(j.name, 0, limit.high - 1))
        _body(inner, [u], yielded := [])
        raised = inner.define(f"arith.addi {j.name}, {scope.constant(1, 'index')} : index")
        inner.emit(f"scf.yield {listed([Value(raised, 'index'), *yielded])}")
    scope.add(*results)
