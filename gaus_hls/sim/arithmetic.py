"""What each op computes, for the sequential run. It shares nothing with the hardware's operators.

An integer is a Python int, taken as signed. A float is a NumPy scalar.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Operation

FLOATS: dict[str, Any] = {"f16": np.float16, "f32": np.float32, "f64": np.float64}

_ON_SIGNED: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "maxsi": max,
    "minsi": min,
    "divsi": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "remsi": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda a, b: -(-a // b),
    "absi": abs,
    **dict.fromkeys(("extsi", "trunci", "index_cast", "castsi"), int),
}
_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    "maxui": max,
    "minui": min,
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": lambda a, b: -(-a // b),
    "ctpop": int.bit_count,
    **dict.fromkeys(("extui", "index_castui", "castui"), int),
}
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "negf": operator.neg,
    "absf": abs,
    "remf": np.fmod,
    "powf": np.power,
    "roundeven": np.rint,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    **{name: getattr(np, name) for name in ("ceil", "copysign", "floor", "sqrt", "trunc")},
    **{name: getattr(np, name) for name in ("cos", "exp", "exp2", "log", "log2", "sin", "tanh")},
}
_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge", "lt", "le", "gt", "ge")
_FLOAT_RELATIONS = (None, "eq", "gt", "ge", "lt", "le", "ne", "any")


def wrap(number: int, width: int) -> int:
    return (number + (1 << width - 1) & (1 << width) - 1) - (1 << width - 1)


def bits_of(type_name: str, index_bits: int) -> int:
    return index_bits if type_name == "index" else int(type_name.lstrip("bfisu"))


def to_bits(value: Any, type_name: str, index_bits: int) -> int:
    if type_name in FLOATS:
        return int.from_bytes(FLOATS[type_name](value).tobytes(), "little")
    return int(value) % (1 << bits_of(type_name, index_bits))


def from_bits(bits: int, type_name: str, index_bits: int) -> Any:
    width = bits_of(type_name, index_bits)
    if type_name in FLOATS:
        return np.frombuffer(bits.to_bytes(width // 8, "little"), FLOATS[type_name])[0]
    return wrap(bits, width)


def function_of(op: Operation, index_bits: int) -> Callable[..., Any]:
    """It returns the result, or a tuple of the results."""
    dialect, _, name = op.name.partition(".")
    name += "i" * (dialect == "index")
    if name == "select":
        return lambda condition, then, otherwise: then if condition else otherwise
    types = [ir.type_text(each.type) for each in (*op.operands[:1], *op.results[:1])]
    found = None
    if dialect in ("arith", "index", "math") and len(types) == 2 and "bf16" not in types:
        choose = _on_floats if FLOATS.keys() & set(types) else _on_integers
        found = choose(op, name, types, index_bits)
    if found is None:
        raise IRError(op, f"the sequential run does not know what this '{op.name}' computes")
    return found


def _on_integers(op: Operation, name: str, types: list[str], index_bits: int) -> Any:
    size, width = (bits_of(each, index_bits) for each in types)
    mask = (1 << size) - 1
    if function := _ON_SIGNED.get(name):
        return lambda *operands: wrap(function(*operands), width)
    if function := _ON_UNSIGNED.get(name):
        return lambda *operands: wrap(function(*(each & mask for each in operands)), width)
    if name == "cmpi":
        code = _index_predicate(op) if op.name == "index.cmp" else ir.integer(op, "predicate") or 0
        holds, keep = getattr(operator, _RELATIONS[code]), mask if code > 5 else -1
        return lambda a, b: -int(holds(a & keep, b & keep))

    def halves(total: int) -> tuple[int, int]:
        return wrap(total, size), wrap(total >> size, size)

    return {
        "shli": lambda a, b: wrap(a << min(b & mask, size), width),
        "shrsi": lambda a, b: a >> min(b & mask, size),
        "shrui": lambda a, b: wrap((a & mask) >> min(b & mask, size), width),
        "ctlz": lambda a: wrap(size - (a & mask).bit_length(), width),
        "cttz": lambda a: wrap((a & -a).bit_length() - 1 if a else size, width),
        "bitcast": int,
        "addui_extended": lambda a, b: (wrap(a + b, size), -((a & mask) + (b & mask) >> size)),
        "mulsi_extended": lambda a, b: halves(a * b),
        "mului_extended": lambda a, b: halves((a & mask) * (b & mask)),
    }.get(name)


def _on_floats(op: Operation, name: str, types: list[str], index_bits: int) -> Any:
    source, result = types
    size, width = (bits_of(each, index_bits) for each in types)
    if name == "cmpf":
        code = ir.integer(op, "predicate") or 0
        relation = (
            "any" if code == 15 else None if code == 14 else _FLOAT_RELATIONS[code - 7 * (code > 7)]
        )
        holds = getattr(operator, relation or "", lambda *_: relation == "any")
        return lambda a, b: -int(code > 7 if a != a or b != b else holds(a, b))
    if name in ("maximumf", "maxnumf", "minimumf", "minnumf"):
        pick = max if name[:3] == "max" else min
        return lambda *two: pick(two, key=lambda x: _rank(x, (pick is max) == ("imum" in name)))
    return _ON_FLOATS.get(name) or {
        **dict.fromkeys(("extf", "truncf"), FLOATS.get(result)),
        **dict.fromkeys(
            ("fptosi", "fptoui"), lambda a: wrap(int(a) if np.isfinite(a) else 0, width)
        ),
        "sitofp": lambda a: np.int64(a).astype(FLOATS[result]),
        "uitofp": lambda a: np.uint64(a % (1 << size)).astype(FLOATS[result]),
        "bitcast": lambda a: from_bits(to_bits(a, source, index_bits), result, index_bits),
    }.get(name)


def _rank(number: Any, nan_is_greatest: bool) -> tuple[int, float, bool]:
    """−0 comes before +0."""
    if number != number:
        return 1 if nan_is_greatest else -1, 0.0, False
    return 0, float(number), not np.signbit(number)


def _index_predicate(op: Operation) -> int:
    names = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
    return next(
        code
        for code, name in enumerate(names)
        if str(op.attributes["pred"]).endswith((f" {name}>", f"<{name}>"))
    )
