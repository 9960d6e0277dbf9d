"""Simulates a pipeline beside its combinational form in Icarus Verilog, and counts flip-flops."""

import random
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.hardware.designs import Design, Net


class Trace(NamedTuple):
    """Outputs in hexadecimal: the reference's for each input taken, and the pipeline's."""

    expected: list[str]
    produced: list[str]
    latency: int

    @property
    def is_equal(self) -> bool:
        known = all(re.fullmatch("[0-9a-f]+", value) for value in self.expected)
        return bool(self.expected) and known and self.produced == self.expected


class FlipFlops(NamedTuple):
    """Bits of data between stages, inside multi-cycle ops, and of the stages' enables."""

    data: int
    inner: int
    control: int


def count_flip_flops(verilog: str) -> FlipFlops:
    counts = {"data": 0, "inner": 0, "control": 0}
    for high, name in re.findall(r"^\s*reg\s+(?:\[(\d+):0\]\s+)?(\w+)", verilog, re.MULTILINE):
        kind = "control" if name.endswith("_enable") else "inner" if "_inner" in name else "data"
        counts[kind] += int(high or 0) + 1
    return FlipFlops(**counts)


def count_after_yosys(verilog: str) -> int:
    """All flip-flops that are left once Yosys has removed constant, unused and duplicate ones."""
    script = "read_verilog -sv dut.sv; synth -top dut -noabc; select -count t:$_*DFF*"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "dut.sv").write_text(verilog)
        log = subprocess.check_output(["yosys", "-p", script], cwd=folder, text=True)
    return int(re.findall(r"^(\d+) objects", log, re.MULTILINE)[-1])


def simulate(
    design: Design, verilog: str, *, stall: bool, cycles: int = 120, drain: int = 200, seed: int = 0
) -> Trace:
    """Runs the modules `dut` and `reference` of `verilog` on new random data in every cycle.

    The first third of the inputs come back to back, and the rest with gaps and stalls.
    """
    rng, width = random.Random(seed), sum(net.width for net in design.inputs)
    rows = []
    for cycle in range(cycles + drain):
        disturbed = cycles // 3 <= cycle < cycles
        go = cycle < cycles and not (disturbed and rng.random() < 0.25)
        stalled = stall and disturbed and rng.random() < 0.35
        rows.append(f"{(2 * go + stalled) << width | rng.getrandbits(width):x}\n")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stimulus.hex").write_text("".join(rows))
        Path(folder, "bench.sv").write_text(verilog + _testbench(design, stall, len(rows)))
        subprocess.run(["iverilog", "-g2012", "-o", "bench", "bench.sv"], cwd=folder, check=True)
        log = subprocess.check_output(["vvp", "-n", "bench"], cwd=folder, text=True)
    taken, done = (re.findall(rf"^{kind} (\d+) (\S+)$", log, re.M) for kind in ("taken", "done"))
    latency = int(done[0][0]) - int(taken[0][0]) if done else -1
    return Trace([value for _, value in taken], [value for _, value in done], latency)


def _slices(bus: str, nets: Sequence[Net]) -> str:
    slices, low = [], 0
    for net in nets:
        slices.append(f"{bus}[{low} +: {net.width}]")
        low += net.width
    return ", ".join(slices)


def _testbench(design: Design, stall: bool, cycles: int) -> str:
    in_width, out_width = (sum(n.width for n in nets) for nets in (design.inputs, design.outputs))
    inputs = _slices("data", design.inputs)
    return f"""
module bench;
  reg clk = 0, rst = 1, go = 0, stall = 0;
  reg [{in_width - 1}:0] data = 0;
  reg [{in_width + 1}:0] stimulus [0:{cycles - 1}];
  wire [{out_width - 1}:0] expected, produced;
  wire done;
  reference plain({inputs}, {_slices("expected", design.outputs)});
  dut piped({inputs}, {_slices("produced", design.outputs)}, clk, rst, go, {"stall, " * stall}done);
  initial begin
    $readmemh("stimulus.hex", stimulus);
    #1 clk = 1;
    #1 clk = 0; rst = 0;
    for (int cycle = 0; cycle < {cycles}; cycle++) begin
      {{go, stall, data}} = stimulus[cycle];
      #1;
      if (go && !stall) $display("taken %0d %h", cycle, expected);
      if (done !== 0) $display("done %0d %h", cycle, produced);
      clk = 1;
      #1 clk = 0;
    end
  end
endmodule
"""
