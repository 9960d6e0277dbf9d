"""Bodies of many like ops, whose values share units, registers and logic."""

from tests.differential.grammar.affine import affine
from tests.differential.grammar.expressions import combined, literal, load, scalar, store
from tests.differential.grammar.memories import argument
from tests.differential.grammar.scopes import Index, Value, listed, types_of
from tests.differential.words import FLOATS


def layers(scope, words, t):
    """Each layer has as many words as the last, and few kinds of op."""
    suffix = "if"[t in FLOATS]
    for _ in range(scope.pick(1, 2, 2, 3)):
        join, is_weighted = scope.pick("add", "add", "sub", None), scope.chance(0.6)
        factors = (literal(scope, t) if is_weighted else scope.pick(*words) for _ in words)
        products = [
            scope.define(f"arith.mul{suffix} {word}, {factor} : {t}")
            for word, factor in zip(words, factors, strict=True)
        ]
        others = scope.rng.sample(scope.pick(words, products), len(words))
        words = [
            scope.define(f"arith.{join}{suffix} {one}, {other} : {t}")
            if join
            else combined(scope, one, other, t)
            for one, other in zip(products, others, strict=True)
        ]
    return words


def wide_function(scope):
    """Returns the function's results and attributes."""
    scope.note("wide bodies")
    t, lanes = scope.element(), scope.pick(3, 4, 6, 8)
    if scope.chance(0.4):
        words = layers(scope, [scope.function.parameter(t) for _ in range(lanes)], t)
        ii = scope.pick(0, 2, 3, 4, 8, 12)
        return [Value(each, t) for each in words], f"gaus.target_ii = {ii}" * bool(ii)
    trips = scope.pick(1, 2, 5)
    source = argument(scope, t, (trips, lanes))
    target = source if scope.chance(0.3) else argument(scope, t, source.shape)
    first = [scalar(scope, t) for _ in range(scope.pick(0, 1, 2))]
    carried, i = [scope.fresh() for _ in first], Index(scope.fresh(), 0, trips - 1, "d")
    results, assigned = scope.results([t] * len(first))
    head = f"{assigned}affine.for {i.name} = 0 to {trips}"
    if first:
        pairs = ", ".join(f"{name} = {value}" for name, value in zip(carried, first, strict=True))
        head += f" iter_args({pairs}) -> ({types_of(results)})"
    closing = scope.pick("}", "}", "} {gaus.pipeline = false}", "} {gaus.target_ii = 16}")
    with scope.region(head, trips, closing) as body:
        loaded = [load(body, source, [i, affine(n)]) for n in range(lanes)]
        words = layers(body, [*carried, *loaded], t)
        for n, word in enumerate(words[len(first) :]):
            store(body, word, target, [i, affine(n)])
        if first:
            body.emit(f"affine.yield {listed([Value(each, t) for each in words[: len(first)]])}")
    return results, ""
