import shutil

import numpy as np
import pytest

from gaus_hls.sim.command import main
from tests.dialect_adapters.software.building.test_lowering import SCALE, each_word

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")


@pytest.fixture
def gaus_sim(tmp_path, capsys, monkeypatch):
    """Returns all that it prints."""
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, status=0):
        (tmp_path / "kernel.mlir").write_text(text)
        found, printed = main(["kernel.mlir", *flags]), "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run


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
        (["--options", "flaten"], "did you mean 'flatten'"),
    ],
)
def test_a_wrong_flag_is_named(gaus_sim, flags, message):
    np.save("short.npy", np.arange(3))
    assert message in gaus_sim(SCALE, *flags, status=1)


def test_without_a_simulator_it_says_what_to_install(gaus_sim, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt install iverilog" in gaus_sim(SCALE, status=1)
