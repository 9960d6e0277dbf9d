"""Divides and multiplies by constants with shifts, additions and at most two multiplications.

The quotients are those of Granlund and Montgomery, "Division by invariant integers using
multiplication", 1994.
"""

from dialect_adapters.software.analysis.ranges import interval
from dialect_adapters.software.ir.affine import signed_digits
from dialect_adapters.software.ir.operations import Opcode
from dialect_adapters.software.ir.program import Op, Value, blocks
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH, signed_width
from gaus_hls.transforms.editing import Builder, Draft, Environment

_MAX_ADDENDS = 3  # More shifts and additions than this cost more than a multiplier.


def reduce_strength(function: Draft, _: Environment) -> None:
    """Turns each division by a constant, and each cheap product, into shifts and additions."""
    for block in blocks(function.body):
        ops: list[Op] = []
        for op in block.ops:
            builder = Builder(op.location)
            if op.opcode and (value := _rewritten(builder, op)):
                builder.alias(op.results, [value])
                ops += builder.ops
                function.note(op, f"replaced '{op.name}' by a constant with cheaper ops")
            else:
                ops.append(op)
        block.ops = ops


def _rewritten(builder: Builder, op: Op) -> Value | None:
    is_product = op.opcode is Opcode.MULI
    if exponent := _small_exponent(op):
        return _power(builder, op.operands[0], exponent)
    is_binary = len(op.operands) == 2 and (op.operands[0].width or 0) >= 2
    if not (is_binary and (op.definition.may_trap or is_product)):
        return None
    x, other = op.operands
    if is_product:
        x, other = (x, other) if other.constant is not None else (other, x)
        is_cheap = (
            other.constant and len(signed_digits(other.constant, x.width or 0)) <= _MAX_ADDENDS
        )
        return _times(builder, x, other.constant or 0) if is_cheap else None
    if not other.constant:
        return None
    name, is_signed = str(op.opcode), not op.definition.is_unsigned
    divisor = other.constant if is_signed else other.constant % (1 << (x.width or 0))
    if x.type != INDEX or (not is_signed and divisor.bit_count() == 1):
        return _divided(builder, name, x, divisor)
    # An index has no width of its own, so it is divided in as many bits as its range needs.
    low, high = interval(x)
    width = max(signed_width(low, high) + 1, signed_width(divisor, divisor), 2)
    narrow = f"i{min(width, INDEX_WIDTH) if is_signed or low >= 0 else INDEX_WIDTH}"
    cast = Opcode.INDEX_CAST if is_signed else Opcode.INDEX_CASTUI
    return builder.cast(
        cast, _divided(builder, name, builder.cast(cast, x, narrow), divisor), INDEX
    )


def _small_exponent(op: Op) -> int | None:
    """That of a power which products can give. For floats, more than two would round too often."""
    if op.opcode not in (Opcode.FPOWI, Opcode.IPOWI, Opcode.POWF):
        return None
    number, source = op.operands[1].constant or 0, op.operands[1].producer
    if op.opcode is Opcode.POWF and source and source.name == "arith.constant":
        return 2 if str(source.required("value")).startswith("2.000000e+00 ") else None
    return number if number in (2, 3) or (op.opcode is Opcode.IPOWI and number > 0) else None


def _power(builder: Builder, x: Value, exponent: int) -> Value:
    multiply, power = Opcode.MULI if x.width else Opcode.MULF, x
    for digit in f"{exponent:b}"[1:]:
        power = builder.binary(multiply, power, power)
        power = builder.binary(multiply, power, x) if digit == "1" else power
    return power


def _divided(builder: Builder, name: str, x: Value, divisor: int) -> Value:
    binary, is_power = builder.binary, divisor > 0 and divisor.bit_count() == 1
    if name == "remui" and is_power:
        return binary(Opcode.ANDI, x, divisor - 1)
    if name == "floordivsi" and is_power:
        return binary(Opcode.SHRSI, x, divisor.bit_length() - 1)
    quotient = (_signed if name.endswith("si") else _unsigned)(builder, x, divisor)
    if name.startswith("div"):
        return quotient
    rest = binary(Opcode.SUBI, x, _times(builder, quotient, divisor))
    if name.startswith("rem"):
        return rest
    step = 1 if name.startswith("ceil") else -1
    predicate = "ne" if name == "ceildivui" else "sgt" if step * divisor > 0 else "slt"
    return builder.select(
        builder.compare(predicate, rest, 0), binary(Opcode.ADDI, quotient, step), quotient
    )


def _unsigned(builder: Builder, x: Value, divisor: int) -> Value:
    binary, width, log = builder.binary, x.width or 0, (divisor - 1).bit_length()
    if divisor.bit_count() == 1:
        return binary(Opcode.SHRUI, x, log)
    for shift in range(log):
        magic = -(-(1 << width + shift) // divisor)
        if magic * divisor - (1 << width + shift) <= 1 << shift:
            return binary(Opcode.SHRUI, _upper_half(builder, "ui", x, magic), shift)
    # The multiplier has one bit too many, which an addition makes up for.
    high = _upper_half(builder, "ui", x, (1 << width + log) // divisor + 1)
    half = binary(Opcode.SHRUI, binary(Opcode.SUBI, x, high), 1)
    return binary(Opcode.SHRUI, binary(Opcode.ADDI, half, high), log - 1)


def _signed(builder: Builder, x: Value, divisor: int) -> Value:
    binary, width, size = builder.binary, x.width or 0, abs(divisor)
    log, sign = (size - 1).bit_length(), binary(Opcode.SHRSI, x, width - 1)
    if size == 1:
        quotient = x
    elif size.bit_count() == 1:
        bias = binary(Opcode.SHRUI, sign, width - log)
        quotient = binary(Opcode.SHRSI, binary(Opcode.ADDI, x, bias), log)
    else:
        high = _upper_half(builder, "si", x, (1 << width + log - 1) // size + 1)
        floor = binary(Opcode.SHRSI, binary(Opcode.ADDI, high, x), log - 1)
        quotient = binary(Opcode.SUBI, floor, sign)
    return quotient if divisor > 0 else binary(Opcode.SUBI, builder.integer(0, x.type), quotient)


def _upper_half(builder: Builder, signedness: str, x: Value, factor: int) -> Value:
    operands = x, builder.integer(factor, x.type)
    return builder.add(f"arith.mul{signedness}_extended", operands, x.type, x.type).results[1]


def _times(builder: Builder, x: Value, factor: int) -> Value:
    digits = signed_digits(factor, x.width or 0)
    if len(digits) > _MAX_ADDENDS:
        return builder.binary(Opcode.MULI, x, factor)
    total = builder.integer(0, x.type)
    for sign, shift in sorted(digits, reverse=True):
        total = builder.binary(
            Opcode.ADDI if sign > 0 else Opcode.SUBI, total, builder.binary(Opcode.SHLI, x, shift)
        )
    return total
