"""Copies the steps of a loop body into a stage, with branches turned into predicates."""

from collections.abc import Mapping, Sequence

from dialect_adapters.software.analysis.affine import condition_of, map_of
from dialect_adapters.software.analysis.kinds import MEMREF_OPERAND
from dialect_adapters.software.analysis.structure import BRANCHES, Guard, Step, required
from dialect_adapters.software.lowering.emitter import Emitter, is_float
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Value

_ACCESSES = {"affine.load": "memref.load", "affine.store": "memref.store"}
# affine.apply has one result, so that nothing is reduced.
_MAPS = {"affine.apply": "", "affine.max": "arith.maxsi", "affine.min": "arith.minsi"}


def check_step(step: Step) -> None:
    """Refuses a step that no stage can hold."""
    if step.name in BRANCHES:
        return
    if len(step.op.regions):
        raise IRError(step.op, f"cannot move '{step.name}' into a stage, as it has regions")
    if step.name.startswith("affine.") and step.name not in (*_ACCESSES, *_MAPS):
        raise IRError(step.op, f"cannot move '{step.name}' into a stage; lower it first")
    for kind in (result.type for result in step.results if step.predicated):
        signless = str(kind) == "index" or str(kind).removeprefix("i").isdecimal()
        if not (signless or is_float(kind)):
            raise IRError(
                step.op,
                f"cannot predicate '{step.name}': its result, of type {kind}, "
                "has no value for when the branch is not taken",
            )


class StageWriter:
    """Fills one stage. `values` maps the values of the loop to those that stand for them here."""

    def __init__(self, emit: Emitter, values: Mapping[Value, Value]) -> None:
        self._emit = emit
        self._values = dict(values)
        self._predicates: dict[Guard, Value] = {}

    def current(self, value: Value) -> Value:
        return self._values.get(value, value)

    def add(self, step: Step) -> None:
        self._emit.location = step.op.location
        predicates = [self._predicate(guard) for guard in step.guards if step.predicated]
        self._values.update(zip(step.results, self._guarded(step, predicates), strict=True))

    def _guarded(self, step: Step, predicates: Sequence[Value]) -> Sequence[Value]:
        if not predicates:
            return self._copy(step)
        emit, after = self._emit, self._emit.point
        types = [result.type for result in step.results]
        branch = emit.create("scf.if", predicates[:1], types, regions=2)
        emit.enter(branch)
        emit.create("scf.yield", self._guarded(step, predicates[1:]))
        if types:
            emit.enter(branch, 1)
            emit.create("scf.yield", [emit.constant(0, kind) for kind in types])
        emit.point = after
        return list(branch.results)

    def _copy(self, step: Step) -> Sequence[Value]:
        emit = self._emit
        if step.name in BRANCHES:
            return [self._selected(step, choices) for choices in zip(*step.yields, strict=True)]
        if step.name in _MAPS:
            return [emit.reduce(_MAPS[step.name], emit.expand(map_of(step), self.current))]
        operands = list(map(self.current, step.operands))
        if step.name in _ACCESSES:
            operands[MEMREF_OPERAND[step.name] + 1 :] = emit.expand(map_of(step), self.current)
            kept = ir.attributes(step.op)
            del kept["map"]
            types = [result.type for result in step.results]
            return list(emit.create(_ACCESSES[step.name], operands, types, kept).results)
        copy = step.op.clone(emit.point).operation
        for position, operand in enumerate(operands):
            copy.operands[position] = operand
        return list(copy.results)

    def _selected(self, branch: Step, choices: Sequence[Value]) -> Value:
        result = self.current(choices[-1])
        for side, choice in enumerate(choices[:-1]):
            taken = self._predicate(Guard(branch, side))
            result = self._emit.select(taken, self.current(choice), result)
        return result

    def _predicate(self, guard: Guard) -> Value:
        if guard not in self._predicates:
            self._predicates[guard] = self._test(*guard)
        return self._predicates[guard]

    def _test(self, branch: Step, side: int) -> Value:
        emit = self._emit
        if branch.name == "scf.index_switch":
            cases = list(required(branch.op, "cases"))
            if side == 0:
                return self._none_of([Guard(branch, case + 1) for case in range(len(cases))])
            chosen = self.current(branch.operands[0])
            return emit.compare("eq", chosen, emit.constant(cases[side - 1]))
        if side == 1:
            return self._none_of([Guard(branch, 0)])
        if branch.name == "scf.if":
            return self.current(branch.operands[0])
        constraints, equalities = condition_of(branch)
        pairs = zip(emit.expand(constraints, self.current), equalities, strict=True)
        tests = [emit.compare("eq" if eq else "sge", part, emit.constant(0)) for part, eq in pairs]
        return emit.reduce("arith.andi", tests)

    def _none_of(self, guards: Sequence[Guard]) -> Value:
        """At most one of `guards` holds."""
        true = self._emit.constant(1, "i1")
        return self._emit.reduce("arith.xori", [*map(self._predicate, guards), true])
