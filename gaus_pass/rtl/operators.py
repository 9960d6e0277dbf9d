"""Says for each op which core computes it. Ops with one core can share it, even at other widths."""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gaus_pass.rtl import floats, integers
from gaus_pass.rtl.floats import FORMATS
from gaus_pass.rtl.netlist import ONE, Signal, any_of, concat, constant, mux, tree

Signals = Sequence[Signal]

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
#: The arith op that does the same, for the ops of `index` and `comb` whose names do not tell.
_SPELLINGS = {"casts": "index_cast", "castu": "index_castui", "icmp": "cmpi", "mux": "select"} | {
    "mods": "remsi",
    "modu": "remui",
}
_GATES = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}


class Core(NamedTuple):
    """An integer core has no `types`, and is as wide as its widest user."""

    name: str
    types: tuple[str, ...] = ()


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


def arith_name(name: str) -> str:
    """The name, without its dialect, of the arith or math op that does what `name` does."""
    dialect, _, rest = name.partition(".")
    if dialect in ("comb", "index"):
        return _SPELLINGS.get(rest, f"{rest}i")
    return rest if dialect in ("arith", "math") else ""


def gates(name: str, operands: Signals, width: int) -> Signal | None:
    """The result, `width` bits wide, of an op that needs no core."""
    first = operands[0]
    if name in _GATES:
        return tree(_GATES[name], operands)
    if name in ("bitcast", "extsi", "extui", "index_cast", "index_castui", "trunci"):
        return first.resized(width, is_signed=name in ("extsi", "index_cast"))
    if name in ("absf", "copysign", "negf"):
        sign = {"absf": constant(0, 1), "copysign": operands[-1][-1], "negf": ~first[-1]}[name]
        return concat(sign, first[:-1])
    return mux(*operands) if name == "select" else None


def request(name: str, operands: Signals, types: Sequence[str], predicate: int) -> Request | None:
    """`types` are those of the first operand and the first result. None if we have no such core."""
    if any(each in FORMATS for each in types):
        return _on_floats(name, operands, tuple(types), predicate)
    if name in ("absi", "ctlz", "ctpop", "cttz"):
        return Request(Core(name, tuple(types)), operands)
    return _on_integers(name, operands, predicate) if len(operands) == 2 else None


def _on_integers(name: str, operands: Signals, predicate: int) -> Request | None:
    width, is_signed = operands[0].width, name.endswith(("si", "si_extended"))
    if name in ("addi", "subi"):
        return Request(Core("add"), operands, [name == "subi"])
    if name == "muli":
        return Request(Core("multiply"), operands)
    if name in ("addui_extended", "mulsi_extended", "mului_extended"):
        core, flags = (Core("add"), [False]) if name[0] == "a" else (Core("multiply"), [])
        wide = [each.resized(width + (1 if flags else width), is_signed) for each in operands]
        return Request(core, wide, flags, finish=lambda out: [out[0][:width], out[0][width:]])
    if name in ("shli", "shrsi", "shrui"):
        return Request(Core("shift"), operands, [name == "shli", is_signed], is_signed)
    if name[:-2] in ("ceildiv", "div", "floordiv", "rem"):
        flags = [is_signed, name.startswith("ceil"), name.startswith("floor")]
        return Request(Core("divide"), operands, flags, is_signed, [int(name[:3] == "rem")])
    if name[:-2] in ("max", "min"):
        return Request(Core("order"), operands, [is_signed], is_signed, [2 + (name[:3] == "max")])
    if name != "cmpi" or predicate >= len(INTEGER_PREDICATES):
        return None
    test = INTEGER_PREDICATES[predicate]
    is_signed, inverts = test[0] == "s", constant(test[-2:] in ("ne", "le", "ge"), 1)
    ordered = operands[::-1] if test[1:] in ("gt", "le") else operands
    outputs = [int(test in ("eq", "ne"))]
    return Request(
        Core("order"), ordered, [is_signed], is_signed, outputs, lambda o: [o[0] ^ inverts]
    )


def _on_floats(
    name: str, operands: Signals, types: tuple[str, ...], predicate: int
) -> Request | None:
    if not all(each in FORMATS or (each[1:].isdecimal() and each[0] == "i") for each in types):
        return None
    if name == "subf":
        name, operands = "addf", [operands[0], concat(~operands[1][-1], operands[1][:-1])]
    if name in ("addf", "divf", "mulf", "sqrt"):
        return Request(Core(name, types[:1]), operands)
    if name in ("maximumf", "maxnumf", "minimumf", "minnumf"):
        return Request(Core("extreme", types[:1]), operands, [name[:3] == "max", "imum" in name])
    if name in ("sitofp", "uitofp"):
        return Request(Core("from_integer", types), operands, [name == "sitofp"])
    if name in ("convertf", "extf", "fptosi", "fptoui", "truncf"):
        return Request(Core("to_integer" if name[0] == "f" else "convert", types), operands)
    if name != "cmpf":
        return None
    test = FLOAT_PREDICATES[predicate]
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
    if name == "from_integer":
        return [floats.from_integer(FORMATS[core.types[1]], *inputs)]
    form = FORMATS[core.types[0]]
    if name == "to_integer":
        return [floats.to_integer(form, first, int(core.types[1][1:]))]
    if name == "convert":
        return [floats.convert(form, FORMATS[core.types[1]], first)]
    if name == "cmpf":
        return floats.order(form, *inputs)
    return [_ON_FLOATS[name](form, *inputs)]


_ON_FLOATS: dict[str, Callable[..., Signal]] = {
    "addf": floats.add,
    "divf": floats.divide,
    "extreme": floats.extreme,
    "mulf": floats.multiply,
    "sqrt": floats.square_root,
}
