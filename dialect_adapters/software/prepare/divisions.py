"""Divides and multiplies by constants with shifts, additions and at most two multiplications.

The quotients are those of Granlund and Montgomery, "Division by invariant integers using
multiplication", 1994.
"""

from dialect_adapters.software.prepare.building import Builder
from dialect_adapters.software.prepare.program import INDEX, Function, Kind, Op, Value, blocks
from gaus_pass.rtl.indices import signed_digits

_DIVISIONS = frozenset(
    f"arith.{name}"
    for name in ("ceildivsi", "ceildivui", "divsi", "divui", "floordivsi", "remsi", "remui")
)
_MAX_ADDENDS = 3  # More shifts and additions than this cost more than a multiplier.


def reduce_strength(function: Function) -> None:
    for block in blocks(function.body):
        ops: list[Op] = []
        for op in block.ops:
            builder = Builder(op.location)
            if op.kind is Kind.PURE and (value := _rewritten(builder, op)):
                builder.copy(op.results, [value])
                ops += builder.ops
                function.note(op, f"replaced '{op.name}' by a constant with cheaper ops")
            else:
                ops.append(op)
        block.ops = ops


def _rewritten(builder: Builder, op: Op) -> Value | None:
    if (op.name not in _DIVISIONS and op.name != "arith.muli") or (op.result.width or 0) < 2:
        return None
    x, other = op.operands
    if op.name == "arith.muli":
        x, other = (x, other) if other.constant is not None else (other, x)
        is_cheap = (
            other.constant and len(signed_digits(other.constant, x.width or 0)) <= _MAX_ADDENDS
        )
        return _times(builder, x, other.constant or 0) if is_cheap else None
    if not other.constant:
        return None
    name, is_signed = op.name.removeprefix("arith."), op.name.endswith("si")
    divisor = other.constant if is_signed else other.constant % (1 << (x.width or 0))
    if x.type != INDEX or (not is_signed and divisor.bit_count() == 1):
        return _divided(builder, name, x, divisor)
    cast = "index_cast" if is_signed else "index_castui"  # An index has no width of its own.
    return builder.cast(cast, _divided(builder, name, builder.cast(cast, x, "i64"), divisor), INDEX)


def _divided(builder: Builder, name: str, x: Value, divisor: int) -> Value:
    binary, is_power = builder.binary, divisor > 0 and divisor.bit_count() == 1
    if name == "remui" and is_power:
        return binary("andi", x, divisor - 1)
    if name == "floordivsi" and is_power:
        return binary("shrsi", x, divisor.bit_length() - 1)
    quotient = (_signed if name.endswith("si") else _unsigned)(builder, x, divisor)
    if name.startswith("div"):
        return quotient
    rest = binary("subi", x, _times(builder, quotient, divisor))
    if name.startswith("rem"):
        return rest
    step = 1 if name.startswith("ceil") else -1
    predicate = "ne" if name == "ceildivui" else "sgt" if step * divisor > 0 else "slt"
    return builder.select(
        builder.compare(predicate, rest, 0), binary("addi", quotient, step), quotient
    )


def _unsigned(builder: Builder, x: Value, divisor: int) -> Value:
    binary, width, log = builder.binary, x.width or 0, (divisor - 1).bit_length()
    if divisor.bit_count() == 1:
        return binary("shrui", x, log)
    for shift in range(log):
        magic = -(-(1 << width + shift) // divisor)
        if magic * divisor - (1 << width + shift) <= 1 << shift:
            return binary("shrui", _upper_half(builder, "ui", x, magic), shift)
    # The multiplier has one bit too many, which an addition makes up for.
    high = _upper_half(builder, "ui", x, (1 << width + log) // divisor + 1)
    return binary(
        "shrui", binary("addi", binary("shrui", binary("subi", x, high), 1), high), log - 1
    )


def _signed(builder: Builder, x: Value, divisor: int) -> Value:
    binary, width, size = builder.binary, x.width or 0, abs(divisor)
    log, sign = (size - 1).bit_length(), binary("shrsi", x, width - 1)
    if size == 1:
        quotient = x
    elif size.bit_count() == 1:
        quotient = binary("shrsi", binary("addi", x, binary("shrui", sign, width - log)), log)
    else:
        high = _upper_half(builder, "si", x, (1 << width + log - 1) // size + 1)
        quotient = binary("subi", binary("shrsi", binary("addi", high, x), log - 1), sign)
    return quotient if divisor > 0 else binary("subi", builder.integer(0, x.type), quotient)


def _upper_half(builder: Builder, signedness: str, x: Value, factor: int) -> Value:
    operands = x, builder.integer(factor, x.type)
    return builder.pure(f"arith.mul{signedness}_extended", operands, x.type, x.type)[1]


def _times(builder: Builder, x: Value, factor: int) -> Value:
    digits = signed_digits(factor, x.width or 0)
    if len(digits) > _MAX_ADDENDS:
        return builder.binary("muli", x, factor)
    total = builder.integer(0, x.type)
    for sign, shift in sorted(digits, reverse=True):
        total = builder.binary(
            "addi" if sign > 0 else "subi", total, builder.binary("shli", x, shift)
        )
    return total
