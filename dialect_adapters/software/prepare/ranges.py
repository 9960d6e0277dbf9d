"""Bounds on expressions, from the bounds of the loops whose variables they use."""

import math
from collections.abc import Sequence

from dialect_adapters.software.prepare.expressions import Affine, Compound, Constraint
from dialect_adapters.software.prepare.program import Op, Value

# Each bound of a loop is a case of its own, and deep nests of such loops have many.
_MAX_CASES = 3


def least(expression: Affine) -> float:
    """A lower bound. Innermost first, each variable is replaced by a bound of its loop."""
    if not expression.terms:
        return expression.constant
    atom, factor = expression.terms[-1]
    rest = Affine(expression.terms[:-1], expression.constant)
    if isinstance(atom, Compound):
        if atom.divisor is None:
            return -math.inf
        if atom.operator == "mod":
            return least(rest) + min(factor * (atom.divisor - 1), 0)
        extreme = least(atom.left) if factor > 0 else most(atom.left)
        return least(rest) + factor * (extreme // atom.divisor) if _finite(extreme) else -math.inf
    if (loop := atom.loop) is None:
        return -math.inf
    ends = loop.lower if factor > 0 else [bound - 1 for bound in loop.upper]
    return max(least(rest + end * factor) for end in ends[:_MAX_CASES])


def most(expression: Affine) -> float:
    return -least(expression * -1)


def decided(constraint: Constraint) -> bool | None:
    """Whether it always holds or never does, if that is known."""
    low, high = least(constraint.expression), most(constraint.expression)
    if high < 0 or (constraint.is_equality and low > 0):
        return False
    return True if low >= 0 and (high == 0 or not constraint.is_equality) else None


def least_trips(loop: Op) -> float:
    return max(min(least(upper - lower) for upper in loop.upper for lower in loop.lower), 0)


def most_trips(loop: Op) -> float:
    return max(min(most(upper - lower) for upper in loop.upper for lower in loop.lower), 0)


def trips(loop: Op) -> int | None:
    """The number of iterations, if every run has the same."""
    count = least_trips(loop)
    return int(count) if count == most_trips(loop) else None


def is_in_bounds(memref: Value, at: Sequence[Affine]) -> bool:
    """Whether the element exists, so that it may be read where the program did not."""
    assert memref.buffer
    return len(at) == len(memref.buffer.shape) and all(
        size is not None and least(subscript) >= 0 and most(subscript) < size
        for subscript, size in zip(at, memref.buffer.shape, strict=True)
    )


def tidied(expression: Affine) -> Affine:
    """Without the quotients and remainders that the ranges decide."""

    def of(atom: Value | Compound) -> Affine:
        if isinstance(atom, Compound) and atom.divisor:
            low, high = least(atom.left), most(atom.left)
            if (
                _finite(low - high)
                and (quotient := int(low) // atom.divisor) == high // atom.divisor
            ):
                is_mod = atom.operator == "mod"
                return (
                    tidied(atom.left) - quotient * atom.divisor if is_mod else Affine.of(quotient)
                )
        return Affine.of(atom)

    if not expression.terms or not isinstance(expression.terms[-1][0], Compound):
        return expression
    return Affine.sum(((of(a), factor) for a, factor in expression.terms), expression.constant)


def _finite(number: float) -> bool:
    return abs(number) < math.inf
