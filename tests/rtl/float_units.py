"""Runs the Verilog of the float units beside SoftFloat.

python -m tests.rtl.float_units PAIRS [icarus|verilator]
"""

import itertools
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import softfloatpy

from tests.codegen.simulating import simulated

FORMATS = {"f16": (5, 10), "f32": (8, 23), "f64": (11, 52)}
_BINARY = {"addf": "add", "subf": "sub", "mulf": "mul", "divf": "div"}
_COMPARISONS = {"oeq": "eq", "olt": "lt", "ole": "le"}


def edge_values(kind):
    e, m = FORMATS[kind]
    bias, ones = 2 ** (e - 1) - 1, 2**m - 1
    fields = (
        0,
        1,
        2,
        m + 1,
        bias - m - 2,
        bias - 1,
        bias,
        bias + 1,
        bias + m + 1,
        2 * bias,
        2 * bias + 1,
    )
    fractions = (0, 1, 2 ** (m - 1), ones)
    return [s << e + m | f << m | x for s in (0, 1) for f in fields for x in fractions]


def random_pair(kind, rng):
    """Exponents are often close, or such that a result is subnormal, and fractions often sparse."""
    e, m = FORMATS[kind]
    first, bias = (
        rng.choice([rng.getrandbits(e), rng.getrandbits(e), rng.randrange(3)]),
        2 ** (e - 1) - 1,
    )
    near = rng.randint(-m - 3, m + 3)
    second = rng.choice(
        [
            rng.getrandbits(e),
            first + near,
            first + near % 2,
            bias - first + near,
            bias + first + near,
        ]
    )

    def number(field):
        fraction = rng.getrandbits(m)
        fraction = rng.choice(
            [
                fraction,
                fraction,
                fraction >> rng.randrange(m),
                fraction << rng.randrange(m),
                ~(1 << rng.randrange(m)),
            ]
        )
        return rng.getrandbits(1) << e + m | field % 2**e << m | fraction % 2**m

    return number(first), number(second)


def _cases(kind):
    """For each op: its text, the type of its result, and SoftFloat's answer."""
    bits, soft = f"i{kind[1:]}", softfloatpy
    cases = [
        (f"arith.{op} %x, %y : {kind}", kind, getattr(soft, f"{kind}_{name}"))
        for op, name in _BINARY.items()
    ]
    cases.append((f"math.sqrt %x : {kind}", kind, lambda x, _: getattr(soft, f"{kind}_sqrt")(x)))
    for predicate, name in _COMPARISONS.items():
        cases.append(
            (f"arith.cmpf {predicate}, %x, %y : {kind}", "i1", getattr(soft, f"{kind}_{name}"))
        )
    for other in FORMATS.keys() - {kind}:
        convert, op = getattr(soft, f"{kind}_to_{other}"), "extf" if other > kind else "truncf"
        cases.append((f"arith.{op} %x : {kind} to {other}", other, lambda x, _, f=convert: f(x)))
    for sign, other in itertools.product("su" if kind != "f16" else "", FORMATS):
        whole = getattr(soft, f"{'U' * (sign == 'u')}Int{kind[1:]}")
        convert = getattr(soft, f"{'u' * (sign == 'u')}{bits}_to_{other}")
        text = f"arith.{sign}itofp %i : {bits} to {other}"
        cases.append((text, other, lambda x, _, f=convert, w=whole: f(w.from_bytes(x.to_bytes()))))
    return sorted(cases, key=lambda case: case[0])


def mismatches(kind, pairs, simulator):
    cases, count, bits = _cases(kind), len(pairs), f"i{kind[1:]}"
    memref = f"memref<{count}x{{}}>".format
    body = "".join(
        f"%r{n} = {text}\naffine.store %r{n}, %out{n}[%k] : {memref(result)}\n"
        for n, (text, result, _) in enumerate(cases)
    )
    outputs = ", ".join(f"%out{n}: {memref(result)}" for n, (_, result, _) in enumerate(cases))
    text = f"""func.func @units(%a: {memref(bits)}, %b: {memref(bits)}, {outputs}) {{
      affine.for %k = 0 to {count} {{
        %i = affine.load %a[%k] : {memref(bits)}
        %j = affine.load %b[%k] : {memref(bits)}
        %x = arith.bitcast %i : {bits} to {kind}
        %y = arith.bitcast %j : {bits} to {kind}
        {body}
      }}
      return
    }}"""
    data = dict(enumerate(np.array(pairs, np.uint64).T))
    number, size = getattr(softfloatpy, f"Float{kind[1:]}"), int(kind[1:]) // 8
    operands = [[number.from_bytes(each.to_bytes(size)) for each in pair] for pair in pairs]
    with TemporaryDirectory() as folder:
        verdict, _ = simulated(text, folder=Path(folder), data=data, runs=1, simulator=simulator)
        yield from [verdict.fault] if verdict.fault else ()
        for n, (op, result, answer) in enumerate(cases):
            words = verdict.outputs[0][f"arg{n + 2}"].data
            words = words.view(f"u{words.itemsize}").tolist()
            for pair, two, got in zip(pairs, operands, words, strict=True):
                wanted = answer(*two)
                wanted = int(wanted) if result == "i1" else int.from_bytes(wanted.to_bytes())
                if got != wanted and not (_is_nan(got, result) and _is_nan(wanted, result)):
                    yield f"{op} of {pair[0]:x} and {pair[1]:x} gives {got:x}, not {wanted:x}"


def _is_nan(bits, kind):
    e, m = FORMATS.get(kind, (1, 1))
    return bits % 2 ** (e + m) > (2**e - 1) << m


def edge_pairs(kind):
    return list(itertools.product(edge_values(kind), repeat=2))


def random_pairs(kind, count, seed):
    rng = random.Random(seed)
    return [random_pair(kind, rng) for _ in range(count)]


if __name__ == "__main__":
    total, chosen, batch = int(sys.argv[1]), [*sys.argv, "verilator"][2], 250_000
    for name in FORMATS:
        for start in range(0, total, batch):
            some = random_pairs(name, min(batch, total - start), start) + edge_pairs(name) * (
                not start
            )
            if wrong := list(itertools.islice(mismatches(name, some, chosen), 10)):
                sys.exit("\n".join(wrong))
        print(
            f"{name}: {len(edge_pairs(name)):,} edge pairs and {total:,} random pairs agree",
            flush=True,
        )
