# ruff: noqa: E501 (lines of MLIR and Verilog)

import shutil

import pytest

from gaus_hls.sim import simulators
from gaus_hls.sim.banks import layouts_of
from gaus_hls.sim.bench import Bench, BenchSettings
from gaus_hls.sim.comparison import compare
from gaus_hls.sim.data import choose_data
from gaus_hls.sim.reference.native import NativeReference
from gaus_pass.mlir import ir
from tests.codegen.simulating import runs_right

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


@pytest.mark.parametrize(
    "stated",
    [
        'memref<5x7xi9> {gaus.partition = [{dim = 0, kind = "block", factor = 2}, {dim = 1, kind = "cyclic", factor = 3}]}',
        'memref<5x7xi9> {gaus.partition = [{dim = 1, kind = "complete"}]}',
        "memref<5x7xi9, #hls.partition<[cyclic, block], [2, 3]>>",
        "memref<5x7xi9, affine_map<(d0, d1) -> (d0 floordiv 2, d1 mod 4, d0 mod 2, d1 floordiv 4)>>",
    ],
)
def test_each_spelling_of_banks_is_laid_out(stated):
    _, verilog = runs_right(f"""func.func @f(%a: {stated}, %b: memref<5x7xi9>) {{
      affine.for %i = 0 to 5 {{ affine.for %j = 0 to 7 {{
        %v = affine.load %a[%i, %j] : {stated.partition(" {")[0]}
        affine.store %v, %b[%i, %j] : memref<5x7xi9> }} }}
      return
    }}""")
    assert "arg0_5_q0" in verilog


def test_a_table_is_checked_against_its_source():
    """This fails if the compiler reverses a ROM, as the reference decodes the table itself."""
    runs_right("""memref.global "private" constant @t : memref<4xi32> = dense<[3, -1, 4, 100]>
    func.func @f(%i: index) -> i32 {
      %t = memref.get_global @t : memref<4xi32>
      %v = memref.load %t[%i] : memref<4xi32>
      return %v : i32
    }""")


def fault_of(module, inputs, outputs, body, folder, runs, stalls=0):
    """That of a Verilog module with these ports and this body, as the hardware of `module`."""
    ports = {name: (width, name in outputs) for name, width in (inputs | outputs).items()}
    head = "".join(f", {'output' if o else 'input'} [{w - 1}:0] {n}" for n, (w, o) in ports.items())
    (folder / "f.sv").write_text(f"module f(input ap_clk{head});\n{body}\nendmodule")
    [function], lines = ir.children(module.operation), []
    data = choose_data(function, NativeReference(function), {}, 0, runs)
    bench = Bench(ports, data, folder)
    bench.write("f", layouts_of(function), BenchSettings(most_cycles=200, stalls=stalls))
    simulators.simulate(
        "icarus", folder, [folder / "f.sv", folder / "bench.sv"], False, lines.append
    )
    return compare(bench.outputs(), data, 0)[0] if "END" in lines else lines[-1]


PORTS = {"ap_rst": 1, "ap_start": 1, "arg1": 8, "arg0_q0": 8}
OUTPUTS = {"ap_done": 1, "ap_ready": 1, "ap_return": 8, "arg0_d1": 8}
OUTPUTS |= {f"arg0_{each}": 1 for each in ("address0", "ce0", "address1", "ce1", "we1")}
SWAP = """func.func @f(%a: memref<1xi8>, %x: i8) -> i8 {
  %v = affine.load %a[0] : memref<1xi8>
  affine.store %x, %a[0] : memref<1xi8>
  %r = arith.addi %v, %x : i8
  return %r : i8
}"""


@pytest.mark.parametrize(
    ("cycles", "fault"),
    [
        ({}, None),
        ({"sample": 4}, "result 0 is x"),
        ({"write": 4}, "arg0 is written after ap_ready"),
        ({"read": 4}, "result 0 is x"),
        ({"read": 2}, "result 0 is x"),
        ({"catch": 3}, "result 0 is x"),
    ],
)
def test_only_what_the_protocol_promises_is_given(parse, tmp_path, cycles, fault):
    """Hardware for SWAP, written by hand, does each thing in the given cycle. It is ready in 3."""
    at = {"read": 1, "sample": 1, "write": 2, "catch": cycles.get("read", 1) + 1} | cycles
    body = f"""
      reg [2:0] t; reg [7:0] x, v, late;
      always @(posedge ap_clk) begin
        t <= ap_rst || ap_done ? 0 : t + (ap_start || t != 0);
        if (t == 1) x <= arg1;
        if (t == {at["sample"]}) late <= arg1;
        if (t == {at["catch"]}) v <= arg0_q0;
      end
      assign ap_ready = t == 3, ap_done = t == 6, ap_return = v + late;
      assign arg0_address0 = 0, arg0_ce0 = t == {at["read"]};
      assign arg0_address1 = 0, arg0_ce1 = t == {at["write"]}, arg0_we1 = 1, arg0_d1 = x;
    """
    found = fault_of(parse(SWAP), PORTS, OUTPUTS, body, tmp_path, runs=1)
    assert fault in found if fault else found is None


def test_each_fifo_of_an_array_has_its_own_ports(parse, tmp_path):
    fifos = 'memref<2x4xi8, "stream:2;ST">'
    module = parse(f"""func.func @f(%a: {fifos}, %b: {fifos}) {{
      %v = affine.load %a[1, 0] : {fifos}
      affine.store %v, %b[0, 3] : {fifos}
      return
    }}""")
    inputs = {"ap_rst": 1, "ap_start": 1, "arg0_1_dout": 8, "arg0_1_empty_n": 1, "arg1_0_full_n": 1}
    outputs = {"ap_done": 1, "ap_ready": 1, "arg0_1_read": 1, "arg1_0_write": 1, "arg1_0_din": 8}
    body = """assign {ap_done, ap_ready, arg0_1_read, arg1_0_write} = {4{ap_start && arg0_1_empty_n && arg1_0_full_n}};
      assign arg1_0_din = arg0_1_dout;"""
    assert fault_of(module, inputs, outputs, body, tmp_path, runs=3, stalls=40) is None
    outputs = {name.replace("1_0", "1_1"): width for name, width in outputs.items()}
    inputs["arg1_1_full_n"], body = inputs.pop("arg1_0_full_n"), body.replace("1_0", "1_1")
    assert "word 0 of arg1_0 is nothing" in fault_of(
        module, inputs, outputs, body, tmp_path, runs=3
    )
