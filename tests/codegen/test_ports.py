"""Vitis's other ports, and calls that overlap."""

import json
import re

import pytest

import gaus_hls
from gaus_pass import GausError
from tests.codegen.simulating import runs_right

pytestmark = pytest.mark.usefixtures("check_hardware")


def ports_of(verilog):
    head = re.search(r"module \w+\((.*?)\);", re.sub("//.*", "", verilog), re.DOTALL)[1]
    return {each for each in re.findall(r"(\w+)\s*(?:,|$)", head.strip()) if each[:3] != "ap_"}


def doubling(marks="", kind="memref<16xi32>", words=16):
    return f"""func.func @f(%a: {kind} {{{marks}}}) {{
      affine.for %i = 0 to {words} {{
        %v = affine.load %a[%i] : {kind}
        %w = arith.addi %v, %v : i32
        affine.store %w, %a[%i] : {kind}
      }}
      return
    }}"""


def test_a_slow_memory_lengthens_the_pipeline_but_keeps_its_rate():
    fast, slow = (runs_right(doubling(f"gaus.ports = 2, gaus.read_latency = {n}")) for n in (1, 4))
    assert slow[0].cycles[0] == fast[0].cycles[0] + 3


def test_a_two_port_ram_reads_on_port_0_and_writes_on_port_1():
    _, verilog = runs_right(doubling(kind="memref<16xi32, #hls.mem<bram_2p>>"))
    signals = {"address0", "ce0", "q0", "address1", "ce1", "we1", "d1"}
    assert ports_of(verilog) == {f"arg0_{each}" for each in signals}


def test_the_words_of_a_complete_partition_can_be_named_wires():
    marks = 'gaus.port = "v", gaus.wires, gaus.partition = [{dim = 0, kind = "complete"}]'
    _, verilog = runs_right(doubling(marks, "memref<2xi32>", 2), prepares=True)
    assert ports_of(verilog) == {f"v_{n}_{each}" for n in (0, 1) for each in ("i", "o", "o_ap_vld")}


def test_wires_are_refused_for_a_bank_of_many_words():
    with pytest.raises(GausError, match=r"gaus\.wires"):
        gaus_hls.compile(doubling("gaus.wires"))


def test_interface_pragmas_choose_the_ports(tmp_path):
    (source := tmp_path / "f.c").write_text("""void f(int *sum, int m[16], int k) {
#pragma HLS interface mode=ap_ovld port=sum
#pragma HLS interface ap_memory port=m latency=3
#pragma HLS interface ap_none port=k
  for (int i = 0; i < 16; i++) *sum += m[i] + k;
}""")
    design = gaus_hls.compile(source)
    wires = {"sum_i", "sum_o", "sum_o_ap_vld", "k"}
    assert ports_of(design.verilog) == {*wires, "m_address0", "m_ce0", "m_q0"}
    assert design.simulate([7], range(16), 2).tolist() == [7 + 120 + 32]
    source.write_text(source.read_text().replace("latency=3", ""))
    assert gaus_hls.compile(source).cycles == design.cycles - 2


ROW, STREAM = "memref<32xi32>", "memref<32xi32> {gaus.stream = 2}"
REVERSING = f"""func.func @f(%in: {STREAM}, %out: {STREAM}, %k: i32) attributes {{gaus.dataflow}} {{
  %b = memref.alloc() : {ROW}
  affine.for %i = 0 to 32 {{
    %v = affine.load %in[%i] : {ROW}
    affine.store %v, %b[%i] : {ROW}
  }}
  affine.for %i = 0 to 32 {{
    %v = affine.load %b[31 - %i] : {ROW}
    %w = arith.xori %v, %k : i32
    affine.store %w, %out[%i] : {ROW}
  }}
  return
}}"""


def test_calls_of_a_dataflow_function_come_at_the_reported_interval(tmp_path):
    design = gaus_hls.compile(REVERSING, report=tmp_path / "f.json")
    interval = json.loads((tmp_path / "f.json").read_text())["functions"][0]["interval"]
    verdict, _ = runs_right(REVERSING, prepares=True, runs=6)
    assert verdict.interval == interval < 0.6 * design.cycles


def test_overlapping_calls_keep_their_own_words_and_scalars_under_stalls():
    runs_right(REVERSING, prepares=True, runs=6, stalls=50)
