"""The hardware of a schedule that was bound for its area."""

import json
import re

import pytest

import gaus_hls
from benchmarks.hardware.wide import Wide, butterflies, filter_bank, pruned_layers
from gaus_hls.codegen.multiplexers import Multiplexers
from gaus_hls.codegen.registers import RegisterShare, Tenant, build_registers
from gaus_hls.rtl.netlist import ONE, driver, port, wire

BODIES = [Wide(butterflies, 16, 6), Wide(pruned_layers, 12, 6), Wide(filter_bank, 19, 9)]


@pytest.mark.parametrize("body", BODIES, ids=str)
@pytest.mark.parametrize("target", ["", "library=ecp5 cycle-time=10"])
def test_a_wide_body_gives_the_words_of_native_code(check_hardware, body, target):
    text, units = body.source()
    assert check_hardware(text, f"units={units} effort=0.2 {target}").fault is None


def register_bits(verilog):
    widths = re.findall(r"reg +(?:\[(\d+):0\])? +value_\d+", verilog)
    return sum(int(each or 0) + 1 for each in widths)


@pytest.mark.parametrize("body", BODIES, ids=str)
def test_it_is_smaller_than_under_registers_and_as_large_as_reported(body, tmp_path):
    text, units = body.source()
    ours = gaus_hls.compile(text, units=units, report=str(report := tmp_path / "r.json"))
    other = gaus_hls.compile(text, units=units, objective="registers", effort=0.3)
    assert ours.cycles == other.cycles and ours.area["dsp"] <= other.area["dsp"]
    assert ours.area["lut"] + ours.area["ff"] < 0.9 * (other.area["lut"] + other.area["ff"])
    (region,) = json.loads(report.read_text())["regions"]
    assert region["options"]["objective"] == "area" and region["cost"] == sum(
        region["area"].values()
    )
    assert (region["engine"], region["device"]) == ("numba", "cpu")
    assert region["area"]["registers"] == pytest.approx(register_bits(ours.verilog), rel=0.06)


def test_a_carried_sum_takes_one_register_however_late_it_is_read(tmp_path):
    text = """func.func @dot(%a: memref<64xi32>, %b: memref<64xi32>) -> i32 {
      %zero = arith.constant 0 : i32
      %r = affine.for %i = 0 to 32 iter_args(%s = %zero) -> i32 {
        %x = affine.load %a[2 * %i] : memref<64xi32>
        %y = affine.load %a[2 * %i + 1] : memref<64xi32>
        %t = arith.xori %x, %y : i32
        %u = arith.addi %s, %t : i32
        affine.yield %u : i32
      }
      return %r : i32
    }"""
    design = gaus_hls.compile(text, report=str(report := tmp_path / "r.json"))
    reported = sum(each["area"]["registers"] for each in json.loads(report.read_text())["regions"])
    assert 64 <= reported == register_bits(design.verilog) < 80


def registers_of(*tenants):
    """For each (source, time, life, has_slack) at II 4, the number of the register that it gets."""
    made = [Tenant(RegisterShare(0, e[3]), e[0], wire(8), *e[1:3]) for e in tenants]
    build_registers(made, 4, lambda _: port(1), ONE, Multiplexers())
    drivers = [driver(each.read) for each in made]
    return [drivers.index(each) for each in drivers]


def test_the_netlist_parts_values_that_must_not_share():
    one, other = port(8), port(8)
    assert registers_of((one, 0, 2, True), (other, 2, 2, True)) == [0, 0]
    assert registers_of((one, 0, 3, True), (other, 2, 2, True)) == [0, 1]
    assert registers_of((one, 0, 1, True), (other, 5, 4, True)) == [0, 1]
    assert registers_of((one + 1, 0, 1, False), (other, 1, 1, True), (one + 1, 2, 1, False)) == [
        0,
        1,
        0,
    ]


def test_no_multiplexer_is_saved_by_another_port():
    stores = "".join(f"memref.store %x{n}, %m[%i{n}] : memref<8xi32>\n" for n in range(4))
    arguments = ", ".join(f"%x{n}: i32, %i{n}: index" for n in range(4))
    text = f"func.func @f(%m: memref<8xi32> {{gaus.ports = 2}}, {arguments}) {{\n{stores}return }}"
    verilog = gaus_hls.compile(text).verilog
    assert "arg0_we0" in verilog and "arg0_address1" not in verilog
