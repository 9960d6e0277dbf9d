"""Folds integer ops on constants, and finds those whose results are affine in loop variables."""

import operator
from collections.abc import Callable

from dialect_adapters.software.prepare.building import predicate_of
from dialect_adapters.software.prepare.expressions import Affine, Constraint
from dialect_adapters.software.prepare.program import INDEX, Op, Value
from dialect_adapters.software.prepare.ranges import decided, least, most

_ON_SIGNED: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.maxsi": max,
    "arith.minsi": min,
}
#: The right operand with which an op gives its left one, and whether the two may swap.
_NEUTRAL = {
    f"arith.{name}": (number, name in ("addi", "andi", "muli", "ori", "xori"))
    for number, names in {0: "addi subi ori xori shli shrsi shrui", 1: "muli", -1: "andi"}.items()
    for name in names.split()
}
_SIGNED_CASTS = ("arith.extsi", "arith.index_cast", "arith.trunci")
_UNSIGNED_CASTS = ("arith.extui", "arith.index_castui")


class Integers:
    """What is known of the integers of a function while it is walked from the top."""

    def __init__(self) -> None:
        #: The indices that an affine op may take.
        self.valid: set[Value] = set()
        self._forms: dict[Value, Affine] = {}
        #: For a truth value, the constraints that it tests, and whether it is true if they hold.
        self.tests: dict[Value, tuple[list[Constraint], bool]] = {}

    def define(self, value: Value, form: Affine) -> None:
        self._forms[value] = form

    def form(self, value: Value) -> Affine | None:
        """The expression that equals `value`, taken as signed."""
        if value.constant is not None:
            return Affine.of(value.constant) if (value.width or 0) <= 64 else None
        is_leaf = value in self.valid and value.type == INDEX
        return self._forms.get(value, Affine.of(value) if is_leaf else None)

    def folded(self, op: Op) -> Value | int | None:
        """The operand or the number that is the result of a pure op, if there is one."""
        if op.name == "arith.select":
            condition, then, otherwise = op.operands
            if condition.constant is not None or then is otherwise:
                return then if condition.constant else otherwise
        if len(op.results) != 1 or op.result.width is None or not op.operands:
            return None
        left, right = op.operands[0], op.operands[-1]
        if op.name in _ON_SIGNED and left.constant is not None and right.constant is not None:
            return _ON_SIGNED[op.name](left.constant, right.constant)
        neutral, may_swap = _NEUTRAL.get(op.name, (None, False))
        if neutral is not None and neutral in (right.constant, left.constant if may_swap else None):
            return left if right.constant == neutral else right
        if op.name in ("arith.muli", "arith.andi") and 0 in (left.constant, right.constant):
            return 0
        if op.name == "arith.cmpi" and (test := self._test(op)):
            truth = decided(test[0][0])
            return None if truth is None else int(truth == test[1])
        form = self._form_of(op)
        return form.number if form is not None else None

    def learn(self, op: Op) -> None:
        if len(op.results) != 1 or op.result.width is None:
            return
        if op.name == "arith.cmpi" and (test := self._test(op)):
            self.tests[op.result] = test
        elif op.name == "arith.andi" and op.result.type == "i1":
            parts = [self.tests.get(each, ([], False)) for each in op.operands]
            if all(holds for _, holds in parts):
                self.tests[op.result] = [c for constraints, _ in parts for c in constraints], True
        elif (form := self._form_of(op)) is not None:
            self._forms[op.result] = form

    def _test(self, comparison: Op) -> tuple[list[Constraint], bool] | None:
        left, right = map(self.form, comparison.operands)
        predicate = predicate_of(comparison)
        if left is None or right is None:
            return None
        if predicate in ("eq", "ne"):
            return [Constraint(left - right, is_equality=True)], predicate == "eq"
        if predicate[0] == "u" and min(least(left), least(right)) < 0:
            return None
        excess = left - right if predicate[1] == "g" else right - left
        return [Constraint(excess - (predicate[2] == "t"))], True

    def _form_of(self, op: Op) -> Affine | None:
        forms = [form for each in op.operands if (form := self.form(each)) is not None]
        if not forms or len(forms) != len(op.operands):
            return None
        form = _evaluate(op.name, forms[0], forms[-1])
        if form is None or (width := op.result.width) is None or width > 64:
            return None
        if op.result.type == INDEX and form.terms:  # As in MLIR, an index does not overflow.
            is_small = all(abs(factor) < 1 << 31 for _, factor in form.terms)
            return form if is_small and abs(form.constant) < 1 << 31 else None
        return form if -(1 << width - 1) <= least(form) and most(form) < 1 << width - 1 else None


def _evaluate(name: str, left: Affine, right: Affine) -> Affine | None:
    """The result if nothing wraps around."""
    if name in _SIGNED_CASTS or (name in _UNSIGNED_CASTS and least(left) >= 0):
        return left
    if name in ("arith.addi", "arith.subi"):
        return left + right if name == "arith.addi" else left - right
    if name == "arith.muli" and left.number is not None:
        return right * left.number
    if (number := right.number) is None:
        return None
    if name == "arith.muli" or (name == "arith.shli" and 0 <= number < 31):
        return left * (number if name == "arith.muli" else 1 << number)
    if number < 1:
        return None
    if name == "arith.floordivsi" or (name in ("arith.divsi", "arith.divui") and least(left) >= 0):
        return left // number
    return left % number if name in ("arith.remsi", "arith.remui") and least(left) >= 0 else None
