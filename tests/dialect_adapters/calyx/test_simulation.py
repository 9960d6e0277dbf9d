"""Compacted components compute what the originals do, in fewer cycles."""

import random
import shutil
from pathlib import Path

import pytest

from dialect_adapters.calyx import adapter, effects
from gaus_pass import mlir
from gaus_pass.mlir import bindings, ir
from tests.dialect_adapters.calyx import icarus, interpreter
from tests.dialect_adapters.calyx.kernels import INPUTS, Component, Kernel
from tests.dialect_adapters.calyx.snippets import assign, component, group, write

EXAMPLE = Path(__file__).parents[3] / "examples" / "calyx-horner.mlir"
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


def lowered(parse, text):
    module = parse(text)
    icarus.run_passes(module, "lower-scf-to-calyx,canonicalize")
    return str(module)


def random_calyx(parse, kind, seed, *, lowerable):
    text = kind(seed, lowerable=lowerable).text
    return lowered(parse, text) if kind is Kernel else text


def compacted(module, **options):
    mlir.schedule(module)
    mlir.apply(module, **options)
    return module


def meddled_with(module, seed):
    """Holds steps back at random, and lies about their latencies."""
    choose, integer = random.Random(seed), bindings.ir_of(module).Attribute.parse
    for sequence in (op for op in ir.walk(module.operation) if op.name == "calyx.seq"):
        for op in interpreter.inside(sequence):
            for name in ("gaus.release", "gaus.latency"):
                if choose.random() < 0.4:
                    op.attributes[name] = integer(str(choose.randint(1, 6)))
    return module


def inputs_for(seed):
    return random.Random(seed).sample(range(1, 1000), INPUTS)


def differs_when_interpreted(parse, text, seed, module):
    expected, _ = interpreter.run(parse(text), inputs_for(seed))
    return interpreter.run(module, inputs_for(seed), stall_seed=seed)[0] != expected


@needs_icarus
def test_compacted_kernel_gives_the_same_result_in_fewer_cycles(parse, tmp_path):
    text, (x, y, count) = lowered(parse, EXAMPLE.read_text()), (3, 5, 8)
    expected = [sum(i * point ** (count - 1 - i) for i in range(count)) for point in (x, y)]
    before = icarus.simulate(parse(text), [x, y, count], tmp_path)
    after = icarus.simulate(compacted(parse(text)), [x, y, count], tmp_path)
    assert before[0] == after[0] == expected
    assert after[1] < before[1]


@needs_icarus
@pytest.mark.parametrize("kind", [Kernel, Component])
def test_random_programs_simulate_alike_in_fewer_cycles(parse, tmp_path, kind):
    saved = 0
    for seed in range(8):
        text = random_calyx(parse, kind, seed, lowerable=True)
        before = icarus.simulate(parse(text), inputs_for(seed), tmp_path)
        after = icarus.simulate(compacted(parse(text), calyx_par=False), inputs_for(seed), tmp_path)
        assert after[0] == before[0], seed
        assert after[1] <= before[1], seed
        saved += before[1] - after[1]
    assert saved > 0


@needs_icarus
def test_writes_that_become_neighbours_both_take_place(parse, tmp_path, monkeypatch):
    def result():
        text = component(
            {"first": write("a", "%in0"), "other": write("b", "%in0"), "last": write("a", "%in1")},
            "@first @other @last @report",
            wires=assign("%out0", "%d.out") + group("report", write("d", "%a.out")),
        )
        return icarus.simulate(compacted(parse(text)), [3, 5], tmp_path)[0]

    assert result() == [5]
    monkeypatch.setattr(adapter, "release_primitives", lambda *_: None)
    assert result() == [3]


@pytest.mark.parametrize("kind", [Kernel, Component])
@pytest.mark.parametrize("seed", range(8))
def test_nothing_races_under_par(parse, kind, seed):
    text = random_calyx(parse, kind, seed, lowerable=False)
    assert not differs_when_interpreted(parse, text, seed, compacted(parse(text)))


@pytest.mark.parametrize("seed", range(16))
def test_nothing_races_under_wrong_latencies_and_late_starts(parse, seed):
    text = Component(seed, lowerable=False).text
    module = compacted(meddled_with(parse(text), seed))
    assert not differs_when_interpreted(parse, text, seed, module)


@pytest.mark.parametrize(("second", "expected"), [("%m", 7), ("%n", 0)])
def test_a_callee_sees_its_own_store_through_an_alias(parse, second, expected):
    memories = "%x: memref<16xi32>, %y: memref<16xi32>"
    module = parse(f"""
        func.func @main(%value: i32) -> i32 {{
          %m = memref.alloc() : memref<16xi32>
          %n = memref.alloc() : memref<16xi32>
          %seen = call @peek(%value, %m, {second}) : (i32, memref<16xi32>, memref<16xi32>) -> i32
          return %seen : i32
        }}
        func.func @peek(%value: i32, {memories}) -> i32 {{
          %i = arith.constant 12 : index
          memref.store %value, %x[%i] : memref<16xi32>
          %seen = memref.load %y[%i] : memref<16xi32>
          return %seen : i32
        }}""")
    icarus.run_passes(module, "lower-scf-to-calyx{top-level-function=main}")
    (outputs, _), _ = interpreter.run(compacted(module), [7])
    assert outputs == [expected]


def test_compacting_twice_keeps_the_result(parse):
    for seed in range(4):
        text = Component(seed, lowerable=False).text
        assert not differs_when_interpreted(parse, text, seed, compacted(compacted(parse(text))))


@pytest.mark.parametrize("forgotten", ["reads", "drives"])
def test_the_interpreter_notices_a_forgotten_effect(parse, monkeypatch, forgotten):
    of_access = effects.of_access

    def forgetful(*arguments):
        found = of_access(*arguments)
        getattr(found, forgotten).clear()
        return found

    monkeypatch.setattr(effects, "of_access", forgetful)
    with pytest.raises(interpreter.RaceError):
        for seed in range(16):
            interpreter.run(compacted(parse(Component(seed, lowerable=False).text)), [1, 2, 3])
