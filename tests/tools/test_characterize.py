import re
import tomllib
from types import SimpleNamespace
from typing import ClassVar

import pytest

from gaus_hls.characterize import circuits, library
from gaus_hls.characterize.command import main
from gaus_hls.characterize.plan import Sampled
from gaus_pass.characterize import Implementation
from gaus_pass.library.schema import BUILTIN, SHIPPED
from gaus_pass.mlir.library import load_library
from gaus_pass.model.errors import GausError


class Toy:
    """A device on which a circuit is as slow as its text is long, over its stages."""

    description, multiplier_bits, memory_ports = "a toy", 9, 3
    measured: ClassVar = []
    budget = None

    def implement(self, verilog, top):
        text = verilog.read_text()
        if len(self.measured) == self.budget:
            raise GausError("the toy broke")
        self.measured.append(text)
        stages = len(set(re.findall(r"stage(\d+)_", text))) + 1
        return Implementation(1 + len(text) / 1000 / stages, len(text) // 100, 0, 0, 0)


def test_a_users_device_gives_a_library_and_a_run_resumes(tmp_path, monkeypatch, capsys):
    flags = [
        "--device",
        f"{__name__}:Toy",
        "--max-bits",
        "8",
        "-j",
        "1",
        "-o",
        str(tmp_path / "toy.toml"),
    ]
    monkeypatch.setattr(Toy, "budget", 10)
    assert main(flags) == 1 and "the toy broke" in capsys.readouterr().err
    assert not (tmp_path / "toy.toml").exists()
    monkeypatch.setattr(Toy, "budget", None)
    assert main(flags) == 0 and len(Toy.measured) == len(set(Toy.measured)) > 15
    fast, slow = (load_library(str(tmp_path / "toy.toml"), clock) for clock in (3, 9))
    assert fast.describe("arith.divsi", "i8").latency > slow.describe("arith.divsi", "i8").latency
    assert fast.ports("%arg0", "memref<4xi8>").total == 3 and fast.multiplier_bits == 9


@pytest.mark.parametrize("device", ["ice40", "os:getcwd"])
def test_a_wrong_device_is_named(tmp_path, capsys, device):
    assert main(["--device", device, "-o", str(tmp_path / "x.toml")]) == 1
    assert f"'{device}'" in capsys.readouterr().err


def test_functions_are_measured_at_one_depth_and_the_rest_is_derived(tmp_path, monkeypatch):
    monkeypatch.setattr(library, "COMBINATIONAL", ())
    monkeypatch.setattr(library, "PIPELINED", ())
    monkeypatch.setattr(
        library, "SAMPLED", [Sampled("exp"), Sampled("exp2", measured=(), like="exp")]
    )
    monkeypatch.setattr(Toy, "measured", [])
    path = tmp_path / "toy.toml"
    assert main(["--device", f"{__name__}:Toy", "-o", str(path)]) == 0
    [text] = [each for each in Toy.measured if "gaus_exp" in each]
    depth = re.search(r"gaus_exp_f32_(\d+)", text)[1]
    assert f"# measured: f32 at latency {depth}\n" in path.read_text()
    exp, exp2 = (tomllib.loads(path.read_text())["operators"][f"math.{e}"] for e in ("exp", "exp2"))
    found = Toy().implement(SimpleNamespace(read_text=lambda: text), "")
    assert exp["periods"]["32"][depth] == pytest.approx(found.period, abs=0.01)
    assert exp2["luts"]["32"] < exp["luts"]["32"] == found.luts < exp["luts"]["64"]


def test_the_ecp5_times_every_op_of_math_that_takes_time():
    builtin, ecp5 = (tomllib.loads(e.read_text())["operators"] for e in (BUILTIN, SHIPPED["ecp5"]))
    names = [name for name, entry in builtin.items() if "math." in name and entry.get("latency")]
    assert len(names) > 30
    for name in names:
        assert all(min(row.values()) < 9 for row in ecp5[name]["periods"].values()), name


def test_a_tree_of_sums_is_no_chain_in_verilog():
    verilog = circuits.between_registers([8] * 4, lambda a, b, c, d: [(a + b) + (c + d)])
    assert sorted(each.count("+") for each in verilog.split(";") if "+" in each) == [1, 2]
