"""The estimate of the area, against what Yosys builds."""

import pytest

import gaus_hls
from gaus_pass.characterize.ecp5 import Ecp5
from tests.differential.stimulus import any_word

pytestmark = pytest.mark.usefixtures("check_hardware")


def extended_product(left, right, width):
    """Each factor is a cast and its type."""
    return f"""func.func @k(%x: {left[1]}, %y: {right[1]}) -> i{width} {{
      %p = arith.{left[0]} %x : {left[1]} to i{width}
      %q = arith.{right[0]} %y : {right[1]} to i{width}
      %m = arith.muli %p, %q : i{width}
      return %m : i{width}
    }}"""


def estimated_and_built(text, folder):
    design = gaus_hls.compile(text)
    (folder / "k.sv").write_text(design.verilog)
    cells = Ecp5().synthesize(folder / "k.sv", "k")
    return design.area, {
        "dsp": cells["MULT18X18D"],
        "bram": cells["DP16KD"] + cells["PDPW16KD"],
        "lut": cells["LUT4"] + 2 * cells["CCU2C"],
        "ff": cells["TRELLIS_FF"],
    }


def test_a_product_of_two_bytes_takes_one_dsp_and_little_else(tmp_path):
    byte = "extsi", "i8"
    estimated, built = estimated_and_built(extended_product(byte, byte, 32), tmp_path)
    assert estimated["dsp"] == built["dsp"] == 1
    assert built["lut"] <= 20 and estimated["ff"] == built["ff"] <= 60


@pytest.mark.parametrize(
    "left, right, width, dsps",
    [
        (("extsi", "i32"), ("extsi", "i32"), 64, 4),
        (("extsi", "i20"), ("extui", "i8"), 64, 2),
        (("extui", "i30"), ("extsi", "i7"), 48, 2),
        (("extsi", "i18"), ("extui", "i17"), 64, 1),
    ],
)
def test_signs_cost_no_further_dsps(check_hardware, left, right, width, dsps):
    text = extended_product(left, right, width)
    assert gaus_hls.compile(text).area["dsp"] == dsps
    assert all(check_hardware(text, seed=each, draw=any_word).right for each in range(4))


def test_buffers_and_tables_count_as_block_rams(tmp_path):
    words = ", ".join(str(each * 40503 % 32749) for each in range(2048))
    text = f"""memref.global constant @t : memref<2048xi16> = dense<[{words}]>
    func.func @k(%a: memref<3000xi32>) {{
      %t = memref.get_global @t : memref<2048xi16>
      %b = memref.alloca() : memref<3000xi32>
      affine.for %i = 0 to 3000 {{
        %x = affine.load %a[%i] : memref<3000xi32>
        affine.store %x, %b[2999 - %i] : memref<3000xi32>
      }}
      affine.for %i = 0 to 2048 {{
        %x = affine.load %b[%i] : memref<3000xi32>
        %y = affine.load %t[%i] : memref<2048xi16>
        %z = arith.extui %y : i16 to i32
        %s = arith.addi %x, %z : i32
        affine.store %s, %a[%i] : memref<3000xi32>
      }}
      return
    }}"""
    estimated, built = estimated_and_built(text, tmp_path)
    assert estimated["bram"] == built["bram"] > 2
    assert 0.6 < estimated["lut"] / built["lut"] < 1.6


def test_the_kind_of_a_ram_follows_all_its_columns(tmp_path):
    text = """func.func @k(%a: memref<512xi32>, %o: memref<512xi1>) {
      %b = memref.alloca() : memref<512xi32>
      affine.for %i = 0 to 512 {
        %x = affine.load %a[%i] : memref<512xi32>
        affine.store %x, %b[511 - %i] : memref<512xi32>
      }
      affine.for %i = 0 to 512 {
        %x = affine.load %b[%i] : memref<512xi32>
        %y = arith.trunci %x : i32 to i1
        affine.store %y, %o[%i] : memref<512xi1>
      }
      return
    }"""
    estimated, built = estimated_and_built(text, tmp_path)
    assert estimated["bram"] == built["bram"]
