"""Copies the steps of a loop body into a stage, with branches turned into predicates."""

from collections.abc import Mapping, Sequence

from dialect_adapters.software.analysis.affine import condition_of, map_of
from dialect_adapters.software.analysis.kinds import BRANCHES, MEMREF_OPERAND
from dialect_adapters.software.analysis.structure import Guard, Step, required
from dialect_adapters.software.lowering.emitter import Emitter, is_float
from dialect_adapters.software.lowering.selection import Levels, Wire, width, wires
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Value

_ACCESSES = {"affine.load": "memref.load", "affine.store": "memref.store"}
# affine.apply has one result, so that nothing is reduced.
_MAPS = {"affine.apply": "", "affine.max": "arith.maxsi", "affine.min": "arith.minsi"}


def check_step(step: Step) -> None:
    """Refuses a step that no stage can hold."""
    if step.name in BRANCHES:
        if step.guards and step.results and step.divides_by_a_symbol:
            raise IRError(step.op, "cannot predicate a condition that may divide by zero")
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
        self._values: dict[Value | Wire, Value] = dict(values)
        self._predicates: dict[Guard, Value] = {}

    def current(self, value: Value) -> Value:
        return self._values.get(value, value)

    def add(self, step: Step) -> None:
        self._emit.location = step.op.location
        guards = step.guards if step.predicated else ()
        self._values.update(zip(step.results, self._guarded(step, guards), strict=True))

    def select(self, levels: Levels) -> None:
        """Adds some levels of the tree with which a branch selects its results."""
        branch, emit, values = levels.branch, self._emit, self._values
        emit.location = branch.op.location
        sides = list(range(len(branch.yields)))
        if branch.name == "scf.index_switch":  # Its default comes first, and is the fallback.
            sides = sides[1:] + sides[:1]
        for wire in wires(branch, 0) if levels.has_leaves else ():
            side = sides[wire.node]
            if wire.result is None:
                values[wire] = self._predicate(Guard(branch, side))
            else:
                values[wire] = self.current(branch.yields[side][wire.result])
        for level in range(levels.first, levels.last):
            for wire in wires(branch, level + 1):
                left, right = (Wire(branch, level, 2 * wire.node + i, wire.result) for i in (0, 1))
                if right.node == width(branch, level):
                    values[wire] = values[left]
                elif wire.result is None:
                    values[wire] = emit.reduce("arith.ori", [values[left], values[right]])
                else:
                    chosen = values[left._replace(result=None)]
                    values[wire] = emit.select(chosen, values[left], values[right])
        if width(branch, levels.last) == 1:
            roots = (values[wire] for wire in wires(branch, levels.last))
            values.update(zip(branch.results, roots, strict=True))

    def _guarded(self, step: Step, guards: Sequence[Guard]) -> Sequence[Value]:
        if not guards:
            return self._copy(step)
        # A test that may divide by zero stays inside the guards around it.
        for guard in guards:
            if guard != guards[0] and guard.branch.divides_by_a_symbol:
                break
            self._predicate(guard)
        emit, after, known = self._emit, self._emit.point, dict(self._predicates)
        types = [result.type for result in step.results]
        branch = emit.create("scf.if", [self._predicate(guards[0])], types, regions=2)
        emit.enter(branch)
        emit.create("scf.yield", self._guarded(step, guards[1:]))
        if types:
            emit.enter(branch, 1)
            emit.create("scf.yield", [emit.constant(0, kind) for kind in types])
        emit.point, self._predicates = after, known
        return list(branch.results)

    def _copy(self, step: Step) -> Sequence[Value]:
        emit = self._emit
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
