"""Small changes to text, and to IR. Those to IR tend to leave it valid, and so reach further."""

import re

from gaus_pass.mlir import bindings, ir

NUMBERS = [0, 1, 2, 3, 7, 64, 4097, -1, 10**6, 2**20 + 1, 2**31, 2**32, 2**40, 2**63 - 1, 2**64]
ODD_VALUES = ['"text"', "1.5", "true", "unit", "[]", "@absent", "-1 : i1", "1 : i128", "0 : i0"]
ODD_VALUES += [
    "18446744073709551615 : ui64",
    "3 : index",
    "0x7FC00000 : f32",
    "dense<1> : vector<2xi8>",
]
NAMES = ["a\\22b\\5C", "<b>&amp;</b>", "größe_数", "\\FF\\00", "two\\0Alines", "", "a]>,::@b"]
SCRAPS = [
    *(bytes([byte]) for byte in b"\"'{}()[]<>,=:@%#-. \n\0\xff"),
    b"nan",
    b"1e999",
    b"\xc3\xa9",
]
STEERING = ["latency", "bits", "release", "deadline", "occupancy", "cost", "target_ii", "pipeline"]
STEERING += ["ports", "pure", "may_alias", "start", "start_in_cycle", "length", "ii", "cycles"]
STEERING += ["options", "name", "after", "units"]
FOREIGN = ["pipeline_ii", "static", "operator_lib", "ssp.operator_type", "sspProperties"]
PROPERTIES = ["latency<{}>", "limit<{}>", "t<{}>", "II<{}>", "dist<{}>", "z<{}.5 : f32>"]
PROPERTIES += ["incDelay<{}.0 : f32>", "outDelay<{}.0 : f64>", "opr<@a{}>", "rsrcs<[@a::@b{}]>"]

_TOKENS = [
    rb"(?<![\w%#.])\d+(?![\w.])",
    rb"\d+\.\d+",
    rb"%[\w.]+",
    rb"@\w+",
    rb'"[^"\n]*"',
    rb"\b[a-z]+\.[a-z_.]+\b",
    rb"\b(?:[if]\d+|index)\b",
    rb"\b[a-zA-Z][\w-]+\b",
]


def mutate_text(rng, data):
    """Works on IR, TOML, options and pipelines alike."""
    mutation = rng.choice([_renumber] * 4 + [_swap_token] * 4 + [_move_line] * 2 + [_damage])
    return mutation(rng, data)


def rename(rng, data):
    """Gives one symbol an awkward name, or one type another width, wherever it occurs."""
    old = rng.choice(re.findall(rb"@\w+\b(?!\.)|\bi\d+\b", data) or [b"@absent"])
    if old.startswith(b"@"):
        new = f'@"{rng.choice(NAMES)}"'
    else:
        new = f"i{rng.choice([0, 1, 7, 64, 65, 1024, 2**24 - 1])}"
    return re.sub(old + rb"\b", lambda _: new.encode(), data)


def mutate_module(rng, module):
    """Changes one op in place."""
    ops = ir.walk(module.operation)
    mutation = rng.choice([_steer] * 4 + [_rewire] * 3 + [_drop_attribute, _reorder, _erase, _copy])
    if len(ops) > 1:
        mutation(rng, rng.choice(ops[:-1]), ops)


def _replace_one(rng, data, pattern, make):
    matches = list(re.finditer(pattern, data))
    if not matches:
        return data
    chosen = rng.choice(matches)
    return data[: chosen.start()] + make(matches) + data[chosen.end() :]


def _renumber(rng, data):
    return _replace_one(rng, data, _TOKENS[0], lambda _: b"%d" % rng.choice(NUMBERS))


def _swap_token(rng, data):
    return _replace_one(rng, data, rng.choice(_TOKENS), lambda matches: rng.choice(matches)[0])


def _move_line(rng, data):
    lines = data.split(b"\n")
    index = rng.randrange(len(lines))
    line = lines[index] if rng.random() < 0.3 else lines.pop(index)
    if rng.random() < 0.6:
        lines.insert(max(0, index + rng.randint(-3, 3)), line)
    return b"\n".join(lines)


def _damage(rng, data):
    cut = rng.randint(0, len(data))
    return data[:cut] + rng.choice([b"", *SCRAPS]) + data[cut + rng.choice([0, 1, 5, len(data)]) :]


def _steer(rng, op, _):
    number = rng.choice(NUMBERS[:-1] + NUMBERS[:5] * 3)
    name = rng.choice(FOREIGN) if rng.random() < 0.1 else f"gaus.{rng.choice(STEERING)}"
    value = rng.choice(ODD_VALUES) if rng.random() < 0.2 else str(number)
    if op.name.startswith("ssp.") and rng.random() < 0.5:
        name, old = "sspProperties", str(ir.attribute(op, "sspProperties") or "[]")[1:-1]
        new = f"#ssp.{rng.choice(PROPERTIES).format(abs(number) % 2**32)}"
        value = f"[{', '.join(filter(None, [old, rng.choice([new] * 4 + ODD_VALUES)]))}]"
    op.attributes[name] = bindings.ir_of(op).Attribute.parse(value)


def _drop_attribute(rng, op, _):
    names = [op.attributes[index].name for index in range(len(op.attributes))]
    ir.remove(op, rng.choice(names or ["absent"]))


def _rewire(rng, op, ops):
    if len(op.operands):
        index = rng.randrange(len(op.operands))
        values = [value for other in ops for value in (*other.operands, *other.results)]
        alike = [value for value in values if value.type == op.operands[index].type]
        op.operands[index] = rng.choice(alike)


def _reorder(rng, op, _):
    if siblings := [other for other in ir.operations(op.block) if other != op]:
        op.move_before(rng.choice(siblings))


def _erase(_, op, __):
    if not any(list(result.uses) for result in op.results) and not len(op.regions):
        op.erase()


def _copy(_, op, __):
    op.clone(bindings.ir_of(op).InsertionPoint(op))
