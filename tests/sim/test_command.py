import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from tests.codegen.test_lowering import PIPELINED, SCALE, each_word

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


def test_it_prints_the_cycles_beside_the_promise(gaus_sim):
    assert gaus_sim(SCALE).splitlines() == [
        "@scale takes 24 cycles in Icarus; gaus.cycles is 23.",
        "All 64 words match the sequential run.",
    ]


def test_it_takes_data_and_keeps_the_bench_and_a_waveform(gaus_sim, tmp_path):
    np.save("a.npy", np.arange(16))
    gaus_sim(SCALE, "--arg", "0=a.npy", "--arg", "2=-1", "--keep", "my bench", "--waveform")
    kept = tmp_path / "my bench"
    words = [int(each, 16) for each in (kept / "arg1_out0.hex").read_text().split()]
    assert words == [-n * n % 2**32 for n in range(16)]
    assert "ap_done" in (kept / "waveform.vcd").read_text() and (kept / "bench.sv").exists()


def test_a_mismatch_names_the_first_wrong_word(gaus_sim, tmp_path):
    (tmp_path / "l.toml").write_text('version = 1\n[operators]\n"arith.addi" = { module = "plus" }')
    (tmp_path / "plus.sv").write_text("""
      module plus(input clk, ce, valid, input [31:0] in0, in1, output [31:0] out0);
        assign out0 = in0 == 5 ? 7 : in0 + in1;
      endmodule""")
    np.save("a.npy", np.arange(64))
    text, flags = each_word("%r = arith.addi %x, %y : i32"), ["--options", "library=l.toml"]
    assert "needs the external module plus" in gaus_sim(text, *flags, status=1)
    said = gaus_sim(
        text, *flags, "--verilog", "plus.sv", "--arg=0=a.npy", "--arg=1=a.npy", status=1
    )
    assert "arg2[5] is 7 (0x7) in hardware, but 10 (0xa) in the sequential run" in said


def test_random_integers_are_narrowed_until_they_serve_as_subscripts(gaus_sim):
    body = "%n = arith.index_cast %x : i32 to index\n%r = memref.load %b[%n] : memref<64xi32>"
    assert "All 384 words match" in gaus_sim(each_word(body))
    np.save("far.npy", np.full(64, 64))
    said = gaus_sim(each_word(body), "--arg", "0=far.npy", status=1)
    assert "kernel.mlir:6:6: error: in the sequential run, the subscripts [64] lie outside" in said


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--arg", "0=short.npy"], "has the shape [16], not [3]"),
        (["--arg", "2=1.5"], "holds i32, not float64"),
        (["--arg", "2=5000000000"], "does not fit in i32"),
        (["--arg", "7=1"], "there are 3"),
        (["--arg", "0=kernel.mlir"], "cannot read 'kernel.mlir' as a .npy file"),
        (["--top", "scael"], "did you mean 'scale'"),
        (["--waveform"], "needs --keep"),
        (["--stalls", "100"], "from 0 to 99"),
        (["--tolerance", "nan"], "at least 0"),
        (["--save", "kernel.mlir"], "cannot make the folder"),
        (["--options", "flaten"], "did you mean 'flatten'"),
    ],
)
def test_a_wrong_flag_is_named(gaus_sim, flags, message):
    np.save("short.npy", np.arange(3))
    assert message in gaus_sim(SCALE, *flags, status=1)


