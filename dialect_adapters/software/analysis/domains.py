"""When an op runs: the bounds of the loops around it, and the conditions of the branches."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from dialect_adapters.software.analysis.forms import Forms
from dialect_adapters.software.analysis.polyhedra import Fact, Polyhedra, atoms_of
from dialect_adapters.software.analysis.ranges import MAX_TRIPS, fits, least, stride, tidied
from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Axis, Block, Guard, Op, Value
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH
from gaus_pass.mlir import IRError

_RELATIONS = {"eq": "=", "ne": "!=", "slt": "<", "sle": "<=", "sgt": ">", "sge": ">="}
_UNBOUNDED = -(2**63)


@dataclass(frozen=True)
class Iterations:
    """The iterations of a loop, which `counter` numbers from 0."""

    counter: Affine
    variable: Affine
    facts: tuple[Fact, ...]
    #: Whether `variable`, as a signed number, grows with every iteration.
    ascends: bool = True
    #: The trip count, if every run of the loop has the same one.
    trips: int | None = None
    #: The largest trip count of any run, if there is one.
    most_trips: int | None = None


class Domains:
    """The facts that hold in the bodies of one function. Ask for a body before its values."""

    def __init__(self) -> None:
        self.forms, self.polyhedra = Forms(), Polyhedra()
        self._iterations: dict[Op, Iterations] = {}
        self._conditions: dict[Guard, Fact] = {}
        self._counters: set[Value] = set()
        self._depths: dict[Value, int] = {}
        self._twins: dict[tuple[Value, int], Value] = {}

    def facts(self, body: Block) -> tuple[Fact, ...]:
        """What holds whenever `body` runs."""
        if (parent := body.parent) is None:
            return ()
        return self.iterations(parent).facts if parent.iterates else self.around(parent)

    def conditions(self, step: Op) -> tuple[Fact, ...]:
        """What else holds when `step` runs."""
        for guard in step.guards:
            if guard not in self._conditions:
                self._conditions[guard] = self._condition(guard)
        return tuple(self._conditions[guard] for guard in step.guards)

    def around(self, step: Op) -> tuple[Fact, ...]:
        return self.facts(step.home) + self.conditions(step)

    def iterations(self, loop: Op) -> Iterations:
        if loop not in self._iterations:
            counter = Value(INDEX)
            counter.home = loop.body
            self._counters.add(counter)
            found = self._iterations[loop] = self._count(loop, Affine.of(counter))
            counter.interval = 0, max((found.most_trips or MAX_TRIPS) - 1, 0)
            self._define_variables(loop, found)
        return self._iterations[loop]

    def depth(self, atom: Atom) -> int:
        """That of the innermost loop with which it changes. A pure op changes with its operands."""
        if isinstance(atom, Compound):
            return max(map(self.depth, Affine.of(atom).leaves()))
        pending, depths = [atom], self._depths
        while atom not in depths:
            value = pending[-1]
            sources = op.inputs if (op := value.producer) and op.is_pure else None
            missing = [v for v in sources or () if v not in depths and v.order < value.order]
            if not missing:
                found = (depths.get(each, each.depth) for each in sources or ())
                depths[pending.pop()] = value.depth if sources is None else max(found, default=0)
            pending += missing
        return depths[atom]

    def data_in(self, facts: Iterable[Fact]) -> list[Atom]:
        """The unknowns of `facts` whose values only the running program knows."""
        atoms = (each for each in atoms_of(facts) if each not in self._counters)
        return [e for e in atoms if not (isinstance(e, Compound) and e.is_quasi_affine)]

    def later(self, expression: Affine, depth: int) -> Affine:
        """The same in another iteration of the loop at `depth`."""

        def twin(value: Value) -> Value:
            if self.depth(value) < depth:
                return value
            if (value, depth) not in self._twins:
                made = self._twins[value, depth] = value.like()
                made.interval, self._depths[made] = value.interval, self.depth(value)
                self._counters.update([made] if value in self._counters else ())
            return self._twins[value, depth]

        return expression.substitute(twin)

    def truth(self, condition: Value) -> Fact:
        """What holds if an i1 is true."""
        op = condition.producer
        is_comparison = op and op.opcode is Opcode.CMPI and op.operands[0].width
        if op and is_comparison and (relation := _RELATIONS.get(op.predicate)):
            return Fact(f"{{0}} {relation} {{1}}", tuple(map(self.forms.exact, op.operands)))
        return Fact("{0} != 0", (self.forms.exact(condition),))

    def _define_variables(self, loop: Op, found: Iterations) -> None:
        axes, rest = loop.axes, found.counter
        if len(axes) == 1 and found.variable != Affine.of(loop.iv):
            self.forms.define(loop.iv, found.variable, is_exact=True)
        # The counter of a parallel loop runs through its axes in row-major order.
        for axis in reversed(axes) if len(axes) > 1 and found.trips else ():
            bounds = self._bounds(loop, axis)
            assert bounds is not None
            rest, place = map(tidied, divmod(rest, _trips(bounds) or 1))
            variable = bounds.lower + place * bounds.step.constant
            self.forms.define(axis.variable, variable, is_exact=True)
        for (cursor, passed), first in zip(loop.body.carried.items(), loop.operands, strict=True):
            if (cursor.width or 0) in range(1, 65) and (
                amount := stride(cursor, passed)
            ) is not None:
                self.forms.define(cursor, self.forms.exact(first) + found.counter * amount)

    def _count(self, loop: Op, counter: Affine) -> Iterations:
        facts = (*self.around(loop), Fact("{0} >= 0", (counter,)))
        every = [self._bounds(loop, axis) for axis in loop.axes]
        if len(every) != 1:
            counts = list(map(_trips, every))
            trips = math.prod(n or 0 for n in counts) if every and None not in counts else None
            facts += () if trips is None else (Fact(f"{{0}} < {trips}", (counter,)),)
            return Iterations(counter, counter, facts, trips=trips, most_trips=trips)
        if (bounds := every[0]) is None:
            return Iterations(counter, Affine.of(loop.iv), facts, ascends=False)
        variable, (_, lower, upper, step) = Affine.of(loop.iv), bounds
        if step.terms:
            facts += (Fact("{0} >= {1}", (variable, lower + counter)),)
        elif step.constant < 1:
            raise IRError(loop, f"the step of a loop must be positive, not {step.constant}")
        else:
            variable = lower + counter * step.constant
        found = Iterations(counter, variable, (*facts, Fact("{0} < {1}", (variable, upper))))
        if (trips := _trips(bounds)) is not None:
            return replace(found, trips=trips, most_trips=trips)
        fewest = self.polyhedra.least(counter * -1, found.facts, otherwise=_UNBOUNDED)
        if fewest is None:
            return replace(found, most_trips=0)
        return found if fewest <= _UNBOUNDED else replace(found, most_trips=1 - fewest)

    def _bounds(self, loop: Op, axis: Axis) -> Axis | None:
        """In terms of counters and data, unless signed numbers cannot express them."""
        forms, width = self.forms, axis.variable.width or 0
        lower, upper, step = map(forms.exact, axis[1:])
        if not 0 < width <= INDEX_WIDTH:
            return None
        if loop.is_unsigned and min(map(least, (lower, upper, step))) < 0:
            return None
        # If the upper bound has wrapped around, the loop does not run, or never ends.
        if width == INDEX_WIDTH:
            extent = forms.subscript(axis.upper) - forms.subscript(axis.lower)
            upper = lower + extent if fits(extent, width - 2) else upper
        return Axis(axis.variable, lower, upper, step)

    def _condition(self, guard: Guard) -> Fact:
        branch, side = guard
        if branch.kind is Kind.SWITCH:
            cases = [f"{{0}} = {case}" for case in branch.required("cases")]
            default = f"not ({' or '.join(cases) or '0 = 1'})"
            chosen = self.forms.exact(branch.operands[0])
            return Fact(cases[side - 1] if side else default, (chosen,))
        if branch.operands:
            taken = self.truth(branch.operands[0])
        else:
            taken = Fact.of(branch.constraints).mapped(self.forms.exact)
        return taken.negated() if side else taken


def _trips(bounds: Axis | None) -> int | None:
    if bounds is None or (bounds.step.number or 0) < 1:
        return None
    extent = (bounds.upper - bounds.lower).number
    return None if extent is None else max(-(-extent // bounds.step.constant), 0)
