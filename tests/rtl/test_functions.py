import itertools
import random
import re
import shutil

import numpy as np
import pytest

from gaus_hls.rtl import integers
from gaus_hls.rtl.netlist import port
from tests.codegen.simulating import simulated
from tests.differential.judge import native_difference
from tests.differential.words import width_of
from tests.rtl import functions
from tests.rtl.evaluating import compiled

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


@needs_icarus
@pytest.mark.parametrize("latency", [0, 1, 14, 70])
def test_a_function_takes_the_latency_of_its_library(latency, tmp_path):
    library = f'version = 1\n[operators]\n"math.exp:f32" = {{ latency = {latency} }}'
    (path := tmp_path / "library.toml").write_text(library)
    operands = sample("exp", "f32", 20)
    words, verilog = unit_in_verilog("exp", "f32", operands, f"library={path}")
    assert words.tolist() == functions.logic_of("exp", "f32")(*operands).tolist()
    assert re.findall(r"module gaus_exp_f32_(\d+)", verilog) == [str(latency)] * bool(latency)


@needs_icarus
def test_a_faster_clock_deepens_a_function_and_keeps_its_bits():
    operands = sample("tanh", "f32", 20)
    depths = []
    for clock in (25, 10):
        words, verilog = unit_in_verilog(
            "tanh", "f32", operands, f"library=ecp5 cycle-time={clock}"
        )
        assert words.tolist() == functions.logic_of("tanh", "f32")(*operands).tolist()
        depths += map(int, re.findall(r"module gaus_tanh_f32_(\d+)", verilog))
    assert 2 * depths[0] < depths[1]


@needs_icarus
def test_functions_share_a_unit_under_a_limit():
    ops = """%s, %c = math.sincos %x0 : f32
      %p = math.exp %s : f32
      %q = math.exp %c : f32
      %r = arith.divf %p, %q : f32"""
    xs = np.linspace(-9, 9, 20)
    operands = [functions.words_of(xs, "f32")]
    words, verilog = in_verilog(ops, ["f32"], "f32", operands, "units=float_function:1")
    assert np.allclose(functions.numbers_of(words, "f32"), np.exp(np.sin(xs) - np.cos(xs)))
    assert len(re.findall(r"  gaus_exp_f32_20 ", verilog)) == 1


@needs_icarus
@pytest.mark.parametrize(
    ("op", "result"),
    [
        *((f"math.{name} %x0", "i1") for name in ("isfinite", "isinf", "isnan", "isnormal")),
        ("math.clampf %x0 to [%x1, %x2]", "bf16"),
        ("math.fma %x0, %x1, %x2", "bf16"),
    ],
)
def test_an_exact_op_gives_the_bits_of_the_reference_run(op, result):
    operands = functions.operands_of("fma", "bf16", 300)
    operands = np.hstack(
        [operands[:, :300], np.random.default_rng(0).choice(operands, 300, axis=1)]
    )
    words, _ = in_verilog(f"%r = {op} : bf16", ["bf16"] * 3, result, operands)
    assert len(set(words.tolist())) > 1


@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 32, 64])
def test_integer_powers_wrap_around(width):
    rng, size = random.Random(0), 2**width
    numbers = [rng.choice([1, -1]) * rng.getrandbits(rng.randint(1, width)) for _ in range(60)]
    pairs = list(itertools.product({each % size for each in [0, 1, -1, *numbers]}, repeat=2))
    inputs = [port(width), port(width)]
    found = compiled(inputs, integers.power(*inputs))(*zip(*pairs, strict=True))
    assert found.tolist() == [
        pow(x, n, size) if 2 * n < size or x in (1, size - 1) else 0 for x, n in pairs
    ]


def test_too_wide_an_integer_power_is_a_located_error(gaus_opt):
    text = """func.func @f(%x: i128, %n: i128) -> i128 {
      %y = math.ipowi %x, %n : i128
      return %y : i128
    }"""
    said = gaus_opt(text, "--gaus-compile", fails=True)
    assert re.search(r"mlir:2:\d+: error: 'math.ipowi' is built for at most 64 bits", said)


@needs_icarus
def test_an_exponent_beyond_a_doubles_integers_keeps_its_parity():
    operands = [functions.words_of([-1, -1, -2], "f32"), np.array([2**62 + 1, 2**62, 2**62 + 1])]
    words, _ = in_verilog("%r = math.fpowi %x0, %x1 : f32, i64", ["f32", "i64"], "f32", operands)
    assert functions.numbers_of(words, "f32").tolist() == [-1, 1, -np.inf]


@pytest.mark.parametrize(
    ("exponent", "op", "t", "products"),
    [
        ("13 : i32", "ipowi %x, %n : i32", "i32", 5),
        ("3 : i64", "fpowi %x, %n : f32, i64", "f32", 2),
        ("2.0 : f64", "powf %x, %n : f64", "f64", 1),
        ("4 : i64", "fpowi %x, %n : f32, i64", "f32", 0),
        ("2.0000001 : f64", "powf %x, %n : f64", "f64", 0),
        ("-1 : i32", "ipowi %x, %n : i32", "i32", 0),
    ],
)
def test_a_small_constant_power_becomes_products(gaus_opt, needs_mlir, exponent, op, t, products):
    text = f"""func.func @f(%x: {t}) -> {t} {{
      %n = arith.constant {exponent}
      %y = math.{op}
      return %y : {t}
    }}"""
    prepared = gaus_opt(text, "--gaus-prepare")
    assert prepared.count("arith.mul") == products and ("math." in prepared) == (not products)
    assert not products or native_difference(text, prepared) is None
