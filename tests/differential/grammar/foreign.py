"""What other compilers emit: blocks that branch, vectors, pools, and memories that are returned."""

from tests.differential.grammar.blocks import assignment, block, fill, folded, settle, target
from tests.differential.grammar.calls import callee_of
from tests.differential.grammar.expressions import condition, converted, expression, indirect, load
from tests.differential.grammar.memories import argument
from tests.differential.grammar.scopes import Memory, Value, types_of
from tests.differential.words import FLOATS, width_of


def branching_blocks(scope):
    """A random graph. An edge that leads back spends fuel, so that it ends."""
    scope.note("blocks that branch")
    t, count = scope.element(), scope.pick(2, 3, 4, 5)
    labels = [f"^b{next(scope.module.numbers)}" for _ in range(count + 1)]
    first, one = expression(scope, t, 0), scope.constant(1, "i8")
    [result], assigned = scope.results([t])
    with scope.region(f"{assigned}scf.execute_region -> {t}", 4) as region:
        region.emit(f"cf.br {labels[0]}({first}, {scope.constant(4, 'i8')} : {t}, i8)")
        for position, label in enumerate(labels):
            inner, word, fuel = region.inside(), region.fresh(), region.fresh()
            region.emit(f"{label}({word}: {t}, {fuel}: i8):")
            inner.add(Value(word, t))
            block(inner, inner.pick(0, 0, 1))
            word = folded(inner, t)
            if position == count:
                inner.emit(f"scf.yield {word} : {t}")
                break
            left = inner.define(f"arith.subi {fuel}, {one} : i8")
            edges = [f"{each}({word}, {fuel} : {t}, i8)" for each in labels[position + 1 :]]
            kind = inner.pick("cond_br", "cond_br", "back", "back", "switch", "br")
            if kind == "back":
                test = inner.define(f"arith.cmpi sgt, {fuel}, {one} : i8")
                back = f"{inner.pick(*labels[: position + 1])}({word}, {left} : {t}, i8)"
                inner.emit(f"cf.cond_br {test}, {back}, {edges[0]}")
            elif kind == "switch":
                key = converted(inner, indirect(inner, 4).name, "index", "i32")
                cases = ", ".join(f"{n}: {inner.pick(*edges)}" for n in (0, 2))
                inner.emit(f"cf.switch {key} : i32, [default: {edges[0]}, {cases}]")
            elif kind == "cond_br":
                inner.emit(f"cf.cond_br {condition(inner)}, {inner.pick(*edges)}, {edges[0]}")
            else:
                inner.emit(f"cf.br {edges[0]}")
    scope.add(result)


def counting_while(scope):
    """Its counter goes up or down, is tested first or last, and may wrap around."""
    scope.note("while loops that count")
    c, t = scope.pick("i5", "i8", "i32", "i64"), scope.element()
    step, trips = scope.pick(1, 1, -1, -1, 2, -3), scope.pick(0, 1, 3, 4)
    start = scope.pick(0, 14, 7, -5, (1 << width_of(c) - 1) - 14)
    is_natural = min(start, start + step * (trips + 2)) >= 0
    predicate = scope.pick("ne", *(s + r for s in "su"[: 1 + is_natural] for r in "te"))
    if predicate != "ne":
        predicate = predicate[0] + "lg"[step < 0] + predicate[1]
        is_too_far = abs(start + step * (trips + 2)) >> width_of(c) - 1
        predicate = "ne" if is_too_far else predicate
    end, tests_last = scope.constant(start + step * trips, c), trips and scope.chance(0.5)
    if abs(step) == 1 and predicate == "ne":
        more = converted(scope, indirect(scope, 3).name, "index", c)
        end = scope.define(f"arith.{'addi' if step > 0 else 'subi'} {end}, {more} : {c}")
    initial = scope.constant(start, c), expression(scope, t, 0)
    (results, assigned), types = scope.results([c, t]), f"({c}, {t})"
    i, s, j, u = (scope.fresh() for _ in range(4))

    def work(inner, counter, word):
        inner.add(Value(word, t), Value(counter, c))
        block(inner, inner.pick(0, 1))
        raised = inner.define(f"arith.addi {counter}, {scope.constant(step, c)} : {c}")
        return raised, folded(inner, t)

    head = f"{assigned}scf.while ({i} = {initial[0]}, {s} = {initial[1]}) : {types} -> {types}"
    with scope.region(head, trips + 3, "") as test:
        passed = work(test, i, s) if tests_last else (i, s)
        goes = test.define(f"arith.cmpi {predicate}, {passed[0]}, {end} : {c}")
        test.emit(f"scf.condition({goes}) {', '.join(passed)} : {c}, {t}")
    with scope.region("} do", trips + 3) as inner:
        scope.emit(f" ^bb0({j}: {c}, {u}: {t}):")
        inner.emit(f"scf.yield {', '.join((j, u) if tests_last else work(inner, j, u))} : {c}, {t}")
    scope.add(*results)


def vectors(scope):
    t, lanes = scope.element(), scope.pick(1, 2, 4)
    if scope.is_parallel or width_of(t) not in (8, 16, 32, 64):  # Other lanes are packed.
        return assignment(scope)
    scope.note("vectors")
    vector, (source, output) = f"vector<{lanes}x{t}>", (argument(scope, t, (8,)) for _ in "ab")
    with scope.region(f"affine.for {(i := scope.fresh())} = 0 to 4 step 2", 2) as inner:
        one, other = (
            inner.define(f"affine.vector_load {each.name}[{i} + {n}] : {each.type}, {vector}")
            for each, n in ((source, 0), (output, scope.pick(0, 1, 2)))
        )
        name = scope.pick("addf", "mulf") if t in FLOATS else scope.pick("addi", "muli", "maxsi")
        found = inner.define(f"arith.{name} {one}, {other} : {vector}")
        place = f"{output.name}[{i} + {scope.pick(0, 1)}] : {output.type}"
        return inner.emit(f"affine.vector_store {found}, {place}, {vector}")


def pool(scope):
    """Two views of bytes, which may overlap."""
    scope.note("pools of bytes")
    name = scope.define("memref.alloc() : memref<32xi8>")
    for t in (scope.pick("i8", "i16", "i32", "i64") for _ in "ab"):
        memory, start = Memory("", (2,), t, frozenset([name])), scope.pick(0, 0, 8, 16)
        shown = f"{name}[{scope.constant(start, 'index')}][] : memref<32xi8> to {memory.type}"
        fill(scope, memory := memory._replace(name=scope.define(f"memref.view {shown}")))
        scope.unread.append(memory)


def returned_memory(scope):
    """A callee returns a buffer of its own, or the one that it was passed."""
    if scope.function.caller or not (given := target(scope)) or scope.is_parallel:
        return assignment(scope)
    scope.note("memories that a callee returns")
    inner = callee_of(scope)
    memory = given._replace(name=inner.function.parameter(given.type, given.name))
    inner.locals.append(memory)
    if scope.chance(0.6):
        memory = Memory("", (3,), given.element, frozenset())
        name = inner.define(f"memref.alloc() : {memory.type}")
        fill(inner, memory := memory._replace(name=name, buffers=frozenset([name])))
    assignment(inner, memory)
    settle(inner)
    (callee := inner.function).finish([Value(memory.name, memory.type)])
    types = f"({types_of(callee.parameters)}) -> {memory.type}"
    name = scope.define(f"func.call @{callee.name}({', '.join(callee.passed)}) : {types}")
    assignment(scope, memory := memory._replace(name=name))
    return scope.add(Value(load(scope, memory), memory.element))
