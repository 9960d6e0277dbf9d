"""Asks isl about integer solutions. When isl gives up, the answer is the one that is safe."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from dialect_adapters.software.analysis.linear import Algebra, Fact, Linear

# Limits in steps rather than seconds, so that gaus-verify gets the same answers.
MAX_ISL_OPERATIONS = 100_000
MAX_COUNTING_OPERATIONS = 5_000_000
#: Across rows of unequal length, a greater distance counts as this one.
MAX_EXACT_DISTANCE = 64
# One step of isl can take minutes on a larger relation, so the distance so far must do.
_MAX_SUCCESSOR_SIZE = 48


class Polyhedra:
    """Queries over the unknowns of `algebra`. `failures` counts those that isl gave up on."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self.failures = 0

    def least(self, goal: Linear, facts: Sequence[Fact], otherwise: int) -> int | None:
        """The least `goal` under `facts`; None if they cannot hold; `otherwise` if not found."""
        import islpy

        used, formula = self._formula([Fact("goal = {0}", (goal,)), *facts])
        names = "".join(f", x{index}" for index in used)
        try:
            solutions = islpy.Set(f"{{ [goal{names}] : {formula} }}", context=self.restart())
            if solutions.is_empty():
                return None
            found = solutions.dim_min_val(0)
        except islpy.Error:
            self.failures += 1
            return otherwise
        return found.to_python() if found.is_int() else otherwise

    def may_hold(self, facts: Sequence[Fact]) -> bool:
        """False only if `facts` are proved to contradict each other."""
        return self.least(Linear(), facts, otherwise=0) is not None

    def restart(self, operations: int = MAX_ISL_OPERATIONS) -> Any:
        """isl's context, which may now take that many more steps."""
        self._context.set_max_operations(operations)
        self._context.reset_operations()
        return self._context

    def text(
        self, tuples: Mapping[str, Sequence[Linear]], facts: Sequence[Fact], depth: int
    ) -> str:
        """A set of one tuple, or a relation of two. Unknowns above `depth` are parameters."""
        names = [[f"{key}{i}" for i in range(len(values))] for key, values in tuples.items()]
        equal = [
            Fact(f"{name} = {{0}}", (value,))
            for row, values in zip(names, tuples.values(), strict=True)
            for name, value in zip(row, values, strict=True)
        ]
        used, formula = self._formula([*equal, *facts])
        fixed = [index for index in used if self._algebra.unknowns[index].depth < depth]
        parameters = ", ".join(f"x{index}" for index in fixed)
        hidden = ", ".join(f"x{index}" for index in used if index not in fixed)
        space = " -> ".join(f"[{', '.join(row)}]" for row in names)
        return f"[{parameters}] -> {{ {space} : exists ({hidden} : {formula}) }}"

    @cached_property
    def _context(self) -> Any:
        import islpy

        return islpy.Context()

    def _formula(self, facts: Sequence[Fact]) -> tuple[list[int], str]:
        """The unknowns that `facts` rest on, and the facts with those unknowns' definitions."""
        used = sorted(self._algebra.support(part for fact in facts for part in fact.parts))
        definitions = (self._algebra.unknowns[index].definition for index in used)
        formulas = (
            fact.formula.format(*map(_expression, fact.parts))
            for fact in (*facts, *definitions)
            if fact is not None
        )
        return used, f"({') and ('.join(formulas)})"


class IterationSpace:
    """The values of a nest's `counters` under `facts`, which run in lexicographic order."""

    def __init__(
        self, polyhedra: Polyhedra, counters: Sequence[Linear], facts: Sequence[Fact], depth: int
    ) -> None:
        self._polyhedra, self._counters = polyhedra, counters
        self._facts, self._depth = facts, depth
        #: Element d − 1 maps each iteration to the one that comes d later.
        self._successors: list[Any] = []

    def size(self, otherwise: int) -> int:
        """How many values there are, over all runs of the nest together."""
        import islpy

        text = self._polyhedra.text({"a": self._counters}, self._facts, depth=0)
        try:
            context = self._polyhedra.restart(MAX_COUNTING_OPERATIONS)
            return int(islpy.Set(text, context=context).count_val().to_python())
        except islpy.Error:
            self._polyhedra.failures += 1
            return otherwise

    def least_distance(self, later: Sequence[Linear], facts: Sequence[Fact]) -> int:
        """The fewest iterations from the counters to `later`, under `facts`."""
        import islpy

        text = self._polyhedra.text({"a": self._counters, "b": later}, facts, self._depth)
        distance = 1
        try:
            pairs = islpy.Map(text, context=self._polyhedra.restart())
            while distance < MAX_EXACT_DISTANCE and pairs.is_disjoint(self._successor(distance)):
                distance += 1
                if _size(self._successors[distance - 2]) > _MAX_SUCCESSOR_SIZE:
                    break
        except islpy.Error:
            self._polyhedra.failures += 1
        return distance

    def _successor(self, distance: int) -> Any:
        import islpy

        known, context = self._successors, self._polyhedra.restart()
        if not known:
            text = self._polyhedra.text({"a": self._counters}, self._facts, self._depth)
            iterations = islpy.Set(text, context=context)
            known.append(iterations.lex_lt_set(iterations).lexmin().coalesce())
        if distance > len(known):
            known.append(known[-1].apply_range(known[0]).coalesce())
        self._polyhedra.restart()
        return known[distance - 1]


def _size(relation: Any) -> int:
    """Its pieces, of which those with divisions count for more."""
    import islpy

    return sum(1 + 4 * each.dim(islpy.dim_type.div) for each in relation.get_basic_maps())


def _expression(value: Linear) -> str:
    terms = "".join(f" {'+-'[c < 0]} {abs(c)} * x{index}" for index, c in value.terms)
    return f"({value.constant}{terms})"
