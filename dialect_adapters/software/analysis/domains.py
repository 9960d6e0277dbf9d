"""When an op runs: the bounds of the loops around it, and the conditions of the branches."""

from dataclasses import dataclass, replace

from dialect_adapters.software.analysis.affine import bounds_of, condition_of
from dialect_adapters.software.analysis.integers import Integers, width_of
from dialect_adapters.software.analysis.linear import Algebra, Fact, Linear
from dialect_adapters.software.analysis.polyhedra import Polyhedra
from dialect_adapters.software.analysis.structure import (
    COUNTED_LOOPS,
    Body,
    Function,
    Guard,
    Step,
    required,
)
from gaus_pass.mlir import IRError, ir

# The signed predicates of arith.cmpi, by number.
_RELATIONS = dict(enumerate(("=", "!=", "<", "<=", ">", ">=")))
_UNBOUNDED = -(2**63)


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
        if body.parent.name in COUNTED_LOOPS:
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
            self.integers.define(loop.inner[0].arguments[0], found.variable)
            self._iterations[loop] = found
        return self._iterations[loop]

    def _around(self, step: Step) -> tuple[Fact, ...]:
        return self.facts(step.body) + self.conditions(step)

    def _count(self, loop: Step, facts: tuple[Fact, ...]) -> Iterations:
        body = loop.inner[0]
        counter = self.algebra.counter(loop, body.depth)
        facts += (Fact("{0} >= 0", (counter,)),)
        bounds = self._bounds(loop)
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
        extent = upper.plus(lower, -1)
        if not extent.terms and not step.terms:
            trips = max(-(-extent.constant // step.constant), 0)
            return replace(found, trips=trips, most_trips=trips)
        least = self.polyhedra.least(counter.times(-1), found.facts, otherwise=_UNBOUNDED)
        if least is None:
            return replace(found, most_trips=0)
        return found if least <= _UNBOUNDED else replace(found, most_trips=1 - least)

    def _bounds(self, loop: Step) -> tuple[Linear, Linear, Linear] | None:
        """The lower bound, upper bound and step, unless signed numbers cannot express them."""
        if loop.name == "affine.for":
            lower, upper = map(self.integers.results, bounds_of(loop))
            if not (lower and upper):
                raise IRError(loop.op, "a bound of 'affine.for' has no result")
            step = Linear((), ir.integer(loop.op, "step") or 0)
            return self.algebra.extreme("max", lower), self.algebra.extreme("min", upper), step
        first, end, step = map(self.integers.of, loop.operands[:3])
        natural = all(self.algebra.range(part)[0] >= 0 for part in (first, end, step))
        if not width_of(loop.operands[0]) or (is_unsigned(loop) and not natural):
            return None
        return first, end, step

    def _condition(self, guard: Guard) -> Fact:
        branch, side = guard
        if branch.name == "scf.index_switch":
            chosen = (self.integers.of(branch.operands[0]),)
            cases = [f"{{0}} = {case}" for case in required(branch.op, "cases")]
            default = f"not ({' or '.join(cases) or '0 = 1'})"
            return Fact(cases[side - 1] if side else default, chosen)
        taken = self._affine_test(branch) if branch.name == "affine.if" else self._test(branch)
        return Fact(f"not ({taken.formula})", taken.parts) if side else taken

    def _affine_test(self, branch: Step) -> Fact:
        constraints, equalities = condition_of(branch)
        tests = (f"{{{i}}} {'=' if equal else '>='} 0" for i, equal in enumerate(equalities))
        return Fact(" and ".join(tests), tuple(self.integers.results(constraints)))

    def _test(self, branch: Step) -> Fact:
        condition = branch.operands[0]
        source = self.function.producer.get(condition)
        if source and source.name == "arith.cmpi" and width_of(source.operands[0]):
            relation = _RELATIONS.get(ir.integer(source.op, "predicate"))  # type: ignore[arg-type]
            if relation:
                return Fact(
                    f"{{0}} {relation} {{1}}", tuple(map(self.integers.of, source.operands))
                )
        return Fact("{0} != 0", (self.integers.of(condition),))


def is_unsigned(loop: Step) -> bool:
    """Whether an `scf.for` compares its bounds as unsigned numbers."""
    return "unsignedCmp" in loop.op.attributes
