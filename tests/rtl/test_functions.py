import shutil

import numpy as np
import pytest

from tests.codegen.simulating import simulated
from tests.differential.words import width_of
from tests.rtl import functions

pytestmark = pytest.mark.skipif(not functions.HAS_LONG_DOUBLE, reason="needs an x86's long double")
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


def in_verilog(op, kinds, result, operands, options=""):
    """The words that a loop of `op` leaves, and its Verilog. `gaus-sim` must agree with them."""
    count, lines, arguments = len(operands[0]), [], []
    for n, kind in enumerate(kinds):
        bits = f"i{width_of(kind)}"
        arguments.append(f"%a{n}: memref<{count}x{bits}>")
        lines.append(f"%w{n} = affine.load %a{n}[%k] : memref<{count}x{bits}>")
        lines.append(f"%x{n} = arith.bitcast %w{n} : {bits} to {kind}")
    text = f"""func.func @f({", ".join(arguments)}, %out: memref<{count}x{result}>) {{
      affine.for %k = 0 to {count} {{
        {" ".join(lines)}
        {op}
        affine.store %r, %out[%k] : memref<{count}x{result}>
      }}
      return
    }}"""
    verdict, verilog = simulated(text, options, data=dict(enumerate(operands)), runs=1)
    assert verdict.fault is None
    words = verdict.outputs[0][f"arg{len(kinds)}"].data
    return words.view(f"u{words.itemsize}").astype(np.uint64) >> 16 * (result == "bf16"), verilog


def unit_in_verilog(name, kind, operands, options=""):
    kinds = [kind, "i32"] if name == "fpowi" else [kind] * len(operands)
    given, types = ", ".join(f"%x{n}" for n in range(len(kinds))), ", ".join(dict.fromkeys(kinds))
    op = f"%r = {'arith' if name == 'remf' else 'math'}.{name} {given} : {types}"
    return in_verilog(op, kinds, kind, operands, options)


def sample(name, kind, count):
    operands = functions.operands_of(name, kind, 5000)
    return np.random.default_rng(0).choice(operands, count, axis=1)


@pytest.mark.parametrize(("name", "kind"), functions.UNITS)
def test_the_logic_is_less_than_an_ulp_off(name, kind):
    operands = functions.operands_of(name, kind, 3000)
    error, place = functions.worst(name, kind, operands[:, :: 1 + operands.shape[1] // 30_000 * 2])
    assert error < 1, place


@needs_icarus
@pytest.mark.parametrize(
    ("name", "kind"),
    [each for each in functions.UNITS if each[1] == "f32"]
    + [(name, "f64") for name in ("exp", "log", "cos", "roundeven", "fma")]
    + [("tanh", "f16"), ("exp", "bf16")],
)
def test_the_verilog_gives_the_bits_of_the_logic(name, kind):
    operands = sample(name, kind, 100)
    words, verilog = unit_in_verilog(name, kind, operands)
    assert words.tolist() == functions.logic_of(name, kind)(*operands).tolist()
    assert functions.worst(name, kind, operands, words)[0] < 1
    assert f"module gaus_{name}_{kind}_" in verilog
