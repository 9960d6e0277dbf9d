"""What each op of `arith`, `index` and `math` computes, and the shadow that it gives."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from gaus_hls.sim.reference import floats
from gaus_hls.sim.reference.elements import ElementType, element_of
from gaus_hls.sim.reference.emitter import Var
from gaus_hls.sim.reference.runtime import INEXACT
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.ir.diagnostics import IRError

_BINARY = {f"{name}i": name for name in ("add", "sub", "mul", "and", "or", "xor")}
_EXTREMES = {"maxsi": "sgt", "maxui": "ugt", "minsi": "slt", "minui": "ult"}
_SHIFTS = {"shli": "shl", "shrsi": "ashr", "shrui": "lshr"}
_SIGNED_CASTS = ("extsi", "index_cast", "castsi")
_OTHER_CASTS = ("extui", "index_castui", "castui", "trunci", "bitcast")
_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


class Tracked(NamedTuple):
    """A scalar: its shadow, and its bits."""

    shadow: Var
    bits: Var

    def used(self, op: Operation, place: str) -> Var:
        """The bits, which must be defined to serve as `place`."""
        self.bits.code.require(self.shadow.test("ule", INEXACT), op, f"!{place}", self.shadow)
        return self.bits


def greatest(shadows: Sequence[Var]) -> Var:
    return reduce(lambda a, b: a.pick("ugt", b), [e for e in shadows if e.name != "0"] or shadows)


def compute(
    op: Operation, name: str, operands: Sequence[Tracked], kinds: Sequence[ElementType]
) -> list[Tracked]:
    """The results of `name`, such as "addi". `kinds` are the types of its operands and results."""
    source, target = kinds[0], kinds[-1]
    xs, shadow = [each.bits for each in operands], greatest([each.shadow for each in operands])
    a, b, code = xs[0], xs[-1], shadow.code
    mode = ir.integer(op, "roundingmode") or floats.EVEN

    def poison_unless(is_fine: Var, message: str) -> Var:
        return greatest([shadow, is_fine.select(shadow.like(0), code.runtime.site(op, message))])

    def divisor(word: Var, matters: Var) -> Var:
        is_zero = word.test("eq", 0)
        is_known = operands[-1].shadow.test("ule", INEXACT)
        code.require(~(is_zero & is_known & matters), op, "this divides by zero")
        return is_zero.select(word.like(1), word)

    found: list[Var] | None
    if name in (*_SIGNED_CASTS, *_OTHER_CASTS):
        is_signed = name in _SIGNED_CASTS and not _is_unsigned(op)
        found = [a.resize(target.width, "sext" if is_signed else "zext")]
    elif name in ("sitofp", "uitofp"):
        found = [floats.from_integer(a, name == "sitofp" and not _is_unsigned(op), target)]
    elif name in ("fptosi", "fptoui"):
        whole, fits = floats.to_integer(a, source, name == "fptosi", target.width)
        found, shadow = [whole], poison_unless(fits, f"this float does not fit in {target.name}")
    elif name in ("extf", "truncf", "convertf"):
        found = [floats.narrow(floats.widen(a, source), target, mode)]
    elif name == "cmpf":
        found = [floats.compare(ir.integer(op, "predicate") or 0, a, b, source)]
    elif source.precision:
        found = floats.compute(name, xs, source, mode)
    elif name == "cmpi":
        spelled = re.findall(r"(\w+)>", str(ir.attribute(op, "pred")))
        predicate = spelled[0] if spelled else _PREDICATES[ir.integer(op, "predicate") or 0]
        if predicate[0] == "s" and op.name == "arith.cmpi" and _is_unsigned(op):
            predicate = f"u{predicate[1:]}"
        found = [a.test(predicate, b)]
    elif name in _SHIFTS:
        fits = b.test("ule", a.width - 1)
        found = [a.op(_SHIFTS[name], fits.select(b, 0))]
        shadow = poison_unless(fits, f"this shifts by {a.width} bits or more")
    elif re.fullmatch(r"(ceildiv|floordiv|div|rem)[su]i", name):
        found = [divide(name, a, divisor(b, code.constant(1, "i1")))]
        if name.endswith("divsi"):
            fits = a.test("ne", 1 << a.width - 1) | b.test("ne", -1)
            shadow = poison_unless(fits, f"this quotient does not fit in {target.name}")
    elif name == "ipowi":
        divisor(a, b.test("slt", 0) & shadow.test("ule", INEXACT))
        found = [_power(a, b)]
    else:
        found = _on_integers(name, a, b)
    if found is None:
        raise IRError(op, f"the reference run does not know what this '{op.name}' computes")
    for each in operands if name in ("andi", "ori") else ():  # One operand may decide alone.
        decides = each.bits.test("eq", 0 if name == "andi" else -1)
        shadow = decides.select(each.shadow.pick("ult", shadow), shadow)
    return [Tracked(shadow, each) for each in found]


def divide(name: str, a: Var, b: Var) -> Var:
    """`b` is not zero. The one quotient that overflows must not trap."""
    sign, width = name[-2], a.width
    if sign == "s" and width >= 64:
        is_minus_one = b.test("eq", -1)
        a, b = is_minus_one.select(-a, a), is_minus_one.select(b.like(1), b)
    # From 65 to 128 bits, LLVM would call a library that may not be there.
    wide = 64 if width <= 64 else max(width, 256)
    a, b = (each.resize(wide, "sext" if sign == "s" else "zext") for each in (a, b))
    quotient = a.op(f"{sign}div", b)
    rest = a - quotient * b
    is_negative = (rest ^ b).test(f"{sign}lt", 0)
    if name.startswith("ceil"):
        quotient += (rest.test("ne", 0) & ~is_negative).resize(wide)
    elif name.startswith("floor"):
        quotient -= (rest.test("ne", 0) & is_negative).resize(wide)
    return (rest if name.startswith("rem") else quotient).resize(width)


def _on_integers(name: str, a: Var, b: Var) -> list[Var] | None:
    if name in _BINARY:
        return [a.op(_BINARY[name], b)]
    if name in _EXTREMES:
        return [a.pick(_EXTREMES[name], b)]
    if name in ("ctlz", "cttz", "ctpop"):
        flags = [a.code.constant(0, "i1")] * (name != "ctpop")
        return [a.code.call(a.type, f"llvm.{name}.{a.type}", a, *flags)]
    if name in ("mulsi_extended", "mului_extended"):
        a2, b2 = (x.resize(2 * a.width, "sext" if name[3] == "s" else "zext") for x in (a, b))
        return [(product := a2 * b2).resize(a.width), product.op("lshr", a.width).resize(a.width)]
    if name == "addui_extended":
        return [total := a + b, total.test("ult", a)]
    if name == "subui_extended":
        return [a - b, a.test("ult", b)]
    return [a.pick("sgt", -a)] if name == "absi" else None


def _power(base: Var, exponent: Var) -> Var:
    code, width, size = base.code, base.width, -(-base.width // 8)
    (power := code.reserve(size)).store(base.like(1), size)
    with code.counting(code.constant(0), code.constant(width), code.constant(1)) as done:
        is_set = exponent.op("shl", done.resize(width)).test("slt", 0)
        so_far = power.load(width, size)
        power.store(so_far * so_far * is_set.select(base, 1), size)
    is_whole = exponent.test("sge", 0) | base.test("eq", 1) | base.test("eq", -1)
    return is_whole.select(power.load(width, size), 0)


def _is_unsigned(op: Operation) -> bool:
    """Allo's back end declares a value unsigned by such marks, and a bit too, and is then C."""
    function = next(each for each in ir.ancestors(op) if each.name == "func.func")
    signs = ir.string(function, "itypes")
    marked = [
        v for v, s in zip(ir.blocks(function)[0].arguments, signs or "", strict=False) if s == "u"
    ]

    def is_marked(value: Value) -> bool:
        source, kind = ir.defining_op(value), element_of(op, value.type).name
        is_stated = value in marked or (source is not None and "unsigned" in source.attributes)
        return kind != "index" and (is_stated or (kind == "i1" and signs is not None))

    return any(map(is_marked, op.operands))
