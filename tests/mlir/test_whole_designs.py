import json
from dataclasses import replace
from fractions import Fraction
from itertools import product
from pathlib import Path

import jsonschema
import pytest

import gaus_pass
from gaus_pass import Options, mlir
from gaus_pass.design import workload
from gaus_pass.mlir import ir

CHIP = (Path(__file__).parents[2] / "examples" / "chip.mlir").read_text()
NEST = """func.func @f(%A: memref<64xi32>, %k: i32) attributes {{gaus.options = "{}"}} {{
  affine.for %i = 0 to 10 {{
    %0 = affine.load %A[%i] : memref<64xi32>
    %1 = arith.muli %0, %k : i32
    affine.store %1, %A[%i] : memref<64xi32>
  }}
  return
}}"""


def cycles_of(module):
    return [ir.integer(op.operation, "gaus.cycles") for op in module.body.operations]


def test_the_pool_is_divided_as_by_brute_force_over_real_schedules(parse):
    alone = {}
    for count in range(1, 11):
        mlir.schedule(module := parse(CHIP), Options(units=f"multiplier:{count}"))
        alone[count] = cycles_of(module)
    for total in (3, 5, 7, 10):
        mlir.schedule(module := parse(CHIP), options := Options(pool=f"multiplier:{total}"))
        mlir.verify(module, options)
        assert max(map(Fraction, cycles_of(module), alone[total])) == min(
            max(Fraction(alone[n][k], alone[total][k]) for k, n in enumerate(division))
            for division in product(range(1, total), repeat=3)
            if sum(division) <= total
        )


def test_a_feed_forward_pipeline_gets_a_unit_for_each_operation(parse):
    datapath = """hw.module @cube(in %a: i32, out y: i32) {
      %0 = comb.mul %a, %a : i32
      %1 = comb.mul %0, %a : i32
      hw.output %1 : i32
    }"""
    mlir.schedule(module := parse(datapath + CHIP), Options(pool="multiplier:5"))
    assert "gaus.units = {multiplier = 2 : i64}" in str(module.body.operations[0])
    mlir.apply(module)
    with pytest.raises(gaus_pass.InfeasibleError, match="at least 5 of 'multiplier'"):
        mlir.schedule(parse(datapath + CHIP), Options(pool="multiplier:4"))


def test_reports_hold_each_share(parse, tmp_path):
    for name in ("report.json", "report.html"):
        mlir.schedule(parse(CHIP), Options(pool="multiplier:4", report=str(tmp_path / name)))
    document = json.loads((tmp_path / "report.json").read_text())
    schema = Path(gaus_pass.__file__).parent / "report" / "schema.json"
    jsonschema.validate(document, json.loads(schema.read_text()))
    shares = [region["share"] for region in document["regions"] if region["share"]]
    assert sum(share["units"]["multiplier"] for share in shares) == 4
    assert len(shares) == 3
    assert f"<td>{shares[0]['cycles']:,}<td>" in (tmp_path / "report.html").read_text()


@pytest.fixture
def poor_first_loops(monkeypatch):
    """The first legal schedule of a loop gets II 9, so that time improves on it."""
    solve = workload.solve

    def hurried(problem, options, progress):
        if problem.pipelined and options.time_limit == 0:
            return replace(solve(problem, replace(options, ii=9)), ii_bound=1)
        return solve(problem, options)

    monkeypatch.setattr(workload, "solve", hurried)


@pytest.mark.parametrize("demand", ["", "max-latency=30"])
def test_a_function_is_rebuilt_on_its_improved_loop(parse, poor_first_loops, demand):
    mlir.schedule(plain := parse(NEST.format(demand)))
    mlir.schedule(timed := parse(NEST.format(demand)), Options(time_limit=10**6))
    assert cycles_of(timed) == cycles_of(plain) < [30]
    mlir.verify(timed)


def test_without_time_the_first_schedules_stand_and_fit_together(parse, poor_first_loops):
    mlir.schedule(module := parse(NEST.format("")), Options(time_limit=0))
    assert [region.schedule.ii for region in mlir.verify(module).regions] == [9, None]


def test_copies_of_a_kernel_are_solved_once(parse, monkeypatch):
    calls, solve = [], workload.solve
    monkeypatch.setattr(workload, "solve", lambda *a, **k: calls.append(a) or solve(*a, **k))
    text = "".join(NEST.format("").replace("@f", f"@f{number}") for number in range(20))
    assert len(mlir.schedule(parse(text)).regions) == 40
    assert len(calls) == 2
