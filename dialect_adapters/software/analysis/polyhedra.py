"""Asks isl about integer solutions. When isl gives up, the answer is the one that is safe."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from threading import local
from typing import Any, NamedTuple

from dialect_adapters.software.ir.affine import Affine, Atom, Compound, Constraint

# Limits in steps rather than seconds, so that gaus-verify gets the same answers.
MAX_ISL_OPERATIONS = 100_000
MAX_COUNTING_OPERATIONS = 5_000_000
_FAILED = "failed"
_thread = local()


class Fact(NamedTuple):
    """A formula in isl's syntax, with a placeholder for each of `parts`."""

    formula: str
    parts: tuple[Affine, ...]

    @staticmethod
    def of(constraints: Sequence[Constraint]) -> "Fact":
        tests = (f"{{{i}}} {'=' if c.is_equality else '>='} 0" for i, c in enumerate(constraints))
        return Fact(" and ".join(tests), tuple(each.expression for each in constraints))

    def negated(self) -> "Fact":
        return Fact(f"not ({self.formula})", self.parts)

    def mapped(self, image: Callable[[Affine], Affine]) -> "Fact":
        return Fact(self.formula, tuple(map(image, self.parts)))


class Polyhedra:
    """`failures` counts the queries that isl gave up on."""

    def __init__(self) -> None:
        self.failures = 0

    def least(self, goal: Affine, facts: Sequence[Fact], otherwise: int) -> int | None:
        """The least `goal` under `facts`; None if they cannot hold; `otherwise` if not found."""
        names, formula = _formula([Fact("goal = {0}", (goal,)), *facts])
        found = _least(f"{{ [{', '.join(['goal', *names.values()])}] : {formula} }}")
        self.failures += found == _FAILED
        return otherwise if isinstance(found, str) else found

    def may_hold(self, facts: Sequence[Fact]) -> bool:
        """False only if `facts` are proved to contradict each other."""
        return self.least(Affine(), facts, otherwise=0) is not None


def isl_context(operations: int = MAX_ISL_OPERATIONS) -> Any:
    """That of this thread, which may now take so many more steps."""
    import islpy

    if not hasattr(_thread, "context"):
        _thread.context = islpy.Context()
    _thread.context.set_max_operations(operations)
    _thread.context.reset_operations()
    return _thread.context


def isl_text(
    tuples: Mapping[str, Sequence[Affine]],
    facts: Sequence[Fact],
    parameters: Sequence[Atom] = (),
) -> str:
    """A set of one tuple, or a relation of two. The parameters are p0, p1 and so on."""
    rows = [[f"{key}{i}" for i in range(len(values))] for key, values in tuples.items()]
    equal = [
        Fact(f"{name} = {{0}}", (value,))
        for row, values in zip(rows, tuples.values(), strict=True)
        for name, value in zip(row, values, strict=True)
    ]
    fixed = {atom: f"p{i}" for i, atom in enumerate(parameters)}
    names, formula = _formula([*equal, *facts], fixed)
    hidden = ", ".join(name for atom, name in names.items() if atom not in fixed)
    space = " -> ".join(f"[{', '.join(row)}]" for row in rows)
    return f"[{', '.join(fixed.values())}] -> {{ {space} : exists ({hidden} : {formula}) }}"


def atoms_of(facts: Iterable[Fact]) -> list[Atom]:
    """Every atom that isl sees in them. What it cannot express is one unknown to it."""
    return list(_formula(facts)[0])


def _formula(
    facts: Iterable[Fact], given: Mapping[Atom, str] | None = None
) -> tuple[dict[Atom, str], str]:
    """A name for each atom, and the facts with the definitions of the compounds among those."""
    names, formulas = dict(given or {}), []

    def name(atom: Atom) -> str:
        if atom not in names:
            own = names[atom] = f"x{len(names)}"
            if isinstance(atom, Compound) and atom.is_quasi_affine:
                left, right = atom.left.text(name), atom.right.text(name)
                if atom.operator == "floordiv":
                    formulas.append(f"0 <= {left} - {right} * {own} < {right}")
                elif atom.operator == "mod":
                    formulas.append(f"{own} = ({left}) mod {right}")
                else:
                    formulas.append(f"{own} = {atom.operator}({left}, {right})")
        return names[atom]

    for formula, parts in dict.fromkeys(facts):
        formulas.append(formula.format(*[f"({each.text(name)})" for each in parts]))
    return names, f"({') and ('.join(formulas)})"


@lru_cache(maxsize=1 << 14)
def _least(text: str) -> int | str | None:
    """A search asks the same again and again, of candidates that differ elsewhere."""
    import islpy

    try:
        solutions = islpy.Set(text, context=isl_context())
        if solutions.is_empty():
            return None
        found = solutions.dim_min_val(0)
    except islpy.Error:
        return _FAILED
    return int(found.to_python()) if found.is_int() else "unbounded"
