"""Copies the steps of a loop body into a stage, with branches turned into predicates."""

from collections.abc import Mapping, Sequence
from typing import Any

from dialect_adapters.software.apply.emitter import Emitter, is_float
from dialect_adapters.software.apply.stages import Levels, Wire, width, wires
from dialect_adapters.software.ir.operations import ACCESSES, BRANCHES, Kind
from dialect_adapters.software.ir.program import Guard, Op, Value
from gaus_pass.mlir import IRError, bindings, ir


def check_step(step: Op) -> None:
    """Refuses a step that no stage can hold."""
    if step.kind in BRANCHES:
        if step.guards and step.results and step.divides_by_a_symbol:
            raise IRError(step, "cannot predicate a condition that may divide by zero")
        return
    if len(step.regions):
        raise IRError(step, f"cannot move '{step.name}' into a stage, as it has regions")
    if step.name.startswith("affine.") and step.kind not in (*ACCESSES, Kind.APPLY):
        raise IRError(step, f"cannot move '{step.name}' into a stage; lower it first")
    for value, stated in zip(step.results, step.operation.results, strict=True):
        if step.is_predicated and not (value.width or is_float(stated.type)):
            raise IRError(
                step,
                f"cannot predicate '{step.name}': its result, of type {value.type}, "
                "has no value for when the branch is not taken",
            )


class StageWriter:
    """Fills one stage. `values` stands here for those of the loop, and `outer` for the rest."""

    def __init__(
        self,
        emit: Emitter,
        values: Mapping[Value, bindings.Value],
        outer: Mapping[Value, bindings.Value],
    ) -> None:
        self._emit, self._outer = emit, outer
        self._values: dict[Any, bindings.Value] = dict(values)
        self._predicates: dict[Guard, bindings.Value] = {}

    def current(self, value: Value) -> bindings.Value:
        return self._values[value] if value in self._values else self._outer[value]

    def add(self, step: Op) -> None:
        self._emit.location = step.location
        guards = step.guards if step.is_predicated else ()
        self._values.update(zip(step.results, self._guarded(step, guards), strict=True))

    def select(self, levels: Levels) -> None:
        """Adds some levels of the tree with which a branch selects its results."""
        branch, emit, values = levels.branch, self._emit, self._values
        emit.location = branch.location
        sides = list(range(len(branch.blocks)))
        if branch.kind is Kind.SWITCH:  # Its default comes first, and is the fallback.
            sides = sides[1:] + sides[:1]
        for wire in wires(branch, 0) if levels.has_leaves else ():
            side = sides[wire.node]
            if wire.result is None:
                values[wire] = self._predicate(Guard(branch, side))
            else:
                values[wire] = self.current(branch.blocks[side].yields[wire.result])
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

    def _guarded(self, step: Op, guards: Sequence[Guard]) -> Sequence[bindings.Value]:
        if not guards:
            return self._copy(step)
        # A test that may divide by zero stays inside the guards around it.
        for guard in guards:
            if guard != guards[0] and guard.branch.divides_by_a_symbol:
                break
            self._predicate(guard)
        emit, after, known = self._emit, self._emit.point, dict(self._predicates)
        types = step.operation.results.types
        branch = emit.create("scf.if", [self._predicate(guards[0])], types, regions=2)
        emit.enter(branch)
        emit.create("scf.yield", self._guarded(step, guards[1:]))
        if types:
            emit.enter(branch, 1)
            emit.create("scf.yield", [emit.constant(0, kind) for kind in types])
        emit.point, self._predicates = after, known
        return list(branch.results)

    def _copy(self, step: Op) -> Sequence[bindings.Value]:
        emit = self._emit
        subscripts = [emit.expand(each, self.current) for each in step.expressions]
        if step.kind is Kind.APPLY:
            return [emit.reduce(f"arith.{step.definition.opcode}", subscripts)]
        operands, stated = list(map(self.current, step.operands)), step.operation
        operands += subscripts if step.definition.kind is not Kind.STREAM else ()
        if step.definition.is_affine:
            kept = ir.attributes(stated)
            del kept["map"]
            name = step.name.replace("affine.", "memref.")
            return list(emit.create(name, operands, stated.results.types, kept).results)
        copy = stated.clone(emit.point).operation
        for position, operand in enumerate(operands):
            copy.operands[position] = operand
        return list(copy.results)

    def _predicate(self, guard: Guard) -> bindings.Value:
        if guard not in self._predicates:
            self._predicates[guard] = self._test(*guard)
        return self._predicates[guard]

    def _test(self, branch: Op, side: int) -> bindings.Value:
        emit = self._emit
        if branch.kind is Kind.SWITCH:
            cases = list(branch.required("cases"))
            if side == 0:
                return self._none_of([Guard(branch, case + 1) for case in range(len(cases))])
            chosen = self.current(branch.operands[0])
            return emit.compare("eq", chosen, emit.constant(cases[side - 1]))
        if side == 1:
            return self._none_of([Guard(branch, 0)])
        if branch.operands:
            return self.current(branch.operands[0])
        pairs = [(emit.expand(each, self.current), eq) for each, eq in branch.constraints]
        tests = [emit.compare("eq" if eq else "sge", part, emit.constant(0)) for part, eq in pairs]
        return emit.reduce("arith.andi", tests)

    def _none_of(self, guards: Sequence[Guard]) -> bindings.Value:
        """At most one of `guards` holds."""
        true = self._emit.constant(1, "i1")
        return self._emit.reduce("arith.xori", [*map(self._predicate, guards), true])
