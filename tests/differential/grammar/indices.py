"""Arithmetic on `index` whose values do not fit 32 bits."""

from tests.differential.grammar.affine import affine, applied, symbol
from tests.differential.grammar.blocks import target
from tests.differential.grammar.expressions import combined, expression, literal, store
from tests.differential.grammar.scopes import Index, Value

_FACTORS = (2654435761, (1 << 31) - 1, 1 << 32, 10**12 + 39, -(1 << 40))


def wide_index(scope):
    scope.note("index arithmetic past 32 bits")
    index, factor = (
        scope.recent(scope.indices) if scope.indices else symbol(scope),
        scope.pick(*_FACTORS),
    )
    if index.role and scope.chance(0.3):
        product = affine(index) * factor + scope.pick(*_FACTORS)
        wide = scope.define(
            f"affine.apply {applied([scope.pick(product, product // 7, product % (10**10 + 19))])}"
        )
    else:
        wide = scope.define(f"arith.muli {index.name}, {scope.constant(factor, 'index')} : index")
    for _ in range(scope.pick(0, 0, 1, 2)):
        wide = combined(scope, wide, scope.pick(literal, expression)(scope, "index"), "index")
    memory = target(scope)
    if not (memory and len(memory.shape) == 1 and scope.chance(0.5)):
        scope.add(Value(wide, "index"))
        return
    [size] = memory.shape
    if size & (size - 1) == 0:
        wide = scope.define(f"arith.shrui {wide}, {scope.constant(31, 'index')} : index")
    bucket = scope.define(f"arith.remui {wide}, {scope.constant(size, 'index')} : index")
    store(scope, expression(scope, memory.element, 0), memory, [Index(bucket, 0, size - 1)])
