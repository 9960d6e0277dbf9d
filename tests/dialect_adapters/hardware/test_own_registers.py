"""Registers inside an op must keep step with those of the stages."""

import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


TABLE = """hw.module @dut(in %at: i2, in %data: i8, in %we: i1, in %go: i1, in %clk: !seq.clock,
    in %rst: i1, out y: i8, out done: i1) {
  %m = seq.hlmem @m %clk, %rst : <4xi8>
  seq.write %m[%at] %data wren %we {latency = 1 : i64} : !seq.hlmem<4xi8>
  %y, %done = pipeline.unscheduled(%a: i2 = %at) clock(%clk) reset(%rst) go(%go)
      entryEn(%e) -> (y: i8) {
    %word = seq.read %m[%a] rden %e {latency = 1 : i64} : !seq.hlmem<4xi8>
    pipeline.return %word : i8
  }
  hw.output %y, %done : i8, i1
}"""
BENCH = """module bench;
  reg clk = 0, rst = 1, we = 0, go = 0; reg [1:0] at = 0; reg [7:0] data = 0;
  wire [7:0] y; wire done;
  dut d(at, data, we, go, clk, rst, y, done);
  initial for (int n = -1; n < 12; n++) begin
    rst = n < 0; we = n >= 0 && n < 4; go = n >= 4 && n < 8; at = n; data = 10 + n;
    #1 if (done) $display("%0d", y);
    clk = 1; #1 clk = 0;
  end
endmodule"""


def test_a_registered_read_is_not_registered_again(gaus_opt, tmp_path):
    verilog = gaus_opt(TABLE, "--gaus-schedule", "--gaus-apply", "--export-verilog")
    (tmp_path / "bench.sv").write_text(verilog + BENCH)
    subprocess.run(["iverilog", "-g2012", "bench.sv"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["vvp", "a.out"], cwd=tmp_path).split() == [
        b"10",
        b"11",
        b"12",
        b"13",
    ]


def test_a_sum_of_three_beside_a_register_is_exported(gaus_opt):
    text = """hw.module @total(in %clk: !seq.clock, in %x: i4, out y: i4) {
      %y = seq.compreg %sum, %clk : i4
      %sum = comb.add %y, %x, %x : i4
      hw.output %y : i4
    }"""
    assert "module total" in gaus_opt(text, "--gaus-schedule", "--gaus-apply", "--export-verilog")
