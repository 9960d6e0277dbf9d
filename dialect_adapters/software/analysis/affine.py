"""Reads the affine maps and sets of ops, and folds their expressions."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from dialect_adapters.software.analysis.kinds import MEMREF_OPERAND
from dialect_adapters.software.analysis.structure import Step, required
from gaus_pass.mlir import IRError
from gaus_pass.mlir.bindings import Attribute, Value, ir_of

T = TypeVar("T")

_BINARY = {"Add": "add", "Mul": "mul", "Mod": "mod", "FloorDiv": "floordiv", "CeilDiv": "ceildiv"}


class Applied(NamedTuple):
    """An affine map with its operands: dimensions first, then symbols."""

    map: Any
    operands: Sequence[Value]

    def fold(
        self,
        constant: Callable[[int], T],
        operand: Callable[[Value], T],
        binary: Callable[[str, T, T], T],
    ) -> list[T]:
        """Evaluates each result. `binary` gets add, mul, mod, floordiv or ceildiv."""
        mlir = ir_of(self.map)

        def leaf(kind: str, expression: Any) -> T:
            if kind == "Constant":
                return constant(expression.value)
            before = self.map.n_dims if kind == "Symbol" else 0
            return operand(self.operands[before + expression.position])

        # Without recursion, as a long sum is a deep tree.
        done: list[T] = []
        pending = list(self.map.results)[::-1]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                right, left = done.pop(), done.pop()
                done.append(binary(item, left, right))
                continue
            kind, expression = _downcast(mlir, item)
            if kind in _BINARY:
                pending += (_BINARY[kind], expression.rhs, expression.lhs)
            else:
                done.append(leaf(kind, expression))
        return done


def map_of(step: Step) -> Applied:
    """The map of an affine load, store, apply, min or max."""
    operands = step.operands[MEMREF_OPERAND.get(step.name, -1) + 1 :]
    return applied(step, required(step.op, "map"), operands)


def bounds_of(loop: Step) -> tuple[Applied, Applied]:
    """An `affine.for` runs from the greatest result of one map to the least of the other."""
    lower = required(loop.op, "lowerBoundMap", "lower_bound")
    upper = required(loop.op, "upperBoundMap", "upper_bound")
    split = _map(loop, lower).n_inputs
    operands = loop.operands[: len(loop.operands) - len(loop.results)]
    return applied(loop, lower, operands[:split]), applied(loop, upper, operands[split:])


def condition_of(branch: Step) -> tuple[Applied, list[bool]]:
    """The constraints of an `affine.if`, and for each whether it is `== 0` rather than `>= 0`."""
    text = str(required(branch.op, "condition"))
    if not text.startswith("affine_set<"):
        raise IRError(branch.op, f"'condition' must be an affine set, not {text}")
    # The bindings cannot open a set, but without its comparisons it reads as a map.
    inputs, _, constraints = text.removeprefix("affine_set<").removesuffix(")>").partition(" : (")
    equalities = [constraint.endswith("== 0") for constraint in constraints.split(",")]
    results = constraints.replace(" == 0", "").replace(" >= 0", "")
    as_map = ir_of(branch.op).Attribute.parse(f"affine_map<{inputs} -> ({results})>")
    return applied(branch, as_map, branch.operands), equalities


def _map(step: Step, attribute: Attribute) -> Any:
    try:
        return ir_of(step.op).AffineMapAttr(attribute).value
    except ValueError:
        raise IRError(step.op, f"'{step.name}' needs an affine map, not {attribute}") from None


def applied(step: Step, attribute: Attribute, operands: Sequence[Value]) -> Applied:
    found = _map(step, attribute)
    if found.n_inputs != len(operands):
        raise IRError(step.op, f"the map {found} is given {len(operands)} operands")
    return Applied(found, operands)


def _downcast(mlir: Any, expression: Any) -> tuple[str, Any]:
    kind = type(expression).__name__.removeprefix("Affine").removesuffix("Expr")
    if kind:
        return kind, expression
    # Older bindings hand out the base class.
    kinds = (*_BINARY, "Constant", "Dim", "Symbol")
    kind = next(k for k in kinds if getattr(mlir, f"Affine{k}Expr").isinstance(expression))
    return kind, getattr(mlir, f"Affine{kind}Expr")(expression)
