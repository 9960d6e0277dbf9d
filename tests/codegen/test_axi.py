"""AXI designs, driven through their own drivers on the simulated board."""

import ctypes
import json
import runpy
import shutil
import subprocess

import numpy as np
import pytest

import gaus_hls
from gaus_pass import GausError
from tests.codegen.simulating import runs_right

pytestmark = pytest.mark.usefixtures("check_hardware")


def looped(head, trips, body, tail="return"):
    return f"func.func @f{head} {{\n affine.for %i = 0 to {trips} {{\n{body}\n }}\n {tail}\n}}"


def saxpy(words):
    row = f"memref<{words}xi32>"
    return looped(
        f'(%k: i32 {{gaus.port = "k"}}, %x: {row} {{gaus.port = "x"}}, %y: {row})',
        words,
        f"""%a = affine.load %x[%i] : {row}
        %b = affine.load %y[%i] : {row}
        %p = arith.muli %k, %a : i32
        %s = arith.addi %p, %b : i32
        affine.store %s, %y[%i] : {row}""",
    )


SUM = """func.func @f(%k: i64, %x: memref<40xi16>, %g: f32) -> (i64, f32) {
  %s = affine.for %i = 0 to 40 iter_args(%t = %k) -> i64 {
    %v = affine.load %x[%i] : memref<40xi16>
    %w = arith.extsi %v : i16 to i64
    %u = arith.addi %t, %w : i64
    affine.yield %u : i64
  }
  %h = arith.addf %g, %g : f32
  return %s, %h : i64, f32
}"""
TABLE = f'memref.global "private" constant @table : memref<80xi16> = dense<{list(range(-9, 71))}>\n'
WEIGHED = TABLE + looped(
    "(%y: memref<80xi16>)",
    80,
    """%t = memref.get_global @table : memref<80xi16>
    %w = affine.load %t[79 - %i] : memref<80xi16>
    %v = affine.load %y[%i] : memref<80xi16>
    %s = arith.muli %v, %w : i16
    affine.store %s, %y[%i] : memref<80xi16>""",
)
GATHER = looped(
    "(%at: memref<20xi8>, %x: memref<?xi64>, %y: memref<20xi64>)",
    20,
    """%n = affine.load %at[%i] : memref<20xi8>
    %j = arith.index_castui %n : i8 to index
    %v = memref.load %x[%j] : memref<?xi64>
    affine.store %v, %y[%i] : memref<20xi64>""",
)
STREAM = "memref<12xi16> {gaus.stream = 2}"


def filtered(condition):
    return looped(
        f"(%in: {STREAM}, %out: {STREAM})",
        12,
        f"""%v = affine.load %in[%i] : memref<12xi16>
        %zero = arith.constant 0 : i16
        %c = {condition}
        scf.if %c {{ affine.store %v, %out[%i] : memref<12xi16> }}""",
    )


def filled(board, words, dtype):
    buffer = board.allocate(len(words), dtype)
    buffer[:] = words
    return buffer


@pytest.fixture(scope="module")
def summing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    files = {"driver": folder / "f", "report": folder / "f.json"}
    return gaus_hls.compile(SUM, interface="axi", **files), folder


def test_the_registers_lie_where_vitis_puts_them(summing):
    report = json.loads((summing[1] / "f.json").read_text())
    offsets = {"ap_return_0": 0x10, "ap_return_1": 0x1C, "arg0": 0x24, "arg1": 0x30, "arg2": 0x3C}
    assert report["registers"] == offsets


@pytest.mark.skipif(not shutil.which("verilator"), reason="needs Verilator")
def test_the_verilog_passes_lint(tmp_path):
    for text in (WEIGHED, GATHER, filtered("arith.constant true")):
        (path := tmp_path / "f.sv").write_text(gaus_hls.compile(text, interface="axi").verilog)
        linted = subprocess.run(["verilator", "--lint-only", path], capture_output=True, text=True)
        assert (linted.returncode, linted.stderr) == (0, "")


