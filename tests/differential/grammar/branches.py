"""Branches and switches."""

from tests.differential.grammar.affine import affine, applied, computed, symbol, term
from tests.differential.grammar.blocks import block, folded, settle
from tests.differential.grammar.expressions import condition, expression, indirect
from tests.differential.grammar.scopes import Value, listed, types_of
from tests.differential.words import FLOATS


def _side(scope, dialect, results):
    block(scope, scope.pick(0, 0, 1) if results else 1)
    yielded = [Value(folded(scope, each.type), each.type) for each in results]
    settle(scope)
    scope.emit(f"{dialect}.yield {listed(yielded)}".rstrip())


def branch(scope):
    dimensions = [each for each in scope.indices if each.role]
    if dimensions and scope.chance(0.4):
        tests = [
            term(scope, dimensions) + scope.pick(0, -1, -2, 3) for _ in range(scope.pick(1, 1, 2))
        ]
        dialect, test = (
            "affine",
            applied(tests, [scope.pick(">= 0", ">= 0", "== 0") for _ in tests]),
        )
    else:
        dialect, test = "scf", condition(scope)
    scope.note(f"branches: {dialect}")
    results, assigned = scope.results([scope.element()] * scope.pick(0, 0, 1))
    head = f"{assigned}{dialect}.if {test}" + f" -> ({types_of(results)})" * bool(results)
    for opening in [head, "} else"][: 2 if results or scope.chance(0.4) else 1]:
        with scope.region(opening, closing="") as side:
            _side(side, dialect, results)
    scope.emit("}")
    scope.add(*results)


def switch(scope):
    scope.note("switches")
    key = scope.pick(
        term, term, lambda _: affine(indirect(scope, 4)), lambda _: affine(symbol(scope))
    )(scope)
    key, (results, assigned) = computed(scope, key), scope.results([scope.element()])
    head = f"{assigned}scf.index_switch {key} -> {types_of(results)}"
    for opening in (f"{head} case 0", f"}} case {scope.pick(1, 2, 3, 1 << 16)}", "} default"):
        with scope.region(opening, closing="") as side:
            _side(side, "scf", results)
    scope.emit("}")
    scope.add(*results)


def guarded_division(scope):
    """One that is defined only on the side that runs it."""
    scope.note("divisions under a branch")
    t = scope.pick(*(each for each in scope.module.elements if each not in FLOATS), "i8")
    dividend, divisor = expression(scope, t, 0), expression(scope, t, 0)
    test = scope.define(f"arith.cmpi sgt, {divisor}, {scope.constant(0, t)} : {t}")
    [result], assigned = scope.results([t])
    with scope.region(f"{assigned}scf.if {test} -> ({t})", closing="") as side:
        name = scope.pick("divsi", "remsi", "divui")
        side.emit(f"scf.yield {side.define(f'arith.{name} {dividend}, {divisor} : {t}')} : {t}")
    with scope.region("} else") as side:
        side.emit(f"scf.yield {dividend} : {t}")
    scope.add(result)
