"""Proven bounds on integers and on expressions. Every integer is taken as signed."""

import math
from collections.abc import Callable, Sequence

from dialect_adapters.software.ir.affine import Affine, Atom, Compound, Constraint
from dialect_adapters.software.ir.operations import BRANCHES, Kind, Opcode
from dialect_adapters.software.ir.program import LOWER, UPPER, Op, Value
from dialect_adapters.software.ir.types import INDEX_WIDTH, ShapedType, signed_width

Interval = tuple[int, int]

#: No loop runs longer: that is over a month at 100 MHz.
MAX_TRIPS = 2**48
_MAX_CASES = 3  # Each bound of a loop is a case of its own, and deep nests of such have many.
_MAX_DEPTH = 6  # of the ops that are searched for a mask on what a loop carries


def least(expression: Affine, by_types: bool = True) -> float:
    """A lower bound. Innermost first, each variable is replaced by a bound of its loop.

    Unless `by_types`, a value that is no induction variable may be any number.
    """
    if not expression.terms:
        return expression.constant
    atom, factor = expression.terms[-1]
    rest = Affine(expression.terms[:-1], expression.constant)
    if isinstance(atom, Compound):
        return least(rest, by_types) + factor * _end_of(atom, factor < 0, by_types)
    if atom.constant is not None:
        return least(rest + factor * atom.constant, by_types)
    found = -math.inf
    if ends := _bounds_of(atom, is_upper=factor < 0):
        found = max(least(rest + end * factor, by_types) for end in ends[:_MAX_CASES])
    if by_types and found < -MAX_TRIPS:
        found = max(found, least(rest) + factor * interval(atom)[factor < 0])
    return found


def most(expression: Affine, by_types: bool = True) -> float:
    return -least(expression * -1, by_types)


def span(expression: Affine) -> Interval:
    low, high = int(least(expression)), int(most(expression))
    return low, max(low, high)  # They cross in a loop that never runs.


def fits(expression: Affine, width: int) -> bool:
    return signed_width(*span(expression)) <= width


def interval(value: Value) -> Interval:
    """It holds whether or not the branches around the value's definition are taken."""
    # Without recursion, as the chains in an unrolled kernel are long.
    pending, opened = [value], set()
    while value.interval is None:
        current = pending[-1]
        if current.interval is not None:
            pending.pop()
        elif not (missing := [each for each in _sources(current) if each.interval is None]):
            current.interval = _within_type(current, _interval(current))
        elif current in opened:  # Unreachable code may define a value by itself.
            current.interval = whole(current.width)
        else:
            opened.add(current)
            pending += missing
    return value.interval


def whole(width: int | None) -> Interval:
    half = 1 << (width or INDEX_WIDTH) - 1
    return -half, half - 1


def decided(constraint: Constraint) -> bool | None:
    """Whether it always holds or never does, if that is known."""
    low, high = least(constraint.expression), most(constraint.expression)
    if high < 0 or (constraint.is_equality and low > 0):
        return False
    return True if low >= 0 and (high == 0 or not constraint.is_equality) else None


def least_trips(loop: Op) -> float:
    """Of a loop whose step is 1."""
    return max(min(least(upper - lower) for upper in loop.upper for lower in loop.lower), 0)


def most_trips(loop: Op) -> float:
    """Of a loop whose step is 1. It is infinite where only the types of the bounds limit it."""
    lengths = (upper - lower for upper in loop.upper for lower in loop.lower)
    return max(min(most(each, by_types=False) for each in lengths), 0)


