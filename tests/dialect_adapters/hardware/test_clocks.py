import json
import re

import pytest

from gaus_pass import Options, mlir

CHAIN = """hw.module @f(in %a: i32, in %b: i32, out o: i32) {
  %0 = comb.add %a, %b {tag = "first"} : i32
  %1 = comb.add %0, %a : i32
  %2 = comb.add %1, %0 : i32
  %3 = comb.add %2, %1 : i32
  hw.output %3 : i32
}"""
DEVICE = """register_delay = 1.0
multiplier_bits = 18
[operators]
"comb.mul" = { periods = { 32 = { 0 = 9.0, 1 = 9.0, 4 = 3.0 } } }
"""
PRODUCT = """hw.module @f(in %a: i32, in %b: i32, out o: i32) {
  %0 = comb.mul %a, %b : i32
  hw.output %0 : i32
}"""


@pytest.mark.parametrize(("latency", "period"), [(0, 3.2), (1, 1.6), (3, 0.8)])
def test_the_least_period_keeps_the_latency(scheduled, latency, period):
    text = scheduled(CHAIN, f"cycle-time=least max-latency={latency}").text
    assert float(re.search(r"gaus.cycle_time = (\S+)", text)[1]) == period


def test_the_least_period_keeps_the_ii(scheduled):
    text = """func.func @f(%k: i32) -> i32 {
      %r = affine.for %i = 0 to 8 iter_args(%s = %k) -> i32 {
        %t = arith.addi %s, %k : i32
        %u = arith.addi %t, %s : i32
        affine.yield %u : i32
      }
      return %r : i32
    }"""
    assert "gaus.cycle_time = 1.6" in scheduled(text, "cycle-time=least ii=1").text


def test_a_recorded_period_is_checked(gaus_opt):
    text = gaus_opt(CHAIN, "--gaus-schedule=cycle-time=least max-latency=1")
    gaus_opt(text, "--gaus-verify")
    gaus_opt(text.replace("cycle_time = 1.6", "cycle_time = 1.5"), "--gaus-verify", fails=True)
    assert "cycle_time" not in gaus_opt(text, "--gaus-schedule")


def test_a_sweep_gives_the_period_of_each_depth():
    points = mlir.sweep(CHAIN, {"max_latency": [0, 1]}, Options(cycle_time="least")).points
    assert [each.figures()["cycle-time"] for each in points] == [3.2, 1.6]


def test_logic_outside_counts_at_the_ports(scheduled):
    late = CHAIN.replace("%a: i32", "%a: i32 {gaus.arrival = 1.0}")
    assert [scheduled(each, "cycle-time=1.6").start("first") for each in (CHAIN, late)] == [0, 1]
    early = CHAIN.replace("o: i32", "o: i32 {gaus.setup = 0.1}")
    assert [scheduled(each, "cycle-time=1.6").figures("length") for each in (CHAIN, early)] == [
        [1],
        [2],
    ]
    assert "no effect without a cycle-time" in scheduled(late).diagnostics
    assert (
        "an input takes" in scheduled(late.replace("arrival", "setup"), "cycle-time=2").diagnostics
    )


def test_the_report_has_the_longest_path_of_each_stage(scheduled, tmp_path):
    library = "register_delay = 0.3"
    scheduled(CHAIN, f"cycle-time=2 report={tmp_path}/r.json", library)
    [region] = json.loads((tmp_path / "r.json").read_text())["regions"]
    assert [(s["delay"], s["slack"], len(s["path"])) for s in region["stages"]] == [
        (1.9, 0.1, 2)
    ] * 2
    scheduled(CHAIN, f"cycle-time=2 report={tmp_path}/r.html", library)
    assert "<tr><td>1<td>1.9<td>0.1" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(("clock", "latency"), [(9, 0), (5, 2), (4, 3), (3, 4)])
def test_latency_follows_the_clock(scheduled, clock, latency):
    assert scheduled(PRODUCT, f"cycle-time={clock}", DEVICE).figures("length") == [latency]


def test_constant_copied_and_unused_bits_cost_nothing(scheduled):
    text = """hw.module @f(in %a: i8, in %b: i32, out o: i32, out p: i16) {
      %zeros = hw.constant 0 : i24
      %wide = comb.concat %zeros, %a {gaus.deadline = 0} : i24, i8
      %sum = comb.add %wide, %wide {gaus.deadline = 0} : i32
      %low = comb.extract %b from 0 {gaus.release = 1} : (i32) -> i4
      %twice = comb.replicate %low : (i4) -> i16
      hw.output %sum, %twice : i32, i16
    }"""
    assert scheduled(text).figures("cost") == [9 + 4]
