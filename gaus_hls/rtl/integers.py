"""Integer operators as combinational logic."""

import itertools

from gaus_hls.rtl.netlist import (
    ONE,
    ZERO,
    Signal,
    binary,
    compare,
    concat,
    constant,
    mux,
    signed_product,
)

MULTIPLIER_BITS = 18  # of the factors of a hard multiplier

_LONGEST_CHAIN = 128  # A longer carry chain is cut, so that stages can part it.


def add(a: Signal, b: Signal, subtracts: Signal) -> list[Signal]:
    if subtracts.number is not None:
        return [a - b if subtracts.number else a + b]
    return [_carried(a, b ^ subtracts.repeated(b.width), subtracts)]


def _carried(a: Signal, b: Signal, carry: Signal) -> Signal:
    if a.width <= _LONGEST_CHAIN:
        return (concat(a, ONE) + concat(b, carry))[1:]
    half = a.width // 2
    low = _carried(concat(ZERO, a[:half]), concat(ZERO, b[:half]), carry)
    return concat(_carried(a[half:], b[half:], low[-1]), low[:half])


def multiply(a: Signal, b: Signal) -> list[Signal]:
    (a_bits, a_is_signed), (b_bits, b_is_signed), width = significant(a), significant(b), a.width
    if a_is_signed or b_is_signed:
        if max(a.signed_width, b.signed_width) <= min(MULTIPLIER_BITS, width - 1):
            return [signed_product(a[: a.signed_width], b[: b.signed_width], width)]
        if _parts(a_bits, b_bits, width) < _parts(a.mask.bit_length(), b.mask.bit_length(), width):
            # With a = u − s·2^m and b = v − t·2^n, a·b is u·v − (s·b·2^m + t·u·2^n).
            u, v = a[:a_bits].resized(width), b[:b_bits].resized(width)
            s, t = (a[-1] if a_is_signed else ZERO), (b[-1] if b_is_signed else ZERO)
            return [binary("mul", u, v) - ((mux(s, b, 0) << a_bits) + (mux(t, u, 0) << b_bits))]
    return [binary("mul", a, b)]


def _parts(left: int, right: int, width: int) -> int:
    """The hard multipliers for the low bits of a product of factors of these widths."""
    lows = (range(0, each, MULTIPLIER_BITS) for each in (left, right))
    return sum(i + j < width for i, j in itertools.product(*lows))


def significant(factor: Signal) -> tuple[int, bool]:
    """How many bits tell all, and whether the others repeat their sign."""
    return min((factor.mask.bit_length(), False), (factor.signed_width, True))


def order(a: Signal, b: Signal, is_signed: Signal) -> list[Signal]:
    """Whether a < b, whether a = b, the lesser, and the greater."""
    less = compare("ult", *(concat(each[-1] ^ is_signed, each[:-1]) for each in (a, b)))
    return [less, compare("eq", a, b), mux(less, a, b), mux(less, b, a)]


def shift(a: Signal, amount: Signal, is_left: Signal, is_signed: Signal) -> list[Signal]:
    if is_left.number is not None and is_signed.number is not None:
        if (count := amount.number) is not None and not is_left.number:
            kept = a[min(count, a.width - is_signed.number) :]
            return [kept.resized(a.width, bool(is_signed.number))]
        if count is not None:
            return [a << min(count, a.width)]
        return [
            binary("shl" if is_left.number else "shrs" if is_signed.number else "shru", a, amount)
        ]
    filled = concat(is_signed & a[-1], mux(is_left, a.reversed(), a))
    shifted = binary("shrs", filled, amount.resized(filled.width))[:-1]
    return [mux(is_left, shifted.reversed(), shifted)]


def divide(a: Signal, b: Signal, is_signed: Signal, up: Signal, down: Signal) -> list[Signal]:
    """The quotient, rounded towards zero unless `up` or `down`, and the remainder."""
    signs = [is_signed & each[-1] for each in (a, b)]
    dividend, divisor = negated_if(signs[0], a), negated_if(signs[1], b)
    rest, bits = constant(0, 0), list[Signal]()
    for position in reversed(range(a.width)):
        rest = concat(rest, dividend[position])
        fits, rest = subtract_if_it_fits(rest, divisor[: rest.width], ~divisor[rest.width :].any())
        bits.append(fits)
    is_negative = signs[0] ^ signs[1]
    is_raised = mux(is_negative, down, up) & rest.any()
    # -(q + 1) is ~q, so one addition both rounds and negates.
    quotient = (concat(*bits) ^ is_negative.repeated(a.width)) + (is_raised ^ is_negative).resized(
        a.width
    )
    return [quotient, negated_if(signs[0], rest)]


def power(base: Signal, exponent: Signal) -> Signal:
    """With a negative exponent it is 0, unless the base is 1 or −1."""
    half, product, square = (base.width + 1) // 2, constant(1, base.width), base
    for bit in range(half):
        product = binary("mul", product, mux(exponent[bit], square, 1))
        square = binary("mul", square, square)
    # Of an odd base, the square is now 1 + d with d² = 0, so its n-th power is 1 + n · d.
    rest, d = exponent[half:], square[half:]
    product += concat(binary("mul", product[: d.width], binary("mul", rest, d)), constant(0, half))
    is_unit = compare("eq", base, 1) | base.all()
    return mux((~base[0] & rest.any()) | (exponent[-1] & ~is_unit), 0, product)


def subtract_if_it_fits(
    rest: Signal, divisor: Signal, may_fit: Signal = ONE
) -> tuple[Signal, Signal]:
    """One step of a restoring division."""
    difference = concat(ZERO, rest) - divisor.resized(rest.width + 1)
    fits = ~difference[-1] & may_fit
    return fits, mux(fits, difference[:-1], rest)


def negated_if(condition: Signal, value: Signal) -> Signal:
    flipped = value ^ condition.repeated(value.width)
    if value.width > _LONGEST_CHAIN:
        return _carried(flipped, constant(0, value.width), condition)
    return flipped + condition.resized(value.width)


def leading_zeros(value: Signal) -> Signal:
    """Of a value that is not zero. Any other gives an unspecified count."""
    levels = max((value.width - 1).bit_length(), 1)
    padded = concat(value, constant(-1, (1 << levels) - value.width))
    parts = [(padded[bit], constant(0, 0)) for bit in range(padded.width)]
    for _ in range(levels):
        pairs = zip(parts[1::2], parts[::2], strict=True)
        parts = [(high | low, concat(~high, mux(high, h, w))) for (high, h), (low, w) in pairs]
    return parts[0][1]


def shifted_left(value: Signal, amount: Signal, kept: int | None = None) -> Signal:
    """With `kept`, only so many of the top bits."""
    for bit in reversed(range(amount.width)):
        needed = slice(-(kept or value.width) - (1 << bit) + 1, None)
        value = mux(amount[bit], (value << min(1 << bit, value.width))[needed], value[needed])
    return value


def shifted_right(value: Signal, amount: Signal) -> tuple[Signal, Signal]:
    """The result, and whether a bit that is set was shifted out."""
    levels, sticky = min(value.width.bit_length(), amount.width), ZERO
    beyond = amount[levels:].any()
    for bit in reversed(range(levels)):
        moves = amount[bit] | beyond
        sticky |= moves & value[: 1 << bit].any()
        value = mux(moves, value >> (1 << bit), value)
    return value, sticky
