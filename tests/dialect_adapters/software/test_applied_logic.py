"""What `gaus-apply` builds has been timed, and stays under its guard."""

import pytest

from gaus_pass import mlir
from gaus_pass.mlir import ir
from gaus_pass.mlir.library import load_library
from gaus_pass.options import Options
from tests.dialect_adapters.software.interpreter import Interpreter, View
from tests.dialect_adapters.software.replay import PipelineReplay
from tests.dialect_adapters.software.snippets import function, loop


def longest_path(stage):
    library, arrival = load_library(None), {}
    for op in ir.children(stage)[:-1]:
        begin = max((arrival.get(operand, 0.0) for operand in op.operands), default=0.0)
        arrival.update(dict.fromkeys(op.results, begin + library.operator(op).delay))
    return max(arrival.values(), default=0.0)


@pytest.mark.parametrize("cases", [2, 16])
def test_the_selects_of_a_switch_meet_the_clock(parse, cases):
    arms = "".join(
        f"case {n} {{;%v = arith.constant {n * n} : i32;scf.yield %v : i32;}};"
        for n in range(cases)
    )
    body = f"%s = scf.index_switch %i -> i32;{arms}default {{;scf.yield %k : i32;}};A[i] = %s"
    module, options = parse(function(loop(body, "0 to 20"))), Options(cycle_time=1.5)
    [kernel], arguments = ir.operations(module.body), [View("A"), View("B"), 7]
    expected = Interpreter().call(kernel, arguments)
    mlir.schedule(module, options)
    mlir.apply(module, options)
    stages = [op for op in ir.walk(kernel) if op.name == "loopschedule.pipeline.stage"]
    assert 0 < max(map(longest_path, stages)) <= 1.5 + 1e-6
    assert PipelineReplay({"memref.store": 1}, 1).call(kernel, arguments) == expected


def test_a_division_by_a_symbol_stays_under_its_guard(parse):
    quotient = "%q = affine.apply affine_map<(d)[s] -> (d floordiv s)>(%i)[%n]"
    store = "memref.store %k, %A[%q] : memref<128xi32>"
    body = f"affine.if affine_set<()[s] : (s - 1 >= 0)>()[%n] {{;{quotient};{store};}}"
    module = parse(function(loop(body), "%n: index"))
    mlir.schedule(module)
    mlir.apply(module)
    [division] = [op for op in ir.walk(module.operation) if "div" in op.name]
    assert division.parent.name == "scf.if"


def test_circts_lowering_to_calyx_is_refused(gaus_opt):
    flags = "--gaus-schedule", "--gaus-apply", "--lower-loopschedule-to-calyx"
    refusal = gaus_opt(function(loop("%x = A[i];B[i] = %x", "0 to 2")), *flags, fails=True)
    assert "cannot lower a pipeline of gaus-apply" in refusal
