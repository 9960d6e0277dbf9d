"""When an op runs: the bounds of the loops around it, and the conditions of the branches."""

import math
from dataclasses import dataclass, replace

from dialect_adapters.software.analysis.affine import condition_of
from dialect_adapters.software.analysis.inductions import Axis, axes, stride
from dialect_adapters.software.analysis.integers import WORD, Integers, width_of
from dialect_adapters.software.analysis.kinds import COUNTED_LOOPS, PARALLEL_LOOPS
from dialect_adapters.software.analysis.linear import Algebra, Fact, Linear
from dialect_adapters.software.analysis.polyhedra import Polyhedra
from dialect_adapters.software.analysis.structure import Body, Function, Guard, Step, required
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Value

# The signed predicates of arith.cmpi, by number.
_RELATIONS = dict(enumerate(("=", "!=", "<", "<=", ">", ">=")))
_UNBOUNDED = -(2**63)
_Bounds = tuple[Linear, Linear, Linear]


@dataclass(frozen=True)
class Iterations:
    """The iterations of a counted loop, which `counter` numbers from 0."""

    counter: Linear
    variable: Linear
    facts: tuple[Fact, ...]
    #: Whether `variable`, as a signed number, grows with every iteration.
    ascends: bool = True
    #: The trip count, if every run of the loop has the same one.
    trips: int | None = None
    #: The largest trip count of any run, if there is one.
    most_trips: int | None = None


