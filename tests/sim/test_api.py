import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import gaus_hls
from gaus_pass import GausError, OptionError
from tests.codegen.test_lowering import SCALE

needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


def test_importing_it_loads_nothing():
    check = "import sys, gaus_hls; assert not {'numpy', 'gaus_pass'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_it_builds_what_the_command_builds(gaus_opt, tmp_path, parse):
    report = tmp_path / "my report.json"
    wanted = gaus_opt(SCALE, "--gaus-compile=library=ecp5 cycle-time=12 flatten=false")
    options = {"library": "ecp5", "cycle_time": 12, "flatten": False, "ii": None}
    design = gaus_hls.compile(tmp_path / "input.mlir", report=report, **options)
    assert (design.verilog, design.top) == (wanted, "scale")
    assert json.loads(report.read_text())["regions"]
    assert gaus_hls.compile(parse(SCALE), **options).cycles == design.cycles


@needs_icarus
def test_a_simulation_returns_what_the_kernel_writes():
    design, words = gaus_hls.compile(SCALE), np.arange(16)
    for gain in (-1, 3):
        found = design.simulate(words, np.zeros(16, int), gain)
        np.testing.assert_array_equal(found, np.int32(words * words * gain), strict=True)
    assert design.simulated_cycles == design.cycles + 1
    with pytest.raises(OptionError, match="takes 3 arguments, and not 2"):
        design.simulate(words, words)
    with pytest.raises(OptionError, match=r"has the shape \[16\], not \[3\]"):
        design.simulate(words[:3], words, 1)


@needs_icarus
def test_streams_are_arrays():
    design = gaus_hls.compile("""
      func.func @f(%a: memref<i8> {gaus.stream = 2}, %b: memref<i8> {gaus.stream = 2}) {
        affine.for %i = 0 to 3 {
          %x = affine.load %a[] : memref<i8>
          %y = arith.addi %x, %x : i8
          affine.store %y, %b[] : memref<i8>
        }
        return
      }""")
    assert design.simulate([1, 2, 3]).tolist() == [2, 4, 6]


@needs_icarus
def test_wrong_hardware_raises(tmp_path):
    (tmp_path / "l.toml").write_text('version = 1\n[operators]\n"arith.addi" = { module = "plus" }')
    (tmp_path / "plus.sv").write_text("""
      module plus(input clk, ce, valid, input [7:0] in0, in1, output [7:0] out0);
        assign out0 = in0 - in1;
      endmodule""")
    text = "func.func @f(%x: i8, %y: i8) -> i8 { %z = arith.addi %x, %y : i8  return %z : i8 }"
    with pytest.warns(UserWarning, match="which you must supply"):
        design = gaus_hls.compile(text, library=tmp_path / "l.toml")
    with pytest.raises(GausError, match=r"is 3 .* in hardware, but 7"):
        design.simulate(5, 2, verilog=[tmp_path / "plus.sv"])


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([SCALE], {"libary": "ecp5"}, "unknown option 'libary'; did you mean 'library'"),
        ([SCALE], {"top": "other"}, "there is no function 'other'"),
        ([SCALE, [1]], {}, "example_inputs"),
        ([abs], {}, "but no builtin_function"),
        (["func.func @f() {\n  oops\n}"], {}, "<module>:2:3: error: custom op 'oops' is unknown"),
    ],
)
def test_mistakes_are_named(given, options, message):
    with pytest.raises(GausError, match=message):
        gaus_hls.compile(*given, **options)
