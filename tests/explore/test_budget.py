"""The search for the fewest cycles within a budget."""

import json
import re

import pytest

from gaus_pass.mlir.sweeping import sweep
from gaus_pass.options import UnrolledOptions
from gaus_pass.report.front import front_table, sweep_plot
from tests.differential.judge import gaus_opt

FLOAT_UNITS = """[operators]
"arith.addf:f32" = { latency = 7, dsps = 2, luts = 198 }
"arith.mulf:f32" = { latency = 4, dsps = 3, luts = 78 }
"""


def product(rows, columns, depth, t="i32", head="", marks="", loop=""):
    """C += A · B"""
    a, b, c = (
        f"memref<{m}x{n}x{t}>" for m, n in ((rows, depth), (depth, columns), (rows, columns))
    )
    return f"""func.func @k(%a: {a} {head}, %b: {b}, %c: {c}) {marks} {{
      affine.for %i = 0 to {rows} {{
        affine.for %j = 0 to {columns} {{
          affine.for %k = 0 to {depth} {{
            %x = affine.load %a[%i, %k] : {a}
            %y = affine.load %b[%k, %j] : {b}
            %z = affine.load %c[%i, %j] : {c}
            %p = arith.mul{t[0]} %x, %y : {t}
            %s = arith.add{t[0]} %z, %p : {t}
            affine.store %s, %c[%i, %j] : {c}
          }} {loop}
        }}
      }}
      return
    }}"""


def built(text, options, folder, library=None):
    """The JSON report, the Verilog and the diagnostics."""
    options += f' report="{folder}/report.json"'
    verilog, said = gaus_opt(text, ["gaus-compile"], options, library, folder)
    assert verilog, said
    return json.loads((folder / "report.json").read_text()), verilog, said


def test_factors_that_divide_nothing_fill_the_budget_and_keep_every_bit(check_hardware):
    outcome = check_hardware(product(13, 17, 11, "f32"), "budget=dsp:35", FLOAT_UNITS)
    assert outcome.fault is None
    units = [
        len(re.findall(rf"^ +gaus_{op}_f32", outcome.verilog, re.M)) for op in ("mulf", "addf")
    ]
    assert 30 <= 3 * units[0] + 2 * units[1] <= 35
    assert outcome.cycles < 1.25 * 13 * 17 * 11 / 7


def test_a_sum_is_regrouped_only_when_asked(tmp_path):
    text = product(1, 1, 256, "f32")
    exact, regrouped = (
        built(text, f"budget=dsp:40 reassociate={flag}", tmp_path, FLOAT_UNITS)[0]["cycles"]
        for flag in ("false", "true")
    )
    assert exact >= 256 * 7 and regrouped < 150


@pytest.mark.parametrize("name, most", [("dsp", 12), ("lut", 1500), ("ff", 1500)])
def test_each_figure_limits_the_design(tmp_path, name, most):
    report, *_ = built(product(16, 16, 16), f"budget={name}:{most}", tmp_path)
    assert most / 2 < report["area"][name] <= most
    assert report["cycles"] < 16**3 / 2


def test_a_budget_that_nothing_fits_gives_the_least_that_does(tmp_path):
    text = product(4, 4, 4, "f32")
    verilog, said = gaus_opt(text, ["gaus-compile"], "budget=dsp:4", FLOAT_UNITS, tmp_path)
    assert verilog is None and re.match(r"kernel.mlir:1:1: error: .* so budget=dsp:5 works", said)
    assert built(text, "budget=dsp:5", tmp_path, FLOAT_UNITS)[0]["area"]["dsp"] == 5


@pytest.mark.parametrize(
    "budget, message",
    [
        ("device", "needs a library that states its 'device'"),
        ("uram:3", "can limit dsp, bram, lut, ff, but not 'uram'"),
        ("dsp", "must be NAME:COUNT"),
    ],
)
def test_a_wrong_budget_is_refused(tmp_path, budget, message):
    verilog, said = gaus_opt(product(2, 2, 2), ["gaus-compile"], f"budget={budget}", None, tmp_path)
    assert verilog is None and message in said


