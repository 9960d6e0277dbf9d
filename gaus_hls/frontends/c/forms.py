"""Integers as affine expressions in others, and the ranges that they lie in."""

import math

from dialect_adapters.software.analysis.ranges import Interval, whole
from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from gaus_hls.frontends.c.objects import MAX_BYTES
from gaus_hls.frontends.c.ssa import SsaValue, cone

# Past these sizes a value stays a leaf.
_MAX_ATOMS, _MAX_FACTOR = 16, 1 << 31


class AffineForms:
    """A leaf counts as signed. Where C forbids an overflow, the forms assume that there is none."""

    def __init__(self) -> None:
        #: For each value, an expression that equals it modulo 2^bits, and one that equals it.
        self._forms: dict[SsaValue, tuple[Affine, Affine]] = {}
        self._intervals: dict[SsaValue, Interval] = {}

    def congruent(self, value: SsaValue) -> Affine:
        return self._of(value)[0]

    def signed(self, value: SsaValue) -> Affine:
        return self._of(value)[1]

    def unsigned(self, value: SsaValue) -> Affine | None:
        if self.span(found := self.signed(value))[0] >= 0:
            return self._fitted(self.congruent(value), value.bits, 0) or found
        return self._fitted(self.congruent(value), value.bits, 0)

    def interval(self, value: SsaValue) -> Interval:
        """It holds even if a signed result wraps around."""
        for each in cone(value, self._intervals.__contains__):
            low, high = whole(each.bits)
            found = self._interval(each) or (low, high)
            self._intervals[each] = found if low <= found[0] <= found[1] <= high else (low, high)
        return self._intervals[value]

    def span(self, form: Affine) -> Interval:
        ends = [sorted(factor * end for end in self._ends(atom)) for atom, factor in form.terms]
        return form.constant + sum(e[0] for e in ends), form.constant + sum(e[1] for e in ends)

    def _ends(self, atom: Atom) -> Interval:
        if not isinstance(atom, Compound):
            return self.interval(atom)
        (low, high), divisor = self.span(atom.left), atom.right.constant
        return (0, divisor - 1) if atom.operator == "mod" else (low // divisor, high // divisor)

    def _fitted(self, form: Affine, bits: int, least: int) -> Affine | None:
        """The congruent form whose values all lie among the 2^bits from `least` on."""
        low, high = ((end - least) >> bits for end in self.span(form))
        return form - (low << bits) if low == high else None

    def _of(self, value: SsaValue) -> tuple[Affine, Affine]:
        for each in cone(value, self._forms.__contains__):
            leaf = Affine.of(each if each.number is None or each.type[0] == "f" else each.number)
            form, is_exact = self._form(each) if each.floats and each.bits <= 64 else (None, False)
            if (
                form is None
                or form.size > _MAX_ATOMS
                or any(abs(n) >= _MAX_FACTOR for _, n in form.terms)
            ):
                self._forms[each] = leaf, leaf
            else:
                exact = form if is_exact else self._fitted(form, each.bits, whole(each.bits)[0])
                self._forms[each] = form, exact or leaf
        return self._forms[value]

    def _form(self, value: SsaValue) -> tuple[Affine | None, bool]:
        op = value.op
        assert op
        if op.name == "apply":
            return op.forms[0].substitute(self.signed), op.is_exact
        if not op.operands or any(each.type[0] == "f" or each.bits > 64 for each in op.operands):
            return None, False
        first, number = op.operands[0], op.operands[-1].number
        left, right = (self._forms[op.operands[each]][op.is_exact] for each in (0, -1))
        match op.name:
            case "addi" | "subi":
                return left + right if op.name == "addi" else left - right, op.is_exact
            case "muli" | "shli" if number is not None and (op.name == "muli" or 0 <= number < 32):
                return left * (number if op.name == "muli" else 1 << number), op.is_exact
            case "ori" if self.interval(op.operands[1])[0] >= 0:
                step = 1 << self.interval(op.operands[1])[1].bit_length()
                return (left + right if (left % step).number == 0 else None), False
            case "xori" if number == -1:
                return left * -1 - 1, False
            case "trunci":
                return left, False
            case "extsi":
                return self.signed(first), True
            case "extui":
                return self.unsigned(first), True
            case "offset":
                # Any other number that is congruent to it would lie outside every object.
                is_near = max(map(abs, self.span(left))) < (1 << 32) - MAX_BYTES
                return (left if is_near or first.bits > 32 else self.signed(first)), True
            case "shrsi" if op.is_exact and number and (left % (1 << number)).number is not None:
                return left // (1 << number), True
        # Quotients and remainders are worth having only of counters.
        if (
            not number
            or number < 0
            or not all(each.range for each in self.congruent(first).leaves())
        ):
            return None, False
        if op.name == "andi":
            return (
                self._divided(left, number + 1)[1] if (number + 1).bit_count() == 1 else None
            ), True
        is_floor = op.name == "shrsi"
        found = self._fitted(self.congruent(first), first.bits, whole(first.bits)[0])
        if found is None or (self.span(found)[0] < 0 and not is_floor):
            return None, False
        if op.name in ("shrsi", "shrui"):
            return self._divided(found, 1 << min(number, 64))[0], True
        return (
            self._divided(found, number)[op.name[0] == "r"]
            if op.name[:3] in ("div", "rem")
            else None
        ), True

    def _divided(self, form: Affine, divisor: int) -> tuple[Affine, Affine]:
        quotient, rest = self.split(form, divisor) or divmod(form, divisor)
        return quotient, rest

    def split(self, form: Affine, divisor: int) -> tuple[Affine, Affine] | None:
        """The quotient and the remainder, if the ranges show them to be linear."""
        rest = Affine(tuple(term for term in form.terms if term[1] % divisor), form.constant)
        found = self._lowered(rest, divisor)
        return None if found is None else ((form - found) // divisor, found)

    def _lowered(self, form: Affine, divisor: int) -> Affine | None:
        low, high = (end // divisor for end in self.span(form))
        return form - low * divisor if low == high else None

    def _interval(self, value: SsaValue) -> Interval | None:
        if value.type[0] == "f" or value.range:
            return value.range
        if value.number is not None:
            return value.number, value.number
        if not value.op or not value.floats:
            return None
        if value.name == "apply":
            return self.span(value.op.forms[0])
        operands = value.operands[value.name == "select" :]
        if not operands or operands[0].type[0] == "f":
            return None
        ranges = [self._intervals[operands[each]] for each in (0, -1)]
        if value.name.endswith("ui"):
            ranges = [each if each[0] >= 0 else (0, (1 << operands[0].bits) - 1) for each in ranges]
        (low, high), (below, above) = ranges
        match value.name:
            case "extsi" | "extui" | "trunci" | "offset":
                return low, high
            case "addi":
                return low + below, high + above
            case "subi":
                return low - above, high - below
            case "muli" | "shli" if value.name == "muli" or 0 <= below <= above < value.bits:
                factors = (below, above) if value.name == "muli" else (1 << below, 1 << above)
                ends = [math.prod((one, other)) for one in (low, high) for other in factors]
                return min(ends), max(ends)
            case "shrsi" | "shrui" if 0 <= below <= above < value.bits:
                return min(low >> below, low >> above), max(high >> below, high >> above)
            case "select":
                return min(low, below), max(high, above)
            case "minsi" | "minui":
                return min(low, below), min(high, above)
            case "maxsi" | "maxui":
                return max(low, below), max(high, above)
            case "andi" if max(low, below) >= 0:
                return 0, min(end for start, end in ranges if start >= 0)
            case "ori" | "xori" if min(low, below) >= 0:
                return 0, (1 << max(high, above).bit_length()) - 1
            case "divsi" | "divui" if below > 0:
                return min(low // below, 0), max(high // below, 0)
            case "remsi" | "remui" if below > 0:
                return min(max(low, 1 - above), 0), max(min(high, above - 1), 0)
        return None