def test_words_in_order_stream_at_the_rate_of_the_bus():
    verdict, _ = runs_right(saxpy(1500), "interface=axi", prepares=True, runs=1)
    assert 3000 < verdict.cycles[0] <= 1.2 * 3000


@pytest.mark.parametrize("stalls", [0, 70])
def test_bursts_stop_at_each_page_and_end_with_the_array(stalls):
    """The board puts each array near the end of a page, and its memory model checks the bursts."""
    runs_right(saxpy(600).replace("i32", "i64"), "interface=axi", stalls=stalls)


def test_an_array_of_unknown_size_is_read_word_by_word():
    design = gaus_hls.compile(GATHER, interface="axi")
    with design.board(stalls=30) as board:
        at, x = filled(board, range(95, -1, -5), np.uint8), filled(board, np.arange(96) << 40, "i8")
        design.driver(board, board.pause)(at, x, y := board.allocate(20, np.int64))
        assert y.tolist() == x[at].tolist() and not board.refusals


def test_the_written_python_driver_makes_calls(summing):
    design, folder = summing
    with design.board(stalls=40) as board:
        driver = runpy.run_path(folder / "f.py")["Driver"](board)
        x = filled(board, range(-30, 10), np.int16)
        assert driver(-(1 << 40), x, 0.75) == (-(1 << 40) - 420, 1.5)
        assert driver(arg0=5) == (-415, 1.5)


def test_the_driver_refuses_what_the_hardware_would_misread(summing):
    class Bus:
        def write(self, offset, word):
            assert 0 <= word < 1 << 32

    driver = summing[0].driver(Bus())
    with pytest.raises(ValueError, match="multiple of 2"):
        driver.set(arg1=0x1001)
    with pytest.raises(ValueError, match="does not fit"):
        driver.set(arg0=1 << 64)
    with pytest.raises(TypeError, match="never set: arg1, arg2"):
        driver(-1)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_header_makes_a_call(summing):
    design, folder = summing
    (folder / "main.c").write_text("""#include <stdint.h>
static uint32_t (*get)(int);
static void (*put)(int, uint32_t);
#define F_READ(bus, offset) ((void)bus, get(offset))
#define F_WRITE(bus, offset, word) ((void)bus, put(offset, word))
#include "f.h"
int64_t call(uint32_t (*g)(int), void (*p)(int, uint32_t), uint64_t x) {
  get = g, put = p;
  f_set_arg0(0, -7), f_set_arg1(0, x), f_set_arg2(0, 50.0f);
  f_start(0);
  return f_wait(0) ? 999 : f_get_ap_return_0(0) * (int64_t)f_get_ap_return_1(0);
}""")
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "main.c", "-o", "main.so"], cwd=folder, check=True)
    call = ctypes.CDLL(folder / "main.so").call
    call.restype = ctypes.c_int64
    with design.board() as board:
        get = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_int)(board.read)
        put = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_uint32)(board.write)
        x = filled(board, [-1] * 40, np.int16)
        assert call(get, put, ctypes.c_uint64(x.device_address)) == -4700
        assert call(get, put, ctypes.c_uint64(64)) == 999


@pytest.mark.parametrize("stalls", [0, 50])
@pytest.mark.parametrize("short", ["x", "arg2"])
def test_a_bus_error_ends_the_run_and_the_next_call_works(short, stalls):
    design = gaus_hls.compile(saxpy(100), interface="axi")
    with design.board(stalls=stalls) as board:
        driver = design.driver(board, board.pause)
        x, y = filled(board, range(100), np.int32), filled(board, [1] * 100, np.int32)
        with pytest.raises(RuntimeError, match="a bus error ended the run"):
            driver(k=2, **{"x": x, "arg2": y, short: board.allocate(50, np.int32)})
        assert board.read(0) == 1 << 8 | 4
        y[:] = 1
        driver(3, x, y)
        assert y.tolist() == list(range(1, 300, 3))


