"""Perfect loop nests, which can run as one pipeline, and the order of their iterations."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.kinds import COUNTED_LOOPS, is_pure, is_speculatable
from dialect_adapters.software.analysis.linear import Linear
from dialect_adapters.software.analysis.polyhedra import IterationSpace
from dialect_adapters.software.analysis.structure import Body, Step
from gaus_pass.mlir.bindings import Value
from gaus_pass.mlir.library import is_constant


class Nest:
    """Counted loops, outermost first, whose iterations enter one pipeline in turn."""

    def __init__(self, loops: Sequence[Step], domains: Domains) -> None:
        self.loops = tuple(loops)
        self.iterations = [domains.iterations(loop) for loop in loops]
        #: What lies this deep or deeper may change from one iteration to the next.
        self.depth = loops[0].inner[0].depth
        self._domains = domains

    def part(self, count: int) -> "Nest":
        """Its `count` outermost loops."""
        return Nest(self.loops[:count], self._domains)

    @cached_property
    def body(self) -> Body:
        """The innermost body. The ops between the loops join it, and run in every iteration."""
        *outer, innermost = (loop.inner[0] for loop in self.loops)
        if not outer:
            return innermost
        between = [step for body in outer for step in body.steps if not step.inner]
        steps = between + innermost.steps
        joined = Body(innermost.parent, innermost.depth, innermost.arguments, steps)
        joined.terminator = innermost.terminator
        return joined

    @cached_property
    def position(self) -> Linear | None:
        """The number of an iteration within the nest, if all rows are equally long."""
        position = self.iterations[0].counter
        for inner in self.iterations[1:]:
            if inner.trips is None:
                return None
            position = inner.counter.plus(position, inner.trips)
        return position

    @cached_property
    def space(self) -> IterationSpace:
        counters = [each.counter for each in self.iterations]
        facts = self.iterations[-1].facts
        return IterationSpace(self._domains.polyhedra, counters, facts, self.depth)

    @cached_property
    def most_trips(self) -> int | None:
        """The most iterations in any run of the nest."""
        most = [each.most_trips for each in self.iterations]
        if None in most:
            return 0 if 0 in most else None
        product = math.prod(filter(None, most)) if all(most) else 0
        return product if self.position is not None else self.space.size(otherwise=product)


def obstacle(
    loops: Sequence[Step], domains: Domains, takes_cycles: Callable[[Step], bool]
) -> str | None:
    """Why `loops`, each of which lies in the one before, cannot be flattened."""
    for outer, inner in pairwise(loops):
        if cause := _between(outer, inner) or _carried(outer, inner, loops[0]):
            return cause
    nest, algebra = Nest(loops, domains), domains.algebra
    parts = (part for fact in nest.iterations[-1].facts for part in fact.parts)
    if any(algebra.unknowns[index].depth >= nest.depth for index in algebra.data_in(parts)):
        return "a step is not constant, or a bound is not affine in the loops around it"
    needed = {value for loop in loops[1:] for value in loop.operands}
    for step in reversed(nest.body.steps):
        if needed.intersection(step.results):
            needed.update(step.operands)
            if takes_cycles(step):
                return f"a bound waits for '{step.name}', which takes a cycle or more"
    return None


def _between(outer: Step, inner: Step) -> str | None:
    if inner.name not in COUNTED_LOOPS:
        return f"it holds '{inner.name}', which is not a counted loop"
    if inner.guards:
        return "an inner loop lies in a branch"
    for step in outer.inner[0].steps:
        if step.inner and step is not inner:
            return "it holds loops side by side"
        is_harmless = is_pure(step.name) and is_speculatable(step.name)
        is_harmless &= not step.divides_by_a_symbol
        if step is not inner and (not is_harmless or set(step.inputs) & set(inner.results)):
            return (
                f"'{step.name}' lies between its loops; move that into the innermost loop, "
                "under a condition"
            )
    return None


def _carried(outer: Step, inner: Step, outermost: Step) -> str | None:
    """Values must pass straight through the outer loop, or start anew from outside the nest."""
    body = outer.inner[0]
    initial = inner.operands[len(inner.operands) - len(inner.results) :]
    if not outer.results:
        constants = {step.results[0] for step in body.steps if is_constant(step.op)}
        if set(initial) <= constants.union(outermost.inputs):
            return None
    elif body.arguments[1:] == initial and body.terminator.operands == inner.results:
        uses: list[Value] = [value for step in body.steps for value in step.inputs]
        if all(uses.count(value) == 1 for value in initial):
            return None
    return "its iter_args do not pass straight from loop to loop"
