"""Registers the toy extensions with the very lines that the contributor's page shows."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gaus_pass import Options, ProblemBuilder, solve
from gaus_pass.mlir.passes.registry import PASSES
from gaus_pass.model.objectives import OBJECTIVES

ROOT = Path(__file__).parents[1]
ADAPTER, OBJECTIVE, PASS = re.findall(
    r"```\w+\n(.*)\n```", (ROOT / "docs/contributing.md").read_text()
)


def test_an_adapter(tmp_path, monkeypatch):
    (package := tmp_path / "toy-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        f"[gaus_pass.adapters]\n{ADAPTER.replace(chr(34), '')}"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{ROOT}")
    text = '"toy.chain"() ({ %a = "toy.a"() : () -> i8\n "toy.b"(%a) : (i8) -> () }) : () -> ()'
    command = [
        Path(sys.executable).with_name("gaus-opt"),
        "--allow-unregistered-dialect",
        "--gaus-schedule",
        "--gaus-verify",
    ]
    assert "gaus.length = 2" in subprocess.check_output(command, input=text, text=True)


@pytest.mark.parametrize("scheduler", ["auto", "gaus", "cpsat"])
def test_an_objective(monkeypatch, scheduler):
    monkeypatch.setitem(OBJECTIVES, *ast.literal_eval(OBJECTIVE).popitem())
    builder = ProblemBuilder()
    flags = [builder.add_operation(deadline=0, bits=1) for _ in range(2)]
    widen, use = builder.add_operation(bits=64), builder.add_operation(release=9, deadline=9)
    for source, target in ((flags[0], widen), (flags[1], widen), (widen, use)):
        builder.add_dependence(source, target)
    found = [
        solve(builder.build(), Options(objective=name, scheduler=scheduler))
        for name in ("registers", "words")
    ]
    assert [(each.start[widen], each.cost) for each in found] == [(8, 80), (1, 10)]


def test_a_pass(monkeypatch, gaus_opt):
    monkeypatch.setitem(PASSES, *ast.literal_eval(PASS).popitem())
    text = """// expected-remark @below {{takes 3 cycles}}
    func.func @square(%x: i32) -> i32 {
      %y = arith.muli %x, %x : i32
      return %y : i32
    }"""
    assert "@square" in gaus_opt(text, "--gaus-schedule", "--gaus-lengths", "--verify-diagnostics")


def test_a_cost_in_torch_by_its_entry_point(tmp_path, monkeypatch):
    (package := tmp_path / "toy-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[gaus_pass.objectives]\nspread = examples.extensions.torch_cost:SPREAD"
    )
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{ROOT}")
    ops = "".join(f"%v{n} = arith.muli %x, %x : i32\n" for n in range(6))
    command = [
        Path(sys.executable).with_name("gaus-opt"),
        "--gaus-schedule=objective=spread max-latency=9",
    ]
    text = f"func.func @f(%x: i32) {{\n{ops}return }}"
    starts = re.findall(
        r"muli.*gaus.start = (\d+)", subprocess.check_output(command, input=text, text=True)
    )
    assert len(set(starts)) >= 5
