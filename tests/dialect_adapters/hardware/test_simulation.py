"""Pipelines, in Icarus Verilog, against the combinational circuits that they came from."""

import shutil

import pytest

from benchmarks.hardware import designs
from benchmarks.hardware.__main__ import LIBRARIES, compare_with_linear, reference_verilog, summary
from benchmarks.hardware.simulation import count_flip_flops, simulate

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")

DESIGNS = [designs.fir(8), *(designs.random_datapath(seed, 24) for seed in range(4))]
by_name = pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.name)


def check(gaus_opt, design, text, stall, options, apply_options=""):
    scheduled = gaus_opt(text, f"--gaus-schedule={options}")
    verilog = gaus_opt(scheduled, f"--gaus-apply={options} {apply_options}", "--export-verilog")
    trace = simulate(design, reference_verilog(design) + verilog, stall=stall)
    assert trace.is_equal
    assert trace.latency == summary(scheduled, "length") > 0
    assert count_flip_flops(verilog).data == summary(scheduled, "cost")


@by_name
@pytest.mark.parametrize("stall", [False, True])
def test_a_wrapped_module_computes_the_same_with_the_flip_flops_promised(gaus_opt, design, stall):
    check(gaus_opt, design, design.module(), stall, "cycle-time=2", f"stall={str(stall).lower()}")


@by_name
@pytest.mark.parametrize("stall", [False, True])
def test_so_does_a_pipeline_with_an_ssp_library_and_slack(gaus_opt, design, stall):
    text = design.pipeline(stall=stall, latencies=LIBRARIES["registered"])
    check(gaus_opt, design, text, stall, "max-latency=60")


def test_so_does_a_module_whose_ops_come_in_reverse(gaus_opt):
    design = designs.random_datapath(7, 24)
    design.ops.reverse()
    check(gaus_opt, design, design.module(), False, "cycle-time=2")


def test_results_of_a_multi_cycle_op_are_held_one_by_one(gaus_opt):
    design = designs.Design("fields")
    word = design.input(24)
    high = design.bits(word, 4, 20)
    design.outputs = [design.binary("mul", high, high, 20), design.bits(word, 0, 4)]
    text = """hw.module @dut(in %word: i24, out square: i20, out low: i4) {
      %fields = hw.bitcast %word : (i24) -> !hw.struct<high: i20, low: i4>
      %high, %low = hw.struct_explode %fields {gaus.latency = 2} : !hw.struct<high: i20, low: i4>
      %square = comb.mul %high, %high : i20
      hw.output %square, %low : i20, i4
    }"""
    scheduled = gaus_opt(text, "--gaus-schedule")
    flags = ("--gaus-apply=stall=true", "--hw-aggregate-to-comb", "--export-verilog")
    verilog = gaus_opt(scheduled, *flags)
    assert simulate(design, reference_verilog(design) + verilog, stall=True).is_equal
    assert count_flip_flops(verilog).data == summary(scheduled, "cost") == 24 + 20 + 2 * 4


def test_the_simulation_notices_a_register_that_ignores_the_stall(gaus_opt):
    design = designs.fir(4)
    verilog = gaus_opt(
        design.module(), "--gaus-schedule", "--gaus-apply=stall=1", "--export-verilog"
    )
    broken = verilog.replace("if (_GEN)", "if (1)")
    assert broken != verilog
    assert not simulate(design, reference_verilog(design) + broken, stall=True).is_equal


@by_name
def test_it_takes_no_more_flip_flops_than_circts_scheduler(design):
    result = compare_with_linear(design, LIBRARIES["registered"])
    assert result.our_latency == result.linear_latency
    assert result.ours <= result.linear