def test_directives_are_kept(tmp_path):
    stated = '{gaus.partition = [{dim = 1, kind = "block", factor = 2}]}'
    text = product(8, 8, 8, head=stated, loop="{gaus.unroll = 1}")
    _, verilog, said = built(text, "budget=dsp:24 explain", tmp_path)
    assert "// arg0 has banks: 2 block in dimension 1." in verilog
    assert re.search(r"unrolled its loops by \d × \d × 1,", said)


def test_without_a_budget_the_arguments_keep_their_ports(tmp_path):
    report, verilog, _ = built(product(8, 8, 8), "", tmp_path)
    assert "has banks" not in verilog and report["area"]["dsp"] == 3


def test_explain_gives_the_limit_the_bound_and_a_way_to_repeat_it(tmp_path):
    text = product(12, 12, 12)
    report, verilog, said = built(text, "budget=dsp:18 explain", tmp_path)
    assert "its DSPs limit it, at 100% of the budget" in said
    assert "the budget's DSPs allow about 288 cycles at best" in said
    rewrites = re.search(r'rewrites="[^"]*"', said)[0]
    assert built(text, f"budget=dsp:18 {rewrites}", tmp_path)[1] == verilog
    assert report["cycles"] < 310


def test_a_time_limit_leaves_a_design_that_fits(tmp_path):
    report, *_ = built(product(8, 8, 8), "budget=dsp:6 time-limit=0.001", tmp_path)
    assert 0 < report["area"]["dsp"] <= 6


def test_a_sweep_gives_cycles_against_area():
    found = sweep(product(8, 8, 8), {"budget.dsp": [1, 3, 12]}, UnrolledOptions(effort=0.3))
    assert "no design fits" in found.points[0].error
    assert [each.area["dsp"] for each in found.front] == [3, 12]
    assert found.front[0].cycles > 3 * found.front[1].cycles
    assert front_table(found).split()[:5] == ["dsp", "bram", "lut", "ff", "cycles"]
    assert b">cycles<" in sweep_plot(found, "svg")


def test_an_accumulator_is_not_kept_in_a_word_that_its_loop_reads(check_hardware):
    text = """func.func @k(%a: memref<8x8xi32>, %x: memref<8xi32>) {
      %zero = arith.constant 0 : i32
      affine.for %i = 0 to 8 {
        %s = affine.for %j = 0 to 8 iter_args(%t = %zero) -> i32 {
          %p = affine.load %a[%i, %j] : memref<8x8xi32>
          %q = affine.load %x[%j] : memref<8xi32>
          %m = arith.muli %p, %q : i32
          %u = arith.addi %t, %m : i32
          affine.yield %u : i32
        }
        affine.store %s, %x[%i] : memref<8xi32>
      }
      return
    }"""
    assert check_hardware(text, "budget=dsp:12").fault is None


def test_a_line_buffer_gets_the_ports_for_one_word_a_cycle(check_hardware):
    text = """func.func @k(%a: memref<10x32xi16>, %b: memref<10x32xi16>) {
      %zero = arith.constant 0 : i16
      %line = memref.alloca() : memref<32xi16>
      affine.for %j = 0 to 32 { affine.store %zero, %line[%j] : memref<32xi16> }
      affine.for %i = 0 to 10 {
        affine.for %j = 0 to 32 {
          %above = affine.load %line[%j] : memref<32xi16>
          %x = affine.load %a[%i, %j] : memref<10x32xi16>
          %s = arith.subi %x, %above : i16
          affine.store %x, %line[%j] : memref<32xi16>
          affine.store %s, %b[%i, %j] : memref<10x32xi16>
        }
      }
      return
    }"""
    outcome = check_hardware(text)
    assert outcome.fault is None and outcome.cycles < 11 * 32 + 10


def test_the_tasks_of_a_dataflow_function_share_the_budget(check_hardware):
    m = "memref<8x8xi32>"
    text = f"""{product(8, 8, 8).replace("@k", "private @step")}
    func.func @k(%a: {m}, %b: {m}, %c: {m}, %d: {m}, %e: {m}, %f: {m})
        attributes {{gaus.dataflow}} {{
      func.call @step(%a, %b, %c) : ({m}, {m}, {m}) -> ()
      func.call @step(%d, %e, %f) : ({m}, {m}, {m}) -> ()
      return
    }}"""
    outcome = check_hardware(text, "budget=dsp:24")
    assert outcome.fault is None and outcome.cycles < 1.2 * 2 * 8**3 / 8
