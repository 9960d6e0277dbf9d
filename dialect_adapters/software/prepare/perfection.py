"""Makes nests perfect, by moving what lies between two loops into the inner one."""

from dialect_adapters.software.prepare.building import Builder
from dialect_adapters.software.prepare.distribution import repeatable
from dialect_adapters.software.prepare.expressions import Affine, Constraint
from dialect_adapters.software.prepare.loop_directives import drop_promises, is_fixed
from dialect_adapters.software.prepare.program import Function, Kind, Op, holds_loops, loops, uses
from dialect_adapters.software.prepare.ranges import least_trips


def make_perfect(function: Function, with_guards: bool) -> None:
    """`with_guards`, a statement before or after a loop runs in its first or its last iteration."""
    for _, outer in reversed(loops(function.body)):
        inner = [op for op in outer.body.ops if op.kind is Kind.LOOP or holds_loops(op)]
        is_candidate = len(inner) == 1 < len(outer.body.ops) and inner[0].kind is Kind.LOOP
        if is_candidate and not any(is_fixed(each) or each.results for each in (outer, *inner)):
            _sink(function, outer, inner[0], with_guards)


def _sink(function: Function, outer: Op, inner: Op, with_guards: bool) -> None:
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
    inner.body.ops, outer.body.ops = builder.ops, [inner]
