"""Makes nests perfect, by moving what lies between two loops into the inner one."""

from dialect_adapters.software.analysis.ranges import least_trips
from dialect_adapters.software.ir.affine import Affine, Constraint
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, uses
from gaus_hls.transforms.accesses import repeatable
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    drop_promises,
    holds_loops,
    is_fixed,
    loops,
)


def sink(function: Draft, _: Environment, guards: bool = False) -> None:
    """Makes nests perfect. With `guards`, a statement runs in the first or the last iteration."""
    for _block, outer in reversed(loops(function.body)):
        inner = [op for op in outer.body.ops if op.kind is Kind.FOR or holds_loops(op)]
        is_candidate = len(inner) == 1 < len(outer.body.ops) and inner[0].kind is Kind.FOR
        if is_candidate and not any(is_fixed(each) or each.results for each in (outer, *inner)):
            _sink(function, outer, inner[0], guards)


def _sink(function: Draft, outer: Op, inner: Op, with_guards: bool) -> None:
    shared, position = repeatable(outer), outer.body.ops.index(inner)
    before, after = (
        [op for op in ops if op not in shared]
        for ops in (outer.body.ops[:position], outer.body.ops[position + 1 :])
    )
    if not {value for op in shared + before for value in op.results}.isdisjoint(inner.inputs):
        return
    builder = Builder(inner.location)
    builder.ops += shared
    if before or after:
        passed = {value for op in before for value in op.results}
        is_plain = len(inner.expressions) == 2 and least_trips(inner) > 0
        if not (with_guards and is_plain and passed.isdisjoint(uses([inner, *after]))):
            return
        drop_promises(inner)
        function.note(inner, "moved the statements around a loop into it, under conditions")
    iv = Affine.of(inner.iv)
    if before:
        builder.branch([Constraint(iv - inner.lower[0], is_equality=True)], before)
    builder.ops += inner.body.ops
    if after:
        builder.branch([Constraint(inner.upper[0] - iv - 1, is_equality=True)], after)
    inner.body.ops, outer.body.ops, function.is_changed = builder.ops, [inner], True