def test_a_write_that_fails_is_a_bus_error_too():
    fill = looped("(%k: i8, %y: memref<50xi8>)", 50, "affine.store %k, %y[%i] : memref<50xi8>")
    design = gaus_hls.compile(fill, interface="axi")
    with design.board() as board:
        with pytest.raises(RuntimeError, match="bus error"):
            design.driver(board, board.pause)(1, board.allocate(49, np.int8))
        assert "it wrote" in board.refusals[0]


def test_the_interrupt_the_strobes_and_the_restart_follow_vitis(summing):
    design = summing[0]
    with design.board() as board:
        driver = design.driver(board, board.pause)
        driver.set(0x11223344, filled(board, [0] * 40, np.int16), 0.0)
        board.write(0x25, b"\xaa\xbb")
        assert board.read(0x24) == 0x11BBAA44
        driver.start()
        board.pause()
        assert board.look("interrupt") == [0]
        assert [board.read(0), board.read(0)] == [0b1110, 0b0100]  # A read clears done and ready.

        driver.enable_interrupt()
        driver.start(auto_restart=True)
        for value in (5, 6):
            driver.set(arg0=value)
            for _ in range(3):  # The call that was running, and one that was reported late.
                board.pause()
                assert board.look("interrupt") == [1]
                driver.wait()
            assert driver.results()[0] == value
        driver.stop()
        while not driver.is_idle():
            pass
        driver.wait()
        board.pause()
        assert board.look("interrupt") == [0] and driver.is_idle()


@pytest.mark.parametrize(
    ("condition", "kept"),
    [("arith.constant true", range(1, 13)), ("arith.cmpi sgt, %v, %zero : i16", range(1, 10))],
    ids=["counted", "filtered"],
)
def test_the_words_of_each_call_are_one_packet(condition, kept):
    design = gaus_hls.compile(filtered(condition), interface="axi")
    with design.board(stalls=50) as board:
        for _ in range(2):
            board.send("arg0", [*kept, *[0] * (12 - len(kept))])
            design.driver(board, board.pause)()
        assert board.receive("arg1") == [list(kept)] * 2


def test_weights_can_stay_outside():
    design = gaus_hls.compile(WEIGHED, interface="axi", weights="outside")
    with design.board() as board:
        driver, y = design.driver(board, board.pause), filled(board, [2] * 80, np.int16)
        driver.load_weights(board.allocate)
        driver(y)
        assert y.tolist() == list(range(140, -20, -2))
        driver(table=filled(board, [-1] * 80, np.int16))
        assert y.tolist() == list(range(-140, 20, 2))


def test_a_buffer_that_does_not_fit_the_budget_is_left_out(tmp_path):
    square = "memref<64x64xi32>"
    text = f"""func.func @f(%a: {square}, %b: {square}) {{
      affine.for %i = 0 to 64 {{ affine.for %j = 0 to 64 {{
        %v = affine.load %a[%j, %i] : {square}
        %w = affine.load %a[%i, %j] : {square}
        %s = arith.addi %v, %w : i32
        affine.store %s, %b[%i, %j] : {square}
      }} }}
      return
    }}"""
    kinds = []
    for budget in (None, {"bram": 2, "lut": 3000}):
        report = tmp_path / "f.json"
        design = gaus_hls.compile(text, interface="axi", budget=budget, report=report)
        kinds.append(json.loads(report.read_text())["modules"][-1]["memories"][0]["kind"])
    assert kinds[0] == "AXI, buffer" != kinds[1] and design.area["bram"] <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"driver": "f"}, "interface=axi"), ({"interface": "avalon"}, "ap, axi|'ap'")],
)
def test_what_cannot_be_done_is_refused(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GausError, match=message):
        gaus_hls.compile(SUM, **options)
    assert not list(tmp_path.iterdir())
