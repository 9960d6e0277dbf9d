"""The integer values of a function as linear expressions, where they are such."""

import re

from dialect_adapters.software.analysis.affine import Applied, map_of
from dialect_adapters.software.analysis.linear import MAX_MAGNITUDE, Algebra, Linear
from dialect_adapters.software.analysis.structure import Function, Step
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Value

# Arithmetic this wide is taken not to overflow. Narrower arithmetic wraps around.
WORD = 64

_SIGNED_CASTS = {"arith.extsi", "arith.index_cast", "arith.trunci", "index.casts"}
_UNSIGNED_CASTS = {"arith.extui", "arith.index_castui", "index.castu"}


def _table(**operators: str) -> dict[str, str]:
    return {name: operator for operator, names in operators.items() for name in names.split()}


_BINARY = _table(
    add="arith.addi index.add",
    sub="arith.subi index.sub",
    mul="arith.muli index.mul",
    shl="arith.shli index.shl",
    shr="arith.shrsi index.shrs",
    floordiv="arith.floordivsi index.floordivs",
    ceildiv="arith.ceildivsi index.ceildivs",
    min="arith.minsi index.mins",
    max="arith.maxsi index.maxs",
    mask="arith.andi index.and",
)
# These mean the same only while no operand is negative.
_BINARY_ON_NATURALS = _table(
    floordiv="arith.divsi arith.divui index.divs index.divu",
    mod="arith.remsi arith.remui index.rems index.remu",
    shr="arith.shrui index.shru",
    min="arith.minui index.minu",
)


def width_of(value: Value) -> int | None:
    """The width of an index or a signless integer of at most `WORD` bits."""
    text = str(value.type)
    width = WORD if text == "index" else int(text[1:]) if re.fullmatch(r"i\d+", text) else 0
    return width if 0 < width <= WORD else None


class Integers:
    """Evaluates values on demand, as signed numbers."""

    def __init__(self, function: Function, algebra: Algebra) -> None:
        self._function = function
        self._algebra = algebra
        self._known: dict[Value, Linear] = {}

    def define(self, value: Value, expression: Linear) -> None:
        """States what an induction variable is."""
        self._known[value] = expression

    def of(self, value: Value) -> Linear:
        # Without recursion, as the chains in an unrolled kernel are long.
        pending, opened = [value], set()
        while pending:
            current = pending[-1]
            step = self._function.producer.get(current)
            if current in self._known:
                pending.pop()
            elif step is None or not step.pure:
                self._known[current] = self._opaque(current, self._function.depth(current))
            elif all(operand in self._known for operand in step.operands):
                self._known[current] = self._result(step, current)
            elif current in opened:  # unreachable code may define a value by itself
                self._known[current] = self._opaque(current, step.body.depth)
            else:
                opened.add(current)
                pending += step.operands
        return self._known[value]

    def results(self, applied: Applied) -> list[Linear]:
        """The results of an affine map."""
        return applied.fold(lambda constant: Linear((), constant), self.of, self._algebra.combine)

    def _result(self, step: Step, value: Value) -> Linear:
        operands = [self._known[operand] for operand in step.operands]
        width = width_of(value)
        exact = self._exact(step, operands) if width else None
        if width is None or exact is None:
            return self._opaque(value, self._algebra.depth(operands))
        if width == WORD or "nsw" in str(ir.attribute(step.op, "overflowFlags")):
            return exact
        return self._algebra.wrapped(exact, width)

    def _exact(self, step: Step, operands: list[Linear]) -> Linear | None:
        """The result of `step` before it wraps around."""
        name, algebra = step.name, self._algebra
        if name in ("arith.constant", "index.constant"):
            constant = getattr(ir.attribute(step.op, "value"), "value", None)
            return Linear((), int(constant)) if isinstance(constant, int) else None
        if name in ("affine.apply", "affine.min", "affine.max"):
            results = self.results(map_of(step))
            return algebra.extreme(name[-3:], results) if results else None
        natural = all(algebra.range(operand)[0] >= 0 for operand in operands)
        if len(operands) == 2:
            operator = _BINARY.get(name) or (_BINARY_ON_NATURALS.get(name) if natural else None)
            return self._binary(operator, *operands) if operator else None
        width = width_of(step.operands[0]) if len(operands) == 1 else None
        if width and (name in _SIGNED_CASTS or (name in _UNSIGNED_CASTS and natural)):
            return operands[0]
        if width and width < WORD and name in _UNSIGNED_CASTS:
            return algebra.wrapped(operands[0], width, signed=False)
        return None

    def _binary(self, operator: str, left: Linear, right: Linear) -> Linear | None:
        combine = self._algebra.combine
        if operator in ("min", "max"):
            return self._algebra.extreme(operator, [left, right])
        if operator == "sub":
            return combine("add", left, right.times(-1))
        if operator not in ("shl", "shr", "mask"):
            return combine(operator, left, right)
        if right.terms or not 0 <= right.constant < MAX_MAGNITUDE:
            return None
        if operator == "mask":
            modulus = right.constant + 1
            return combine("mod", left, Linear((), modulus)) if modulus.bit_count() == 1 else None
        if right.constant >= WORD:
            return None
        power = Linear((), 2**right.constant)
        return combine("mul" if operator == "shl" else "floordiv", left, power)

    def _opaque(self, value: Value, depth: int) -> Linear:
        width = width_of(value) or WORD
        if width == WORD:
            return self._algebra.opaque(value, depth)
        return self._algebra.opaque(value, depth, -(2 ** (width - 1)), 2 ** (width - 1) - 1)
