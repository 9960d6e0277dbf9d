"""C's conversions and operators on numbers."""

from gaus_hls.frontends.c.objects import type_name
from gaus_hls.frontends.c.ssa import SsaBuilder, SsaValue
from gaus_hls.frontends.c.syntax import CType, FloatType, IntType

RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_NAMES = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "%": "rem",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "shl",
    ">>": "shr",
}


def is_signed(type_: CType) -> bool:
    return isinstance(type_, IntType) and type_.is_signed


def converted(builder: SsaBuilder, value: SsaValue, source: CType, target: CType) -> SsaValue:
    name = type_name(target)
    if isinstance(target, IntType) and target.is_bool:
        return compared(builder, "!=", value, builder.constant(0, value.type), source)
    if value.type[0] == name[0] == "i":
        return builder.resize(value, name, is_signed(source))
    if value.type == name:
        return value
    if value.type[0] == name[0]:
        return builder.on_floats("extf" if name == "f64" else "truncf", name, value)
    if isinstance(target, FloatType):
        return builder.on_floats("sitofp" if is_signed(source) else "uitofp", name, value)
    # Processors go through a wider signed integer, and programs rely on how that wraps around.
    if (bits := int(name[1:])) < 64:
        wide = "i64" if bits > 32 or (bits == 32 and not is_signed(target)) else "i32"
        return builder.resize(builder.on_floats("fptosi", wide, value), name)
    return builder.on_floats("fptosi" if is_signed(target) else "fptoui", name, value)


def compared(
    builder: SsaBuilder, operator: str, left: SsaValue, right: SsaValue, type_: CType
) -> SsaValue:
    relation = RELATIONS[operator]
    if isinstance(type_, FloatType):
        left, right = _narrower(builder, left, right)
        return builder.on_floats(
            "cmpf", "i1", left, right, detail="une" if relation == "ne" else f"o{relation}"
        )
    sign = "" if relation in ("eq", "ne") else "s" if is_signed(type_) else "u"
    return builder.compare(sign + relation, left, right)


def _narrower(builder: SsaBuilder, *values: SsaValue) -> list[SsaValue]:
    """`x < 0.5` needs no doubles."""
    found = [
        e.operands[0]
        if e.name == "extf"
        else e
        if e.number is None
        else builder.constant(e.number, "f32")
        for e in values
    ]
    pairs = zip(found, values, strict=True)
    is_exact = all(
        e.type == "f32" and (e.number is None or float(e.number) == float(v.number))
        for e, v in pairs
    )
    return found if is_exact else list(values)


def computed(
    builder: SsaBuilder, operator: str, left: SsaValue, right: SsaValue, type_: CType
) -> SsaValue:
    name = _NAMES[operator]
    if isinstance(type_, FloatType):
        return builder.on_floats(f"{name}f", left.type, left, right)
    if name in ("shl", "shr"):
        # A count beyond the width has no meaning. It wraps as on x86, which needs no logic.
        right = builder.resize(right, left.type, False)
        right = builder.binary("andi", right, (1 << (left.bits - 1).bit_length()) - 1)
    sign = ("s" if is_signed(type_) else "u") * (name in ("div", "rem", "shr"))
    is_exact = is_signed(type_) and name in ("add", "sub", "mul", "shl")
    return builder.binary(f"{name}{sign}i", left, right, is_exact)
