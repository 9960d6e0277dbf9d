"""Says for each op which core computes it. Ops with one core can share it, even at other widths."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from dialect_adapters.software.ir.operations import APPROXIMATE, Opcode
from gaus_hls.rtl import floats, integers
from gaus_hls.rtl.floats import FORMATS, Rounding
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, any_of, concat, mux, tree

Signals = Sequence[Signal]

_GATES = {Opcode.ANDI: operator.and_, Opcode.ORI: operator.or_, Opcode.XORI: operator.xor}
_CLASSES: dict[str, Callable[[floats.Parts], Signal]] = {
    Opcode.ISFINITE: lambda x: ~x.is_special,
    Opcode.ISINF: lambda x: x.is_special & ~x.is_nan,
    Opcode.ISNAN: lambda x: x.is_nan,
    Opcode.ISNORMAL: lambda x: x.is_normal & ~x.is_special,
}
MAX_POWER_WIDTH = 64  # `ipowi` takes a multiplier for each bit.


class Core(NamedTuple):
    """An integer core has no `types`, and is as wide as its widest user."""

    name: str
    types: tuple[str, ...] = ()
    rounding: Rounding = Rounding.NEAREST_EVEN


class Request(NamedTuple):
    core: Core
    operands: Signals
    #: Bits that choose what the core does.
    flags: Sequence[bool] = ()
    #: Whether the operands are sign-extended for a wider core.
    is_signed: bool = False
    #: The outputs of the core that it needs, and how they become its results.
    outputs: Sequence[int] = (0,)
    finish: Callable[[Signals], Signals] = list


def gates(opcode: Opcode | None, operands: Signals, width: int) -> Signal | None:
    """The result, `width` bits wide, of an op that needs no core."""
    first = operands[0]
    match opcode:
        case Opcode.ANDI | Opcode.ORI | Opcode.XORI:
            return tree(_GATES[opcode], operands)
        case Opcode.EXTSI | Opcode.INDEX_CAST:
            return first.resized(width, is_signed=True)
        case Opcode.BITCAST | Opcode.EXTUI | Opcode.INDEX_CASTUI | Opcode.TRUNCI:
            return first.resized(width)
        case Opcode.ABSF | Opcode.COPYSIGN | Opcode.NEGF:
            signs = {Opcode.COPYSIGN: operands[-1][-1], Opcode.NEGF: ~first[-1]}
            return concat(signs.get(opcode, ZERO), first[:-1])
    return mux(*operands) if opcode is Opcode.SELECT else None


def request(
    opcode: Opcode | None,
    operands: Signals,
    types: Sequence[str],
    predicate: str = "",
    rounding: Rounding = Rounding.NEAREST_EVEN,
) -> Request | None:
    """`types` are those of the first operand and the first result. None if we have no such core."""
    if any(each in FORMATS for each in types):
        found = _on_floats(opcode, operands, tuple(types), predicate)
        return found and found._replace(core=found.core._replace(rounding=rounding))
    if opcode in (Opcode.ABSI, Opcode.CTLZ, Opcode.CTPOP, Opcode.CTTZ):
        return Request(Core(opcode, tuple(types)), operands)
    if opcode is Opcode.IPOWI and operands[0].width <= MAX_POWER_WIDTH:
        return Request(Core(opcode, (types[0],)), operands)
    return _on_integers(opcode, operands, predicate) if opcode and len(operands) == 2 else None


def _on_integers(opcode: Opcode, operands: Signals, test: str) -> Request | None:
    width, is_signed = operands[0].width, "si" in opcode or test.startswith("s")

    def halves(outputs: Signals) -> Signals:
        return [outputs[0][:width], outputs[0][width:]]

    match opcode:
        case Opcode.ADDI | Opcode.SUBI:
            return Request(Core("add"), operands, [opcode is Opcode.SUBI])
        case Opcode.MULI:
            return Request(Core("multiply"), operands)
        case Opcode.ADDUI_EXTENDED | Opcode.SUBUI_EXTENDED:
            wide = [each.resized(width + 1) for each in operands]
            return Request(Core("add"), wide, [opcode is Opcode.SUBUI_EXTENDED], finish=halves)
        case Opcode.MULSI_EXTENDED | Opcode.MULUI_EXTENDED:
            wide = [each.resized(2 * width, is_signed) for each in operands]
            return Request(Core("multiply"), wide, finish=halves)
        case Opcode.SHLI | Opcode.SHRSI | Opcode.SHRUI:
            return Request(Core("shift"), operands, [opcode is Opcode.SHLI, is_signed], is_signed)
        case Opcode.DIVSI | Opcode.DIVUI | Opcode.FLOORDIVSI | Opcode.CEILDIVSI | Opcode.CEILDIVUI:
            flags = [is_signed, opcode.startswith("ceil"), opcode is Opcode.FLOORDIVSI]
            return Request(Core("divide"), operands, flags, is_signed)
        case Opcode.REMSI | Opcode.REMUI:
            return Request(Core("divide"), operands, [is_signed, False, False], is_signed, [1])
        case Opcode.MAXSI | Opcode.MAXUI | Opcode.MINSI | Opcode.MINUI:
            output = 3 if opcode.startswith("max") else 2
            return Request(Core("order"), operands, [is_signed], is_signed, [output])
        case Opcode.CMPI:
            ordered = operands[::-1] if test[1:] in ("gt", "le") else operands
            inverts, outputs = int(test[-2:] in ("ne", "le", "ge")), [int(test in ("eq", "ne"))]
            return Request(
                Core("order"), ordered, [is_signed], is_signed, outputs, lambda o: [o[0] ^ inverts]
            )
    return None


def _on_floats(
    opcode: Opcode | None, operands: Signals, types: tuple[str, ...], test: str
) -> Request | None:
    if not all(each in FORMATS or (each[1:].isdecimal() and each[0] == "i") for each in types):
        return None
    match opcode:
        case Opcode.SUBF:
            negated = concat(~operands[1][-1], operands[1][:-1])
            return Request(Core(Opcode.ADDF, types[:1]), [operands[0], negated])
        case Opcode.FPOWI:
            return Request(Core(opcode, (types[0], f"i{operands[1].width}")), operands)
        case Opcode.SINCOS:
            return Request(Core(opcode, types[:1]), operands, outputs=(0, 1))
        case Opcode() if opcode in APPROXIMATE or opcode in _ON_FLOATS or opcode in _CLASSES:
            return Request(Core(opcode, types[:1]), operands)
        case Opcode.MAXIMUMF | Opcode.MAXNUMF | Opcode.MINIMUMF | Opcode.MINNUMF:
            flags = [opcode.startswith("max"), opcode in (Opcode.MAXIMUMF, Opcode.MINIMUMF)]
            return Request(Core("extreme", types[:1]), operands, flags)
        case Opcode.SITOFP | Opcode.UITOFP:
            return Request(Core("from_integer", types), operands, [opcode is Opcode.SITOFP])
        case Opcode.FPTOSI | Opcode.FPTOUI:
            return Request(Core("to_integer", types), operands)
        case Opcode.CONVERTF | Opcode.EXTF | Opcode.TRUNCF:
            return Request(Core("convert", types), operands)
    if opcode is not Opcode.CMPF:
        return None
    relation = {"ord": "<=>", "true": "<=>", "false": "", "uno": ""}.get(test)
    if relation is None:
        relation = {"eq": "=", "gt": ">", "ge": ">=", "lt": "<", "le": "<=", "ne": "<>"}[test[1:]]

    def finish(outputs: Signals) -> Signals:
        less, equal, unordered = outputs
        cases = {"<": less, "=": equal, ">": ~any_of(outputs)}
        return [any_of([*map(cases.__getitem__, relation), *[unordered] * (test[0] in "tu")])]

    return Request(Core("cmpf", types[:1]), operands, outputs=(0, 1, 2), finish=finish)


def build(core: Core, inputs: Signals) -> Signals:
    """The outputs of a core, from its operands and then its flags."""
    name, first = core.name, inputs[0]
    if not core.types:
        outputs: Signals = getattr(integers, name)(*inputs)
        return outputs
    if name == "absi":
        return [integers.negated_if(first[-1], first)]
    if name == "ctpop":
        bits = (first[bit].resized(first.width.bit_length()) for bit in range(first.width))
        return [tree(operator.add, list(bits)).resized(first.width)]
    if name in ("ctlz", "cttz"):
        ended = concat(first if name == "ctlz" else first.reversed(), ONE)
        return [integers.leading_zeros(ended).resized(first.width)]
    if name == "ipowi":
        return [integers.power(*inputs)]
    if name in APPROXIMATE:
        from gaus_hls.rtl import elementary  # It loads mpmath.

        return elementary.build(name, FORMATS[core.types[0]], inputs)
    if name == "to_integer":
        return [floats.to_integer(FORMATS[core.types[0]], first, int(core.types[1][1:]))]
    form = FORMATS[core.types[-1]]._replace(rounding=core.rounding)
    if name == "convert":
        return [floats.convert(FORMATS[core.types[0]], form, first)]
    if name == "cmpf":
        return floats.order(form, *inputs)
    if name in _CLASSES:
        return [_CLASSES[name](floats.Parts(form, first))]
    return [_ON_FLOATS[name](form, *inputs)]


_ON_FLOATS: dict[str, Callable[..., Signal]] = {
    "addf": floats.add,
    "ceil": partial(floats.to_integral, Rounding.UPWARD),
    "clampf": floats.clamp,
    "divf": floats.divide,
    "extreme": floats.extreme,
    "floor": partial(floats.to_integral, Rounding.DOWNWARD),
    "fma": floats.fused_multiply_add,
    "from_integer": floats.from_integer,
    "mulf": floats.multiply,
    "remf": floats.remainder,
    "round": partial(floats.to_integral, Rounding.NEAREST_AWAY),
    "roundeven": partial(floats.to_integral, Rounding.NEAREST_EVEN),
    "sqrt": floats.square_root,
    "trunc": partial(floats.to_integral, Rounding.TOWARD_ZERO),
}
