"""The judge passes right hardware, and notices each way of being wrong."""

import operator
import random
from dataclasses import replace

import pytest
import softfloatpy

from tests.differential.judge import Outcome
from tests.differential.native import NativeError, Program
from tests.differential.signature import signature_of
from tests.differential.stimulus import Run, any_word, runs_of
from tests.differential.words import distance

ROW = "memref<2xi8>"
COPY = f"""func.func @copy(%a: {ROW}, %k: i8) {{
  %v = affine.load %a[0] : {ROW}
  %w = arith.addi %v, %k : i8
  affine.store %w, %a[1] : {ROW}
  return
}}"""
# It reads in the cycle `at[0]`, writes in `at[1]`, and ends in `at[2]`.
BY_HAND = """module copy(input ap_clk, ap_rst, ap_start, output ap_ready, ap_done, ap_idle,
    input [7:0] arg1, arg0_q0, output arg0_address0, arg0_ce0, arg0_we0, output [7:0] arg0_d0);
  reg [2:0] at;
  always @(posedge ap_clk) at <= ap_rst ? 0 : {at[1:0], ap_start && ap_idle};
  assign ap_idle = at == 0, ap_ready = at[2], ap_done = at[2];
  assign arg0_ce0 = |at[1:0], arg0_we0 = at[1], arg0_address0 = at[1], arg0_d0 = arg0_q0 + arg1;
endmodule"""


@pytest.mark.usefixtures("check_hardware")
@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("", "", None),
        ("q0 + arg1", "q0 - arg1", "wrong: word 1 of arg0 is 0x"),
        ("|at[1:0], arg0_we0 = at[1]", "at[0] | at[2], arg0_we0 = at[2]", "is x in run 0"),
        ("ap_ready = at[2]", "ap_ready = at[0]", "is x in run 0"),
        ("ap_done = at[2]", "ap_done = |at[2:1]", "no call under way"),
        ("ap_done = at[2]", "ap_done = 0", "has not ended"),
        ("ap_rst ? 0 : ", "", "is unknown"),
        ("{at[1:0],", "at[2] ? 3'bx : {at[1:0],", "is unknown"),
    ],
)
def test_the_bench_is_hostile(tmp_path, old, new, fault):
    signature = signature_of(COPY)
    outcome = Outcome(COPY, signature, runs_of(signature, {1: 5}), BY_HAND.replace(old, new))
    outcome.simulate(tmp_path, most_cycles=100)
    assert fault in outcome.fault if fault else outcome.right


def test_a_run_may_take_two_cycles_more_than_promised(check_hardware):
    outcome = check_hardware(COPY, arguments={0: [3, 0], 1: -5})
    assert outcome.right and outcome.words == [[3, 0xFE]]
    assert outcome.cycles == outcome.promised + 1
    assert replace(outcome, promised=outcome.cycles - 2).right
    assert replace(outcome, promised=outcome.cycles - 3).fault.startswith("late")


@pytest.mark.parametrize("stalls", [0, 50])
def test_banks_streams_and_odd_words_reach_both_sides(check_hardware, stalls):
    banks = '[{dim = 0, kind = "block", factor = 2}, {dim = 1, kind = "cyclic", factor = 3}]'
    text = f"""func.func @f(%a: memref<3x4xi12> {{gaus.partition = {banks}}}, %x: bf16,
        %in: memref<i12> {{gaus.stream = 2}}, %out: memref<i12> {{gaus.stream = 2}},
        %n: index) -> (bf16, index) {{
      affine.for %i = 0 to 12 {{
        %v = affine.load %a[%i mod 3, %i floordiv 3] : memref<3x4xi12>
        affine.store %v, %out[] : memref<i12>
        %w = affine.load %in[] : memref<i12>
        affine.store %w, %a[%i mod 3, %i floordiv 3] : memref<3x4xi12>
      }}
      %y = arith.mulf %x, %x : bf16
      return %y, %n : bf16, index
    }}"""
    outcome = check_hardware(text, arguments={0: range(12), 4: -1}, draw=any_word, stalls=stalls)
    assert outcome.fault is None and outcome.words[2][:4] == [0, 4, 8, 1]


@pytest.mark.usefixtures("needs_mlir")
def test_a_word_that_was_never_written_has_no_meaning(tmp_path):
    text = COPY.replace("%v = affine.load %a", f"%t = memref.alloca() : {ROW}\n%v = affine.load %t")
    with pytest.raises(NativeError, match="never written"):
        Program([text], tmp_path).run(0, runs_of(signature_of(text)))


@pytest.mark.usefixtures("needs_mlir")
@pytest.mark.parametrize(
    ("mode", "theirs"),
    [
        ("to_nearest_even", "NEAR_EVEN"),
        ("downward", "MIN"),
        ("upward", "MAX"),
        ("toward_zero", "MIN_MAG"),
        ("to_nearest_away", "NEAR_MAX_MAG"),
    ],
)
def test_rounding_modes_are_those_of_softfloat(tmp_path, mode, theirs):
    ops = {
        "addf": operator.add,
        "subf": operator.sub,
        "mulf": operator.mul,
        "divf": operator.truediv,
    }
    lines = "".join(f"%{op} = arith.{op} %x, %y {mode} : f32\n" for op in ops)
    text = f"""func.func @f(%x: f32, %y: f32) -> (f32, f32, f32, f32, f16) {{
      {lines} %half = arith.truncf %x {mode} : f32 to f16
      return %addf, %subf, %mulf, %divf, %half : f32, f32, f32, f32, f16
    }}"""
    rng = random.Random(0)
    calls = [  # Few bits, so that there are ties.
        {n: any_word(rng, "f32") >> (shift := rng.randrange(23)) << shift for n in (0, 1)}
        for _ in range(3000)
    ]
    [results] = Program([text], tmp_path).run(0, [Run({}, calls)])
    before = softfloatpy.get_rounding_mode()
    softfloatpy.set_rounding_mode(softfloatpy.RoundingMode[theirs])
    try:
        for call, *found in zip(calls, *results, strict=True):
            x, y = (softfloatpy.Float32.from_bytes(each.to_bytes(4)) for each in call.values())
            exact = [*(op(x, y) for op in ops.values()), softfloatpy.f32_to_f16(x)]
            for word, expected, element in zip(found, exact, ["f32"] * 4 + ["f16"], strict=True):
                assert not distance(word, int.from_bytes(expected.to_bytes()), element)
    finally:
        softfloatpy.set_rounding_mode(before)
