"""What a component's callers know of it, and rely on."""

import pytest

from gaus_pass import mlir
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import PassContext, adapters_by_name
from gaus_pass.mlir.passes.definition import PassRun
from gaus_pass.mlir.passes.schedule import run_schedule
from gaus_pass.options import Options
from tests.dialect_adapters.calyx.snippets import component, instance, write

# Three writes in a row, and two that may run beside them.
GROUPS = {"g0": write("a", "%one"), "g1": write("b", "%a.out"), "g2": write("a", "%b.out")}
GROUPS |= {"g3": write("c", "%one"), "g4": write("d", "%one")}
CALLEE = component(GROUPS, "@g0 @g1 @g2 @g3 @g4", name="callee")
INVOKE = "calyx.invoke @f[a = a](%f.in0 = %one) -> (i32)\n"
CALLER = component(
    {"g": write("b", "%f.out0")}, INVOKE + "@g", cells=instance("f", "callee"), others=CALLEE
)


@pytest.mark.parametrize(
    ("old", "new", "cycles"),
    [
        ("", "", 3),
        ("{go}", "{go, static = 5}", 5),
        ("{go}", "{go, interval = 5}", 5),
        ("of @callee", "of @callee {static = 5}", 5),
    ],
)
def test_an_invoke_takes_its_callees_time_and_a_static_callee_keeps_it(parse, old, new, cycles):
    module = parse(CALLER.replace(old, new, 1))
    assert [region.length for region in mlir.schedule(module).regions] == [cycles, cycles + 1]
    mlir.apply(module)
    callee = ir.operations(module.body)[0]
    assert sum(op.name == "calyx.enable" for op in ir.walk(callee)) == cycles


def test_without_sight_of_the_callers_any_two_cells_may_be_one(parse):
    module, context = parse(CALLER), PassContext(Options())
    context.sees_whole_module = False
    run_schedule(PassRun(ir.operations(module.body)[:1], adapters_by_name(), context))
    assert [region.length for region in context.regions.values()] == [5]
    assert "run the pass on the module" in context.diagnostics[0].message


def test_in_a_schedule_without_the_record_an_invoke_takes_one_cycle(parse):
    mlir.schedule(module := parse(CALLER))
    *_, sequence = (op for op in ir.walk(module.operation) if op.name == "calyx.seq")
    assert mlir.verify(module).regions[-1].problem.latency[0] == 3
    ir.remove(sequence, "gaus.counts_callees")
    assert mlir.verify(module).regions[-1].problem.latency[0] == 1
