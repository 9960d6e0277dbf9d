"""Finds the `iter_args` that grow by a constant, and the axes of parallel loops."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from dialect_adapters.software.analysis.affine import Applied, applied, bounds_of
from dialect_adapters.software.analysis.structure import Function, Step, required
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Value

_SIGNS = {"arith.addi": 1, "index.add": 1, "arith.subi": -1, "index.sub": -1}


class Axis(NamedTuple):
    """An induction variable runs from the greatest of `lower` to the least of `upper`.

    A bound is a value, or some results of a map.
    """

    variable: Value
    lower: Value | tuple[Applied, slice]
    upper: Value | tuple[Applied, slice]
    step: Value | int


def axes(loop: Step) -> list[Axis]:
    """The induction variables of a counted or a parallel loop, the outermost first."""
    arguments, op = loop.inner[0].arguments, loop.op
    variables = arguments[: len(arguments) - len(loop.initial)]
    if loop.name.startswith("scf."):
        count = len(variables)
        return [Axis(v, *loop.operands[i : 3 * count : count]) for i, v in enumerate(variables)]
    operands = loop.operands[: len(loop.operands) - len(loop.initial)]
    if loop.name == "affine.for":
        lower, upper = ((each, slice(None)) for each in bounds_of(loop))
        return [Axis(variables[0], lower, upper, ir.integer(op, "step") or 0)]
    bounds, split = [], required(op, "lowerBoundsMap").value.n_inputs
    for end, given in (("lower", operands[:split]), ("upper", operands[split:])):
        whole = applied(loop, required(op, f"{end}BoundsMap"), given)
        ends = [0, *accumulate(required(op, f"{end}BoundsGroups"))]
        bounds.append([(whole, slice(ends[i], ends[i + 1])) for i in range(len(variables))])
    steps = [each.value for each in required(op, "steps")]
    return [Axis(*parts) for parts in zip(variables, *bounds, steps, strict=True)]


def stride(
    function: Function, argument: Value, passed: Value, trips: Callable[[Step], int | None]
) -> int | None:
    """The constant `passed` − `argument`, if additions and loops of constant trips make it so."""
    total, seen = 0, set()
    while passed != argument:
        step = function.producer.get(passed)
        if step is None or passed in seen:
            return None
        seen.add(passed)
        if step.name in _SIGNS:
            left, right = step.operands
            if _SIGNS[step.name] > 0 and constant_of(function, left) is not None:
                left, right = right, left
            if (amount := constant_of(function, right)) is None:
                return None
            total, passed = total + _SIGNS[step.name] * amount, left
        elif step.iterates and step.name != "scf.while" and (count := trips(step)) is not None:
            position = step.results.index(passed)
            inner = stride(function, *list(step.inner[0].carried().items())[position], trips)
            if inner is None:
                return None
            total, passed = total + inner * count, step.initial[position]
        else:
            return None
    return total


def constant_of(function: Function, value: Value) -> int | None:
    step = function.producer.get(value)
    if step is None or step.name not in ("arith.constant", "index.constant"):
        return None
    stated = ir.attribute(step.op, "value")
    is_wide = getattr(getattr(stated, "type", None), "width", 64) > 64
    number = None if is_wide else getattr(stated, "value", None)
    return int(number) if isinstance(number, int) else None
