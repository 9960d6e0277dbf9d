"""Perfect loop nests, which can run as one pipeline, and the order of their iterations."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from threading import Thread, current_thread
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.forms import Forms
from dialect_adapters.software.analysis.polyhedra import (
    MAX_COUNTING_OPERATIONS,
    Fact,
    atoms_of,
    isl_context,
    isl_text,
)
from dialect_adapters.software.analysis.ranges import interval
from dialect_adapters.software.ir.affine import Affine, Atom, Compound, Constraint
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, Value

#: Across rows of unequal length, a greater distance counts as this one.
MAX_EXACT_DISTANCE = 64
# One step of isl can take minutes on a larger relation, so the distance so far must do.
_MAX_SUCCESSOR_SIZE = 48


class Case(NamedTuple):
    """Where all constraints of one of `conditions` hold, the induction variables get `values`."""

    conditions: list[list[Constraint]]
    values: list[Affine]


class Successors(NamedTuple):
    """Where no case holds, there is no such iteration."""

    first: list[Case]
    following: list[Case]


class Nest:
    """Counted loops, outermost first, whose iterations enter one pipeline in turn."""

    def __init__(self, loops: Sequence[Op], domains: Domains) -> None:
        self.loops = tuple(loops)
        self.iterations = [domains.iterations(loop) for loop in loops]
        #: What lies this deep or deeper may change from one iteration to the next.
        self.depth = loops[0].body.depth
        self._domains, self._facts = domains, self.iterations[-1].facts
        self._counters = [each.counter for each in self.iterations]

    def part(self, count: int) -> "Nest":
        """Its `count` outermost loops."""
        return Nest(self.loops[:count], self._domains)

    @cached_property
    def body(self) -> Block:
        """The innermost body. The ops between the loops join it, and run in every iteration."""
        *outer, last = (loop.body for loop in self.loops)
        if not outer:
            return last
        steps = [step for body in outer for step in body.steps if not step.bodies] + last.steps
        joined = Block(last.arguments, last.ops, last.yields, last.terminator, steps=steps)
        joined.parent, joined.depth, joined.carried = last.parent, last.depth, last.carried
        return joined

    @cached_property
    def position(self) -> Affine | None:
        """The number of an iteration within the nest, if all rows are equally long."""
        position = self._counters[0]
        for inner in self.iterations[1:]:
            if inner.trips is None:
                return None
            position = inner.counter + position * inner.trips
        return position

    @cached_property
    def most_trips(self) -> int | None:
        """The most iterations in any run of the nest."""
        import islpy

        most = [each.most_trips for each in self.iterations]
        if None in most:
            return 0 if 0 in most else None
        product = math.prod(each or 0 for each in most)
        if self.position is not None:
            return product
        try:
            text = isl_text({"a": self._counters}, self._facts)
            points = islpy.Set(text, context=isl_context(MAX_COUNTING_OPERATIONS))
            return int(points.count_val().to_python())
        except islpy.Error:
            self._domains.polyhedra.failures += 1
            return product

    @cached_property
    def is_rectangular(self) -> bool:
        """Whether no bound changes with the loops around it."""
        bounds = (v for loop in self.loops[1:] for e in loop.expressions for v in e.leaves())
        return all(value.depth < self.depth or value.constant is not None for value in bounds)

    def least_distance(self, level: int, later: Sequence[Affine], facts: Sequence[Fact]) -> int:
        """The fewest iterations from the counters to `later`, which first differ at `level`."""
        around = self.iterations[level - 1].facts if level else ()
        inner, counters = self._facts[len(around) :], self._counters[level:]
        fixed = [a for a in atoms_of(inner) if self._domains.depth(a) < self.depth + level]
        pairs = isl_text({"a": counters, "b": later[level:]}, facts, fixed)
        distance, is_exact = _least_distance(pairs, isl_text({"a": counters}, inner, fixed))
        self._domains.polyhedra.failures += not is_exact
        return distance

    @cached_property
    def bounds(self) -> tuple[list[Fact], list[Atom]] | None:
        """As facts on the induction variables and on values from outside, and those values."""
        forms, facts = Forms(lambda value: value.depth < self.depth), []
        for loop in self.loops:
            variable, (lower, upper, step) = Affine.of(loop.iv), map(forms.exact, loop.axes[0][1:])
            facts.append(Fact("{0} <= {1} < {2}", (lower, variable, upper)))
            if step.number != 1:
                facts.append(Fact(f"{{0}} mod {step.number} = 0", (variable - lower,)))
        own = [loop.iv for loop in self.loops]
        data = [each for each in self._domains.data_in(facts) if each not in own]
        is_inside = any(isinstance(each, Compound) or each.depth >= self.depth for each in data)
        return None if is_inside else (facts, data)

    @cached_property
    def successors(self) -> Successors | None:
        """In the induction variables and the values from outside. None if isl cannot say."""
        import islpy

        if self.bounds is None:
            return None
        variables, (facts, data) = [Affine.of(loop.iv) for loop in self.loops], self.bounds
        ranges = [Fact("{} <= {{0}} <= {}".format(*interval(v)), (Affine.of(v),)) for v in data]
        try:
            context = isl_context(MAX_COUNTING_OPERATIONS)
            points = islpy.Set(isl_text({"a": variables}, facts, data), context=context)
            text = isl_text({"a": variables}, [*facts, *ranges], data)
            bounded = islpy.Set(text, context=context)
            known = islpy.Set(isl_text({"a": [Affine()]}, ranges, data), context=context).params()
            first = points.lexmin_pw_multi_aff().gist(known)
            following = points.lex_lt_set(points).lexmin_pw_multi_aff().gist(bounded)
            inputs = [loop.iv for loop in self.loops]
            return Successors(*(_cases(e.coalesce(), data, inputs) for e in (first, following)))
        except islpy.Error:
            return None


def obstacle(
    loops: Sequence[Op], domains: Domains, takes_cycles: Callable[[Op], bool]
) -> str | None:
    """Why `loops`, each of which lies in the one before, cannot be flattened."""
    for outer, inner in pairwise(loops):
        if cause := _between(outer, inner) or _carried(outer, inner, loops[0]):
            return cause
    nest = Nest(loops, domains)
    if any(domains.depth(e) >= nest.depth for e in domains.data_in(nest.iterations[-1].facts)):
        return "a step is not constant, or a bound is not affine in the loops around it"
    needed = {value for loop in loops[1:] for value in loop.inputs}
    for step in reversed(nest.body.steps):
        if needed.intersection(step.results):
            needed.update(step.inputs)
            if takes_cycles(step):
                return f"a bound waits for '{step.name}', which takes a cycle or more"
    return None


def _between(outer: Op, inner: Op) -> str | None:
    if inner.kind is not Kind.FOR:
        return f"it holds '{inner.name}', which is not a counted loop"
    if inner.guards:
        return "an inner loop lies in a branch"
    for step in outer.body.steps:
        if step.bodies and step is not inner:
            return "it holds loops side by side"
        is_harmless = step.is_pure and step.is_speculatable
        if step is not inner and (not is_harmless or set(step.captures) & set(inner.results)):
            return (
                f"'{step.name}' lies between its loops; move that into the innermost loop, "
                "under a condition"
            )
    return None


def _carried(outer: Op, inner: Op, outermost: Op) -> str | None:
    """Values must pass straight through the outer loop, or start anew from outside the nest."""
    body, initial = outer.body, inner.operands
    if not outer.results:
        constants = {step.result for step in body.steps if step.kind is Kind.CONSTANT}
        if set(initial) <= constants.union(outermost.captures):
            return None
    elif outer.carried == initial and body.yields == inner.results:
        uses: list[Value] = [value for step in body.steps for value in step.captures]
        if all(uses.count(value) == 1 for value in initial):
            return None
    return "its iter_args do not pass straight from loop to loop"


@lru_cache(maxsize=1024)
def _least_distance(related: str, iterations: str) -> tuple[int, bool]:
    """Also whether isl came to an end."""
    import islpy

    distance = 1
    try:
        pairs = islpy.Map(related, context=isl_context())
        while distance < MAX_EXACT_DISTANCE:
            apart = _later(iterations, distance, current_thread())
            isl_context()
            if not pairs.is_disjoint(apart):
                break
            distance += 1
            if _size(apart) > _MAX_SUCCESSOR_SIZE:
                break
    except islpy.Error:
        return distance, False
    return distance, True


@lru_cache(maxsize=256)
def _later(iterations: str, distance: int, thread: Thread) -> Any:
    """From each iteration to the one so many later. Each thread has its own context of isl."""
    import islpy

    if distance == 1:
        points = islpy.Set(iterations, context=isl_context())
        return points.lex_lt_set(points).lexmin().coalesce()
    before, following = (_later(iterations, each, thread) for each in (distance - 1, 1))
    isl_context()
    return before.apply_range(following).coalesce()


def _size(relation: Any) -> int:
    """Its pieces, of which those with divisions count for more."""
    import islpy

    return sum(1 + 4 * each.dim(islpy.dim_type.div) for each in relation.get_basic_maps())


def _cases(function: Any, parameters: Sequence[Atom], inputs: Sequence[Atom]) -> list[Case]:
    import islpy

    kinds = islpy.dim_type

    def floor(aff: Any) -> Affine:
        denominator = aff.get_denominator_val()
        whole = aff.scale_val(denominator)
        total = Affine.of(whole.get_constant_val().to_python())
        for kind, atoms in ((kinds.param, parameters), (kinds.in_, inputs), (kinds.div, None)):
            for at in range(whole.dim(kind)):
                if factor := whole.get_coefficient_val(kind, at).to_python():
                    term = floor(whole.get_div(at)) if atoms is None else Affine.of(atoms[at])
                    total += term * factor
        return total // int(denominator.to_python())

    pieces: list[tuple[Any, Any]] = []
    function.foreach_piece(lambda *piece: pieces.append(piece))
    return [
        Case(
            [
                [Constraint(floor(c.get_aff()), c.is_equality()) for c in part.get_constraints()]
                for part in domain.compute_divs().get_basic_sets()
            ],
            [floor(values.get_aff(level)) for level in range(len(inputs))],
        )
        for domain, values in pieces
    ]
