"""What cannot be built right is refused, and what the user must add is named."""

import pytest

from gaus_pass.tools import opt
from tests.codegen.test_lowering import SCALE


def filling(depth, written=6, read=6):
    return f"""func.func @f(%a: memref<8xi32>) {{
      %s = memref.alloca() {{gaus.stream = {depth}}} : memref<i32>
      affine.for %i = 0 to {written} {{
        %x = affine.load %a[%i] : memref<8xi32>
        memref.store %x, %s[] : memref<i32>
      }}
      affine.for %i = 0 to {read} {{
        %x = memref.load %s[] : memref<i32>
        affine.store %x, %a[7 - %i] : memref<8xi32>
      }}
      return
    }}"""


def test_a_local_stream_that_is_just_deep_enough_works(check_hardware):
    assert check_hardware(filling(6)).fault is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (filling(5), "a depth of 6 for"),
        (filling(8, read=7), "6 words are written, but 7 are read"),
        (filling(10**9), "too large to build"),
        ("func.func private @f(i32)", "there is nothing to build"),
        ("module {}", "there is nothing to build"),
    ],
    ids=["shallow", "counts", "deep", "declaration", "empty"],
)
def test_the_cause_of_a_refusal_is_named(gaus_opt, text, message):
    assert message in gaus_opt(text, "--gaus-compile", fails=True)


def test_calls_that_double_at_each_level_are_refused_before_they_are_built(gaus_opt):
    levels = "".join(
        f"""func.func private @level{n}(%x: i32) -> i32 {{
          %y = call @level{n - 1}(%x) : (i32) -> i32
          %z = call @level{n - 1}(%y) : (i32) -> i32
          return %z : i32
        }}"""
        for n in range(1, 26)
    )
    leaf = """func.func private @level0(%x: i32) -> i32 {
      %y = arith.muli %x, %x : i32
      return %y : i32
    }"""
    text = leaf + levels.replace("private @level25", "@level25")
    assert "calls built anew" in gaus_opt(text, "--gaus-schedule", "--gaus-lower", fails=True)


def test_a_module_that_the_user_must_supply_is_named(tmp_path, capsys):
    (source := tmp_path / "k.mlir").write_text(
        """func.func @f(%x: f32) -> f32 {
          %y = "acme.gamma"(%x) {gaus.latency = 9, gaus.pure} : (f32) -> f32
          return %y : f32
        }"""
    )
    flags = ["--allow-unregistered-dialect", "--gaus-compile", "-o", str(tmp_path / "k.sv")]
    assert opt.main([str(source), *flags]) == 0
    assert "the module 'gaus_acme_gamma_f32', which you must supply" in capsys.readouterr().err


def test_a_load_from_dram_is_not_sampled_before_its_latency(gaus_opt):
    text = """func.func @f(%a: memref<8xi32, #hls.mem<dram>>) -> i32 {
      %x = affine.load %a[3] {gaus.latency = 6} : memref<8xi32, #hls.mem<dram>>
      return %x : i32
    }"""
    flags = "--allow-unregistered-dialect", "--gaus-compile"
    assert "a load from DRAM cannot be built" in gaus_opt(text, *flags, fails=True)


@pytest.mark.parametrize("clock", [11, 12, 13])
def test_a_limited_unit_leaves_time_for_its_multiplexer(check_hardware, clock):
    options = f"library=ecp5 cycle-time={clock} units=multiplier:1"
    assert check_hardware(SCALE, options).fault is None


@pytest.mark.parametrize(("trips", "options"), [(5, "unroll=2"), (5, "unroll=0"), (1, "")])
def test_a_loop_that_is_a_task_stays_one_task(check_hardware, trips, options):
    stream = "memref<i32> {gaus.stream = 2}"
    text = f"""func.func @f(%in: {stream}, %x: i32) -> i32 attributes {{gaus.dataflow}} {{
      %r = affine.for %i = 0 to {trips} iter_args(%s = %x) -> i32 {{
        %a = memref.load %in[] : memref<i32>
        %b = memref.load %in[] : memref<i32>
        %d = arith.subi %a, %b : i32
        %t = arith.addi %s, %d : i32
        affine.yield %t : i32
      }}
      return %r : i32
    }}"""
    assert check_hardware(text, options).fault is None
