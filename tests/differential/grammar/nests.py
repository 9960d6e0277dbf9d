"""Nests of the shapes that `gaus-prepare` gains by rewriting, which chance would seldom form."""

from tests.differential.grammar.affine import affine
from tests.differential.grammar.blocks import each_word
from tests.differential.grammar.expressions import combined, expression, load, scalar, slow, store
from tests.differential.grammar.memories import allocation, argument
from tests.differential.grammar.scopes import SIZES, Index


def stencil(scope):
    """Both loops carry a dependence, so it is skewed, or one does and they are interchanged."""
    scope.note("nests: stencil")
    t, rows, columns = (
        scope.pick(scope.element(), "i32", "i32"),
        scope.pick(3, 4, 7, 8, 8, 8, 9, 16),
        scope.pick(4, 7, 8, 9, 10, 10),
    )
    memory = argument(scope, t, (rows + 1, columns + 2))
    i, j = Index(scope.fresh(), 1, rows, "d"), Index(scope.fresh(), 1, columns, "d")
    above = scope.pick((-1, 1), (-1, 1), (-1, 1), (-1, 0), (-1, -1), (0, 0))
    with (
        scope.region(f"affine.for {i.name} = 1 to {rows + 1}", rows) as outer,
        outer.region(f"affine.for {j.name} = 1 to {columns + 1}", columns) as inner,
    ):
        one, other = (
            load(inner, memory, [affine(i) + y, affine(j) + x]) for y, x in (above, (0, -1))
        )
        store(inner, slow(inner, one, other, t), memory, [i, j])


def contraction(scope):
    """A sum into a memory, after a statement that must be split off before the loops can move."""
    scope.note("nests: contraction")
    t, (rows, terms) = scope.element(), (scope.pick(*SIZES[:9]) for _ in range(2))
    matrix = argument(scope, t, scope.pick((rows, terms), (terms, rows)))
    sums = argument(scope, t, (rows,))

    def row(outer, at):
        def add(inner, within):
            word = load(inner, matrix, [*at, *within][:: 1 if matrix.shape[0] == rows else -1])
            total = scope.pick(slow, combined)(inner, load(inner, sums, at), word, t)
            store(inner, total, sums, at)

        if outer.chance(0.6):
            store(outer, scalar(outer, t), sums, at)
        each_word(outer, (terms,), add)

    each_word(scope, (rows,), row)


def chain(scope):
    """A producer and its consumer, which may be fused unless the consumer reads ahead."""
    scope.note("nests: producer and consumer")
    t, size = scope.element(), scope.module.extent
    between = scope.pick(allocation, allocation, argument)(scope, t, (size,))
    each_word(scope, (size,), lambda body, at: store(body, expression(body, t), between, at))
    result = argument(scope, t, (size,))

    def consume(body, at):
        [i] = map(affine, at)
        word = load(
            body, between, [body.pick(i, i, i, i // 2, (i + 1) % size, i * -1 + (size - 1))]
        )
        store(body, combined(body, word, expression(body, t, 0), t), result, at)

    each_word(scope, (size,), consume)


def sliding_window(scope):
    scope.note("nests: sliding window")
    t, size, reach = scope.element(), scope.module.extent, scope.pick(1, 2, 3, 4)
    source = argument(scope, t, (size + reach,))
    result = source if scope.chance(0.4) else argument(scope, t, source.shape)

    def slide(body, at):
        [i] = map(affine, at)
        one, other = (load(body, source, [i + offset]) for offset in (0, reach))
        store(body, combined(body, one, other, t), result, [i + body.rng.randint(0, reach)])

    each_word(scope, (size,), slide)
