import runpy
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from gaus_pass import IllegalScheduleError, InfeasibleError, Options, mlir
from gaus_pass.mlir import RegionBuilder, bindings, ir

EXAMPLES = Path(__file__).parents[2] / "examples"
TWO_LOOPS = "".join(
    f"""ssp.instance of "CyclicProblem" {{
      library {{ operator_type @Op [latency<{latency}>] }}
      graph {{ operation<@Op> @a(@a [dist<1>]) }}
    }}"""
    for latency in (1, 3)
)
FUNCTION = """func.func @f(%a: i32) -> i32 {
  %0 = arith.muli %a, %a {gaus.latency = 3} : i32
  return %0 : i32
}"""


def python(*arguments):
    ran = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout


def test_start_times_are_found_by_op_even_after_it_changes(parse):
    module = parse(FUNCTION)
    starts = mlir.schedule(module).starts
    multiply, end = module.body.operations[0].regions[0].blocks[0]
    ir.remove(end, "gaus.start")
    assert (starts[multiply], starts[end]) == (0, 3)


def test_a_failure_is_typed_and_located_and_changes_nothing(parse):
    module = parse(TWO_LOOPS)
    before = str(module)
    with pytest.raises(InfeasibleError) as failure:
        mlir.schedule(module, Options(ii=2))
    assert failure.value.suggestion["ii"] == 3
    assert mlir.diagnostic_of(failure.value).operation.name == "ssp.operation"
    assert str(module) == before


def test_the_pass_joins_a_pass_manager(parse, capfd):
    module = parse(TWO_LOOPS)
    managers = bindings.submodule(module, "passmanager").PassManager
    manager = managers.parse("builtin.module(cse)")
    added = mlir.add_to_pass_manager(manager)
    manager.run(module.operation)
    assert [region.schedule.ii for region in added.result().regions] == [1, 3]

    failing = mlir.add_to_pass_manager(manager, Options(ii=2))
    with pytest.raises(bindings.ir_of(module).MLIRError, match="ii=2 cannot be met"):
        manager.run(module.operation)
    with pytest.raises(InfeasibleError):
        failing.result()
    assert capfd.readouterr() == ("", "")


class Bracketed:
    """Puts an input and a chain of two steps, which have no ops, before a function's ops."""

    operation_names = ("func.func",)

    def regions(self, op, context):
        builder = RegionBuilder(op)
        sink, second, first = (builder.add_operation(latency=latency) for latency in (0, 1, 1))
        chain = [builder.add_operation(latency=0, release=1, deadline=1), first, second]
        chain += [*map(builder.add, ir.operations(ir.blocks(op)[0])), sink]
        for source, target in pairwise(chain):
            builder.add_dependence(source, target)
        yield builder.region(sink=sink)


def test_verify_recovers_the_starts_that_no_op_carries(parse):
    module, adapters = parse(FUNCTION), [Bracketed()]
    [written] = mlir.schedule(module, adapters=adapters).regions
    [read] = mlir.verify(module, adapters=adapters).regions
    assert read.schedule.start.tolist() == written.schedule.start.tolist() == [7, 2, 1, 1, 3, 6]
    early = parse(str(module).replace("gaus.start = 3", "gaus.start = 2"))
    with pytest.raises(IllegalScheduleError, match="ends in cycle 3"):
        mlir.verify(early, adapters=adapters)


def test_an_adapter_registers_by_entry_point(tmp_path, monkeypatch):
    package = tmp_path / "dsp-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: dsp\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[gaus_pass.adapters]\ndsp = custom_adapter:ADAPTERS")
    kernel = tmp_path / "kernel.mlir"
    kernel.write_text(runpy.run_path(EXAMPLES / "custom_adapter.py")["KERNEL"])
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{EXAMPLES}")
    tool = Path(sys.executable).with_name("gaus-opt")
    assert "gaus.ii = 2" in python(tool, kernel, "--allow-unregistered-dialect", "--gaus-schedule")


def test_the_custom_adapter_example_runs(capsys):
    runpy.run_path(str(EXAMPLES / "custom_adapter.py"), run_name="__main__")
    assert "gaus.ii = 2 : i64, gaus.length = 7" in capsys.readouterr().out


def test_the_pycde_example_runs():
    assert "cycle 0: hwarith.mul" in python(EXAMPLES / "pycde_design.py")


def test_a_foreign_copy_of_the_bindings_works_alone_and_is_left_as_it_was(gaus_opt):
    script = """
import sys
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir._mlir_libs._mlir import globals as settings
from gaus_pass import mlir

def state():
    return list(settings.dialect_search_modules), list(sys.meta_path), ir.Context.current

context = ir.Context()
context.allow_unregistered_dialects = True
module = ir.Module.parse(sys.argv[1], context)
before = state()
result = mlir.schedule(module)
assert state() == before
manager = passmanager.PassManager("builtin.module", context)
added = mlir.add_to_pass_manager(manager)
manager.run(module.operation)
assert dict(added.result().starts) == dict(result.starts) == dict(mlir.verify(module).starts)
assert not {"circt", "pycde", "torch"} & set(sys.modules)
print([region.schedule.ii for region in result.regions], list(result.starts.values())[-2:])
"""
    generic = gaus_opt(TWO_LOOPS + FUNCTION, "--mlir-print-op-generic")
    assert python("-c", script, generic) == "[1, 3, None] [0, 3]\n"