def trips(loop: Op) -> int | None:
    """The number of iterations, if every run has the same."""
    extents = [(axis.upper - axis.lower, axis.step) for axis in loop.axes]
    if len(loop.marks) > 2 * len(extents) and loop.is_unsigned:
        return None
    count = 1
    for extent, step in extents:
        (low, high), (stride, longest) = span(extent), span(step)
        if max(low, 0) != max(high, 0) or not 0 < stride == longest:
            return None
        count *= max(-(-low // stride), 0)
    return count


def is_in_bounds(memref: Value, at: Sequence[Affine]) -> bool:
    """Whether the element exists, so that it may be read where the program did not."""
    shape = ShapedType.of(memref.type).shape
    return len(at) == len(shape) and all(
        size is not None and least(subscript) >= 0 and most(subscript) < size
        for subscript, size in zip(at, shape, strict=True)
    )


def tidied(expression: Affine) -> Affine:
    """Without the quotients and remainders that the ranges decide."""

    def of(atom: Atom) -> Affine:
        if isinstance(atom, Compound) and (divisor := atom.divisor):
            low, high = span(atom.left)
            if (quotient := low // divisor) == high // divisor:
                is_mod = atom.operator == "mod"
                return tidied(atom.left) - quotient * divisor if is_mod else Affine.of(quotient)
        return Affine.of(atom)

    if not expression.terms or not isinstance(expression.terms[-1][0], Compound):
        return expression
    return Affine.sum(((of(a), factor) for a, factor in expression.terms), expression.constant)


def stride(argument: Value, passed: Value) -> int | None:
    """The constant `passed` − `argument`, if additions and loops of constant trips make it so."""
    total, seen = 0, set()
    while passed is not argument:
        if (op := passed.producer) is None or passed in seen:
            return None
        seen.add(passed)
        if op.opcode in (Opcode.ADDI, Opcode.SUBI) and len(op.operands) == 2:
            left, right = op.operands
            if op.opcode is Opcode.ADDI and left.constant is not None:
                left, right = right, left
            if right.constant is None:
                return None
            total, passed = total + right.constant * (1 if op.opcode is Opcode.ADDI else -1), left
        elif op.kind is Kind.APPLY and (source := Affine(op.applied.terms).value):
            total, passed = total + op.applied.constant, source
        elif op.kind is Kind.FOR and (count := trips(op)) is not None:
            position = op.results.index(passed)
            if (inner := stride(op.carried[position], op.body.yields[position])) is None:
                return None
            total, passed = total + inner * count, op.operands[position]
        else:
            return None
    return total


def _bounds_of(value: Value, is_upper: bool) -> list[Affine]:
    """Those that the loop of an induction variable gives it."""
    loop = value.owner
    if loop is None or not loop.marks or loop.kind not in (Kind.FOR, Kind.PARALLEL):
        return []
    if value is not loop.iv and (loop.kind is Kind.FOR or value not in loop.body.arguments):
        return []
    if len(loop.marks) > 2 and loop.is_unsigned and min(map(least, loop.expressions)) < 0:
        return []
    mark = 3 * loop.body.arguments.index(value) + (UPPER if is_upper else LOWER)
    pairs = zip(loop.expressions, loop.marks, strict=True)
    return [bound - is_upper for bound, each in pairs if each == mark]


def _end_of(atom: Compound, is_upper: bool, by_types: bool) -> float:
    end = most if is_upper else least
    if atom.operator in ("min", "max"):
        ends = end(atom.left, by_types), end(atom.right, by_types)
        return min(ends) if atom.operator == "min" else max(ends)
    if atom.operator == "mod":
        return max(most(atom.right, by_types), 1) - 1 if is_upper else 0
    if atom.divisor:
        found = end(atom.left, by_types)
        return found if math.isinf(found) else found // atom.divisor
    if not by_types:
        return math.inf if is_upper else -math.inf
    low, high = span(atom.left)
    if atom.operator == "mul":
        return _product((low, high), span(atom.right))[is_upper]
    return max(high, 0) if is_upper else min(low, 0)


def _sources(value: Value) -> list[Value]:
    """The integers from whose bounds its own follow."""
    op = value.owner
    if op is None or value.constant is not None or not value.width:
        return []
    found: Sequence[Value] = ()
    if op.kind in BRANCHES:
        found = [block.yields[op.results.index(value)] for block in op.blocks]
    elif op.kind is Kind.FOR and value is op.iv:
        found = op.inputs[len(op.operands) :]
    elif op.is_pure or op.kind in (Kind.FOR, Kind.PARALLEL):
        found = op.inputs
    return [each for each in found if each.width]


def _interval(value: Value) -> Interval | None:
    op = value.owner
    if value.constant is not None:
        return value.constant, value.constant
    if op is None or not value.width:
        return None
    if op.kind in BRANCHES:
        return _hull(*map(interval, _sources(value)))
    if op.kind is Kind.APPLY:
        return span(op.applied)
    if op.kind is Kind.FOR and value is not op.iv:
        if not op.body.yields:  # A rewrite is still building the loop.
            return None
        value.interval = whole(value.width)  # The bounds of an inner loop may rest on it.
        return _of_carried(op, (op.results if value.producer else op.carried).index(value))
    if lower := _bounds_of(value, is_upper=False):
        steps = next(axis.step for axis in op.axes if axis.variable is value)
        low, high = max(map(least, lower)), min(map(most, _bounds_of(value, is_upper=True)))
        high = min(high, max(map(most, lower)) + MAX_TRIPS * max(most(steps), 1))
        return int(low), int(max(low, high))
    return _computed(op, interval) if op.kind is Kind.COMPUTE else None


def _of_carried(loop: Op, position: int) -> Interval:
    """Of a value in every iteration, and after the last."""
    carried, first, following = (
        each[position] for each in (loop.carried, loop.operands, loop.body.yields)
    )
    low, high = interval(first)
    amount = stride(carried, following)
    if added := _added(carried, following) if amount is None else (amount, amount):
        longest = MAX_TRIPS if loop.is_unsigned else most(loop.axes[0].upper - loop.axes[0].lower)
        count = int(min(max(longest, 0), MAX_TRIPS))
        return low + min(added[0] * count, 0), high + max(added[1] * count, 0)
    if low >= 0 and high <= (greatest := _wraps_at(carried, following)):
        return 0, greatest
    return _hull((low, high), _masked(following))


def _masked(value: Value, depth: int = _MAX_DEPTH) -> Interval:
    """Bounds that follow from the last few ops alone, whatever a loop carries."""
    op, found = value.producer, None
    if value.constant is not None:
        return value.constant, value.constant
    if op and depth and op.kind is Kind.COMPUTE:
        found = _computed(op, lambda each: _masked(each, depth - 1))
    return _within_type(value, found)


def _added(carried: Value, value: Value, depth: int = _MAX_DEPTH) -> Interval | None:
    """Bounds on `value` − `carried`, if it is a sum with that as one term."""
    if value is carried:
        return 0, 0
    if not (depth and (op := value.producer) and op.opcode in (Opcode.ADDI, Opcode.SUBI)):
        return None
    pairs = [op.operands, op.operands[::-1]][: 1 + (op.opcode is Opcode.ADDI)]
    for total, term in pairs if len(op.operands) == 2 else ():
        if before := _added(carried, total, depth - 1):
            low, high = _product(_masked(term), (1, 1) if op.opcode is Opcode.ADDI else (-1, -1))
            return before[0] + low, before[1] + high
    return None


def _wraps_at(carried: Value, following: Value) -> int:
    """The greatest value of a counter that goes up by one and back to zero at a constant, or −1."""
    choice = following.producer
    if not choice or choice.opcode is not Opcode.SELECT:
        return -1
    test, (zero, raised) = choice.operands[0].producer, choice.operands[1:]
    if not test or test.opcode is not Opcode.CMPI:
        return -1
    if test.predicate in ("ne", "slt", "ult"):
        zero, raised = raised, zero
    elif test.predicate not in ("eq", "sge", "uge"):
        return -1
    tested, end = test.operands
    if zero.constant != 0 or stride(carried, raised) != 1 or tested not in (carried, raised):
        return -1
    return -1 if end.constant is None else end.constant - (tested is raised)


def _computed(op: Op, of: Callable[[Value], Interval]) -> Interval | None:
    """The bounds of an op's one result, before that wraps around."""
    opcode, operands = op.opcode, op.operands[op.opcode is Opcode.SELECT :]
    if len(op.results) != 1 or not 0 < len(operands) <= 2 or not all(e.width for e in operands):
        return None
    width = operands[0].width or 0
    left, right = of(operands[0]), of(operands[-1])
    if op.definition.is_unsigned:
        left, right = (each if each[0] >= 0 else (0, (1 << width) - 1) for each in (left, right))
    (low, high), (below, above) = left, right
    if op.definition.is_wiring:
        return left
    match opcode:
        case Opcode.ADDI:
            return low + below, high + above
        case Opcode.SUBI:
            return low - above, high - below
        case Opcode.MULI:
            return _product(left, right)
        case Opcode.SELECT:
            return _hull(left, right)
        case Opcode.MINSI | Opcode.MINUI:
            return min(low, below), min(high, above)
        case Opcode.MAXSI | Opcode.MAXUI:
            return max(low, below), max(high, above)
        case Opcode.ANDI if max(low, below) >= 0:
            return 0, min(end for start, end in (left, right) if start >= 0)
        case Opcode.ANDI | Opcode.ORI | Opcode.XORI:
            ends = whole(signed_width(*_hull(left, right)))
            return (0, ends[1]) if min(low, below) >= 0 else ends
        case Opcode.SHLI if below >= 0 and above < width:
            return _product(left, (1 << below, 1 << above))
        case Opcode.SHRSI | Opcode.SHRUI:
            ends = (below, above) if below >= 0 and above < width else (0, width)
            return min(low >> each for each in ends), max(high >> each for each in ends)
        case Opcode.REMSI | Opcode.REMUI:
            size = max(-below, above, 1) - 1
            return min(max(low, -size), 0), max(min(high, size), 0)
        case _ if op.definition.may_trap and opcode:  # a quotient, however it is rounded
            if below < 0:
                return -max(-low, high), max(-low, high)
            return min(low // max(below, 1), 0), max(-(-high // max(below, 1)), 0)
        case Opcode.CTLZ | Opcode.CTPOP | Opcode.CTTZ:
            return 0, width
    return None


def _within_type(value: Value, found: Interval | None) -> Interval:
    is_kept = found is not None and signed_width(*found) <= (value.width or INDEX_WIDTH)
    return found if found is not None and is_kept else whole(value.width)


def _product(left: Interval, right: Interval) -> Interval:
    ends = [one * other for one in left for other in right]
    return min(ends), max(ends)


def _hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)