def test_without_a_simulator_it_says_what_to_install(gaus_sim, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt install iverilog" in gaus_sim(SCALE, status=1)


def test_three_runs_give_the_interval(gaus_sim):
    assert "a call every 25 cycles" in gaus_sim(SCALE, "--runs", "3")
    assert "a call every 2 cycles" in gaus_sim(PIPELINED, "--runs", "5")


def test_outputs_are_saved_in_the_types_and_shapes_of_the_source(gaus_sim):
    text = """func.func @f(%a: memref<2x3xi12>, %x: i12, %y: bf16, %z: i70) -> (bf16, i70) {
      affine.store %x, %a[1, 0] : memref<2x3xi12>
      return %y, %z : bf16, i70
    }"""
    np.save("a.npy", np.arange(6).reshape(2, 3))
    gaus_sim(
        text, *(f"--arg={e}" for e in ("0=a.npy", "1=-5", "2=1.5", f"3={2**65 + 7}")), "--save=out"
    )
    saved = [np.load(f"out/{name}.npy") for name in ("arg0", "result0", "result1")]
    assert [each.tolist() for each in saved] == [[[0, 1, 2], [-5, 4, 5]], 1.5, [7, 2]]
    assert [each.dtype for each in saved] == [np.int16, np.float32, np.uint64]


BOUNDED = """func.func @f(%a: memref<64xi32>, %n: index) {
  affine.for %i = 0 to %n {
    %v = affine.load %a[%i] : memref<64xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %a[%i] : memref<64xi32>
  }
  return
}"""
ROOT = "func.func @f(%x: f32) -> f32 {\n%q = math.sqrt %x : f32\nreturn %q : f32\n}"


@pytest.mark.parametrize("seed", range(4))
def test_random_data_is_chosen_so_that_the_run_shows_something(gaus_sim, seed):
    assert re.search(r"takes \d\d+ cycles", gaus_sim(BOUNDED, f"--seed={seed}"))
    assert "warning" not in gaus_sim(ROOT, f"--seed={seed}", "--runs=1")


def test_a_run_that_showed_nothing_does_not_pass(gaus_sim):
    said = gaus_sim(BOUNDED, "--arg", "1=0", status=1)
    assert "kernel.mlir:2:3: warning: this loop never ran" in said and "showed nothing" in said
    np.save("ones.npy", np.ones(64, int))
    assert "warning: no word changed" in gaus_sim(BOUNDED, "--arg", "0=ones.npy", status=1)
    assert "warning: every result is NaN" in gaus_sim(ROOT, "--arg", "0=-1.0", status=1)


def test_no_data_is_sought_that_hides_an_unwritten_word(gaus_sim):
    text = """func.func @f(%x: i32) -> i32 {
      %t = memref.alloca() : memref<i32>
      %v = affine.load %t[] : memref<i32>
      %r = arith.andi %v, %x : i32
      return %r : i32
    }"""
    assert re.search("mlir:3:12: error: .*never written", gaus_sim(text, "--runs=1", status=1))


def test_only_words_that_may_be_regrouped_have_a_tolerance(gaus_sim, tmp_path):
    text = """func.func @f(%a: memref<64xf32>, %x: f32) -> (f32, f32) {
      %r = affine.for %i = 0 to 64 iter_args(%s = %x) -> f32 {
        %v = affine.load %a[%i] : memref<64xf32>
        %w = arith.addf %s, %v fastmath<reassoc> : f32
        affine.yield %w : f32
      }
      %n = arith.negf %x : f32
      return %r, %n : f32, f32
    }"""
    assert re.search(r"largest error is \S+e-0\d, and the tolerance 0.0003", gaus_sim(text))
    assert "beyond the tolerance of 0" in gaus_sim(text, "--tolerance=0", "--runs=4", status=1)
    assert "tolerance" not in gaus_sim(text, "--no-prepare")
    (tmp_path / "l.toml").write_text('version = 1\n[operators]\n"arith.negf" = { module = "neg" }')
    (tmp_path / "neg.sv").write_text("""
      module neg(input clk, ce, valid, input [31:0] in0, output [31:0] out0);
        assign out0 = in0 ^ 32'h80000001;
      endmodule""")
    assert "result 1 is" in gaus_sim(text, "--options=library=l.toml", "--verilog=neg.sv", status=1)


def _working_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [link.parent] * os.readlink(link).startswith(str(folder))
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_folder_and_no_simulator(tmp_path, number):
    (temporary := tmp_path / "tmp").mkdir()
    text = SCALE.replace("affine.for", "affine.for %t = 0 to 1000000 { affine.for")
    (tmp_path / "k.mlir").write_text(text.replace("return", "}\nreturn"))
    start = "import signal; signal.signal(2, signal.default_int_handler)"  # A shell may ignore it.
    command = [
        sys.executable,
        "-c",
        f"{start}; from gaus_hls.sim.command import main; exit(main())",
    ]
    command += [tmp_path / "k.mlir", "--no-prepare", "--simulator=icarus", "--runs=1"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        while process.poll() is None and not (
            list(temporary.glob("*/*.vvp")) and _working_in(temporary)
        ):
            time.sleep(0.02)
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert not list(temporary.iterdir()) and not _working_in(temporary)


def test_an_interrupt_during_a_fork_is_not_lost(tmp_path):
    (tmp_path / "k.mlir").write_text(SCALE)
    script = """import os, signal
from gaus_hls.sim import command, simulators
signal.signal(2, signal.default_int_handler)
def simulate(*given, simulate=simulators.simulate):
    os.register_at_fork(after_in_parent=lambda: signal.raise_signal(2))
    simulate(*given)
simulators.simulate = simulate
exit(command.main())"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "k.mlir"]).returncode == 130


def test_random_integers_reach_the_highest_bits(gaus_sim):
    gaus_sim("func.func @f(%x: i64) -> i64 { return %x : i64 }", "--save=out")
    assert abs(np.load("out/result0.npy")) > 2**32


def test_a_random_stream_is_as_long_as_the_kernel_needs_but_the_users_may_run_out(gaus_sim):
    fifo = "memref<1xi8>"
    text = f"""func.func @f(%a: {fifo} {{gaus.stream = 2}}, %b: {fifo} {{gaus.stream = 2}}) {{
      affine.for %i = 0 to 1500 {{
        %v = affine.load %a[0] : {fifo}
        affine.store %v, %b[0] : {fifo}
      }}
      return
    }}"""
    assert "All 3,000 words match" in gaus_sim(text, "--stalls=30")
    np.save("few.npy", np.arange(5))
    assert re.search("mlir:3:14: error: .* more words", gaus_sim(text, "--arg=0=few.npy", status=1))
