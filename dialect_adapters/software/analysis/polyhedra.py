"""Asks isl about integer solutions. When isl gives up, the answer is the one that is safe."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from dialect_adapters.software.analysis.linear import Algebra, Fact, Linear

# A limit in steps rather than seconds, so that gaus-verify gets the same answers.
MAX_ISL_OPERATIONS = 100_000


class Polyhedra:
    """Queries over the unknowns of `algebra`."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra

    def least(self, goal: Linear, facts: Sequence[Fact], otherwise: int) -> int | None:
        """The least `goal` under `facts`; None if they cannot hold; `otherwise` if not found."""
        import islpy

        self._context.reset_operations()
        try:
            solutions = islpy.Set(self._text(goal, facts), context=self._context)
            if solutions.is_empty():
                return None
            found = solutions.dim_min_val(0)
        except islpy.Error:
            return otherwise
        return found.to_python() if found.is_int() else otherwise

    def may_hold(self, facts: Sequence[Fact]) -> bool:
        """False only if `facts` are proved to contradict each other."""
        return self.least(Linear(), facts, otherwise=0) is not None

    @cached_property
    def _context(self) -> Any:
        import islpy

        context = islpy.Context()
        context.set_max_operations(MAX_ISL_OPERATIONS)
        return context

    def _text(self, goal: Linear, facts: Sequence[Fact]) -> str:
        used = sorted(self._algebra.support([goal, *(p for fact in facts for p in fact.parts)]))
        definitions = (self._algebra.unknowns[index].definition for index in used)
        formulas = (
            fact.formula.format(*map(_expression, fact.parts))
            for fact in (Fact("goal = {0}", (goal,)), *facts, *definitions)
            if fact is not None
        )
        names = "".join(f", x{index}" for index in used)
        return f"{{ [goal{names}] : ({') and ('.join(formulas)}) }}"


def _expression(value: Linear) -> str:
    terms = "".join(f" {'+-'[c < 0]} {abs(c)} * x{index}" for index, c in value.terms)
    return f"({value.constant}{terms})"