class Domains:
    """The facts that hold in the bodies of one function. Ask for a body before its values."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.algebra = Algebra()
        self.integers = Integers(function, self.algebra)
        self.polyhedra = Polyhedra(self.algebra)
        self._iterations: dict[Step, Iterations] = {}
        self._conditions: dict[Guard, Fact] = {}

    def facts(self, body: Body) -> tuple[Fact, ...]:
        """What holds whenever `body` runs."""
        if body.parent is None:
            return ()
        if body.parent.iterates:
            return self.iterations(body.parent).facts
        return self._around(body.parent)

    def conditions(self, step: Step) -> tuple[Fact, ...]:
        """What else holds when `step` runs."""
        for guard in step.guards:
            if guard not in self._conditions:
                self._conditions[guard] = self._condition(guard)
        return tuple(self._conditions[guard] for guard in step.guards)

    def iterations(self, loop: Step) -> Iterations:
        if loop not in self._iterations:
            found = self._count(loop, self._around(loop))
            if found.most_trips:
                self.algebra.limit(found.counter, found.most_trips - 1)
            if loop.name in COUNTED_LOOPS:
                self.integers.define(loop.inner[0].arguments[0], found.variable)
            elif loop.name in PARALLEL_LOOPS:
                self._define_axes(loop, found)
            self._define_cursors(loop, found.counter)
            self._iterations[loop] = found
        return self._iterations[loop]

    def _define_cursors(self, loop: Step, counter: Linear) -> None:
        for (argument, passed), first in zip(
            loop.inner[0].carried().items(), loop.initial, strict=True
        ):
            width = width_of(argument)
            amount = (
                stride(self.function, argument, passed, self._constant_trips) if width else None
            )
            if width and amount is not None:
                moved = self.algebra.combine("mul", counter, Linear((), amount))
                value = self.algebra.combine("add", self.integers.of(first), moved)
                self.integers.define(
                    argument, value if width == WORD else self.algebra.wrapped(value, width)
                )

    def _define_axes(self, loop: Step, found: Iterations) -> None:
        """The counter of a parallel loop runs through its axes in row-major order."""
        every = axes(loop)
        if len(every) == 1:
            self.integers.define(every[0].variable, found.variable)
        elif found.trips:
            rest, combine = found.counter, self.algebra.combine
            for axis in reversed(every):
                bounds = self._bounds(loop, axis)
                assert bounds is not None
                size = Linear((), _trips(bounds) or 1)
                place, rest = combine("mod", rest, size), combine("floordiv", rest, size)
                self.integers.define(axis.variable, bounds[0].plus(place, bounds[2].constant))

    def _constant_trips(self, loop: Step) -> int | None:
        counts = [_trips(self._bounds(loop, axis)) for axis in axes(loop)]
        return None if None in counts else math.prod(count or 0 for count in counts)

    def _around(self, step: Step) -> tuple[Fact, ...]:
        return self.facts(step.body) + self.conditions(step)

    def _count(self, loop: Step, facts: tuple[Fact, ...]) -> Iterations:
        body = loop.inner[0]
        counter = self.algebra.counter(loop, body.depth)
        facts += (Fact("{0} >= 0", (counter,)),)
        if loop.name == "scf.while" or len(every := axes(loop)) != 1:
            trips = None if loop.name == "scf.while" else self._constant_trips(loop)
            facts += () if trips is None else (Fact(f"{{0}} < {trips}", (counter,)),)
            return Iterations(counter, counter, facts, trips=trips, most_trips=trips)
        bounds = self._bounds(loop, every[0])
        if bounds is None:
            return Iterations(counter, self.algebra.opaque(loop, body.depth), facts, ascends=False)
        lower, upper, step = bounds
        if step.terms:
            variable = self.algebra.opaque(loop, body.depth)
            facts += (Fact("{0} >= {1}", (variable, lower.plus(counter))),)
        elif step.constant < 1:
            raise IRError(loop.op, f"the step of a loop must be positive, not {step.constant}")
        else:
            variable = lower.plus(counter, step.constant)
        found = Iterations(counter, variable, (*facts, Fact("{0} < {1}", (variable, upper))))
        if (trips := _trips(bounds)) is not None:
            return replace(found, trips=trips, most_trips=trips)
        least = self.polyhedra.least(counter.times(-1), found.facts, otherwise=_UNBOUNDED)
        if least is None:
            return replace(found, most_trips=0)
        return found if least <= _UNBOUNDED else replace(found, most_trips=1 - least)

    def _bounds(self, loop: Step, axis: Axis) -> _Bounds | None:
        """The lower bound, upper bound and step, unless signed numbers cannot express them."""
        if isinstance(axis.step, int):
            lower, upper = (self.integers.results(each)[part] for each, part in axis[1:3])
            if not (lower and upper):
                raise IRError(loop.op, f"a bound of '{loop.name}' has no result")
            step = Linear((), axis.step)
            return self.algebra.extreme("max", lower), self.algebra.extreme("min", upper), step
        first, end, step = map(self.integers.of, axis[1:])
        natural = all(self.algebra.range(part)[0] >= 0 for part in (first, end, step))
        if not width_of(axis.variable) or (is_unsigned(loop) and not natural):
            return None
        return first, end, step

    def _condition(self, guard: Guard) -> Fact:
        branch, side = guard
        if branch.name == "scf.index_switch":
            chosen = (self.integers.of(branch.operands[0]),)
            cases = [f"{{0}} = {case}" for case in required(branch.op, "cases")]
            default = f"not ({' or '.join(cases) or '0 = 1'})"
            return Fact(cases[side - 1] if side else default, chosen)
        is_affine = branch.name == "affine.if"
        taken = self._affine_test(branch) if is_affine else self.truth(branch.operands[0])
        return Fact(f"not ({taken.formula})", taken.parts) if side else taken

    def _affine_test(self, branch: Step) -> Fact:
        constraints, equalities = condition_of(branch)
        tests = (f"{{{i}}} {'=' if equal else '>='} 0" for i, equal in enumerate(equalities))
        return Fact(" and ".join(tests), tuple(self.integers.results(constraints)))

    def truth(self, condition: Value) -> Fact:
        """What holds if an i1 is true."""
        source = self.function.producer.get(condition)
        if source and source.name == "arith.cmpi" and width_of(source.operands[0]):
            relation = _RELATIONS.get(ir.integer(source.op, "predicate"))  # type: ignore[arg-type]
            if relation:
                return Fact(
                    f"{{0}} {relation} {{1}}", tuple(map(self.integers.of, source.operands))
                )
        return Fact("{0} != 0", (self.integers.of(condition),))


def _trips(bounds: _Bounds | None) -> int | None:
    if bounds is None:
        return None
    lower, upper, step = bounds
    extent = upper.plus(lower, -1)
    if extent.terms or step.terms or step.constant < 1:
        return None
    return max(-(-extent.constant // step.constant), 0)


def is_unsigned(loop: Step) -> bool:
    """Whether an `scf.for` compares its bounds as unsigned numbers."""
    return "unsignedCmp" in loop.op.attributes
