"""Integer values as affine expressions in other values, where their ops make them such."""

from collections.abc import Callable

from dialect_adapters.software.analysis.ranges import MAX_TRIPS, fits, least, tidied
from dialect_adapters.software.ir.affine import Affine, combine
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.ir.types import INDEX_WIDTH, signed
from gaus_pass.mlir import ir

# Past these sizes a value stays a leaf, which keeps every query small.
MAX_ATOMS = 24
MAX_FACTOR = 2**31

_OPERATORS = {
    Opcode.MINSI: "min",
    Opcode.MAXSI: "max",
    Opcode.FLOORDIVSI: "floordiv",
    Opcode.CEILDIVSI: "ceildiv",
}
# These mean the same only while no operand is negative.
_ON_NATURALS = {
    Opcode.DIVSI: "floordiv",
    Opcode.DIVUI: "floordiv",
    Opcode.REMSI: "mod",
    Opcode.REMUI: "mod",
    Opcode.MINUI: "min",
}


class Forms:
    """Evaluates values on demand. It does not look behind those for which `is_leaf` holds."""

    def __init__(self, is_leaf: Callable[[Value], bool] = lambda _: False) -> None:
        self._is_leaf = is_leaf
        #: For each value, an expression that equals it modulo 2^width, and one that equals it.
        self._known: dict[Value, tuple[Affine, Affine]] = {}

    def define(self, value: Value, expression: Affine, *, is_exact: bool = False) -> None:
        """States what a value is. Unless that `is_exact`, it may yet wrap around."""
        self._known[value] = expression, expression if is_exact else _wrapped(value, expression)

    def exact(self, expression: Affine | Value) -> Affine:
        return tidied(Affine.of(expression).substitute(lambda value: self._of(value)[1]))

    def subscript(self, expression: Affine) -> Affine:
        """Equal to it modulo 2^64. That is all that a subscript needs, as it lies in bounds."""
        inside = {leaf for each in expression.compounds() for leaf in Affine.of(each).leaves()}
        found = expression.substitute(lambda v: self._of(v)[v in inside or v.width != INDEX_WIDTH])
        found = tidied(Affine(found.terms, signed(found.constant, INDEX_WIDTH)))
        # Two subscripts must not differ by a multiple of 2^64, nor an odd factor wrap around.
        is_plain = all(abs(factor).bit_count() == 1 for _, factor in found.terms)
        is_small = abs(found.constant) < MAX_TRIPS and (is_plain or fits(found, INDEX_WIDTH))
        return found if is_small else self.exact(expression)

    def is_unwrapped(self, value: Value) -> bool:
        congruent, exact = self._of(value)
        return congruent == exact

    def _of(self, value: Value) -> tuple[Affine, Affine]:
        # Without recursion, as the chains in an unrolled kernel are long.
        known, pending, opened = self._known, [value], set()
        while value not in known:
            current = pending[-1]
            op, found = current.producer, None
            if current in known:
                pending.pop()
                continue
            if current.constant is not None:
                found = Affine.of(current.constant)
            elif op and _is_arithmetic(op) and not self._is_leaf(current):
                if not (missing := [each for each in op.inputs if each not in known]):
                    found = self._unwrapped(op)
                elif current not in opened:  # Unreachable code may define a value by itself.
                    opened.add(current)
                    pending += missing
                    continue
            if found is None or not _is_small(found):
                self.define(current, Affine.of(current), is_exact=True)
            else:
                flags = str(op and ir.attribute(op, "overflowFlags"))
                is_exact = op is not None and (op.kind is Kind.APPLY or "nsw" in flags)
                self.define(current, found, is_exact=is_exact)
        return known[value]

    def _unwrapped(self, op: Op) -> Affine | None:
        if op.kind is Kind.APPLY:
            return self.exact(op.applied)
        opcode, width = op.opcode, op.operands[0].width or 0
        is_modular = op.definition.is_modular and (op.result.width or 0) <= width
        left, right = (self._known[op.operands[each]] for each in (0, -1))
        if op.definition.is_wiring:
            if is_modular or not op.definition.is_unsigned or least(left[1]) >= 0:
                return left[not is_modular]
            return left[0] % (1 << width)
        if len(op.operands) != 2:
            return None
        if opcode in (Opcode.ADDI, Opcode.SUBI):
            return left[0] + right[0] if opcode is Opcode.ADDI else left[0] - right[0]
        if opcode is Opcode.MULI:
            return combine("mul", left[0], right[0])
        number, is_natural = right[1].number, least(left[1]) >= 0 and least(right[1]) >= 0
        if operator := _OPERATORS.get(opcode) or (is_natural and _ON_NATURALS.get(opcode)):  # type: ignore[arg-type]
            is_plain = operator in ("min", "max") or (number or 0) > 0
            return tidied(combine(operator, left[1], right[1])) if is_plain else None
        if number is None or number < 0:
            return None
        if opcode is Opcode.ANDI and (number + 1).bit_count() == 1:
            return tidied(left[0] % (number + 1))
        if opcode is Opcode.SHLI and number < width:
            return left[0] * (1 << number)
        is_floor = opcode is Opcode.SHRSI or (opcode is Opcode.SHRUI and is_natural)
        return tidied(left[1] // (1 << number)) if is_floor and number < width else None


def _is_arithmetic(op: Op) -> bool:
    if op.kind is Kind.APPLY:
        return True
    if op.opcode is None or len(op.results) != 1 or not op.operands:
        return False
    return all(0 < (each.width or 0) <= INDEX_WIDTH for each in (op.result, *op.operands))


def _is_small(expression: Affine) -> bool:
    factors = (abs(factor) for _, factor in expression.terms)
    return expression.size <= MAX_ATOMS and max(factors, default=0) < MAX_FACTOR


def _wrapped(value: Value, expression: Affine) -> Affine:
    """What remains of `expression` in `value`."""
    width = value.width or INDEX_WIDTH
    if fits(expression, width):
        return expression
    bias = 1 << width - 1
    if expression.terms and width >= INDEX_WIDTH:  # isl gains nothing by so large a modulus.
        return Affine.of(value)
    return tidied((expression + bias) % (2 * bias)) - bias
