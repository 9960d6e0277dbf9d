"""C goes through the commands to hardware, which is compared with the C compiler's code."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import gaus_hls
from gaus_hls.sim import simulators


def cycles(said):
    return int(re.search(r"takes ([\d,]+) cycles", said)[1].replace(",", ""))


def test_the_example_matches(sim_c):
    said = sim_c((Path(__file__).parents[3] / "examples" / "equalize.c").read_text())
    assert "words match" in said and "warning" not in said


def test_top_includes_and_defines_reach_both_sides(sim_c, opt_c, tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers" / "gain.h").write_text("#define GAIN (BASE + 1)")
    text = """#include <gain.h>
      void other(void) {}
      int scale(const unsigned char in[4], short out[4]) {
        for (int i = 0; i < 4; i++) out[i] = in[i] * GAIN;
        return ON;
      }"""
    flags = "--top", "scale", "-I", "my headers", "-DBASE=2", "-D", "ON"
    np.save("in.npy", np.array([1, 2, 3, 200], np.uint8))
    sim_c(text, *flags, "--arg", "0=in.npy", "--save", "saved")
    assert np.load("saved/arg1.npy").tolist() == [3, 6, 9, 600]
    assert np.load("saved/arg0.npy").dtype == np.uint8 and np.load("saved/result0.npy") == 1
    verilog = opt_c(text, *flags, "--gaus-compile").out
    assert all(each in verilog for each in ("module scale(", "in_address0", "out_we0"))
    design = gaus_hls.compile("k.c", top="scale", includes=["my headers"], defines=["BASE=4", "ON"])
    assert design.simulate([1, 2, 3, 200])[0].tolist() == [5, 10, 15, 1000]


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < n; i++) a[i % 8] += i;",
        "for (int j = 0; j < 3; j++) for (int i = 0; i < n; i++) a[(i + j) % 8] ^= i;",
        "for (int i = 0; i < n * 30000 - 119996; i++) a[i % 8] += i;",
        'for (int j = 0; j < 2; j++) { _Pragma("HLS pipeline") for (int i = n; i--;) a[j] += i; }',
        "a[0]++; if (n > 9) for (int i = 0; i < 5000; i++) a[i % 8] += i;",
    ],
)
def test_a_loop_takes_the_time_of_its_data_and_not_of_its_type(sim_c, opt_c, body):
    text = f"int f(unsigned a[8], unsigned short n) {{ {body} return a[1]; }}"
    assert cycles(sim_c(text, "--arg", "1=4")) < 60
    assert "gaus.wait" in opt_c(text, "--gaus-schedule", "--gaus-verify").out


def test_a_store_past_an_array_does_not_wrap_around(sim_c):
    text = """void f(const int keys[4], int counts[4]) {
      for (int i = 0; i < 4; i++) counts[(keys[i] & 3) + 1]++;
    }"""
    np.save("keys.npy", [0, 3, 3, 1])
    np.save("counts.npy", [0, 0, 0, 0])
    said = sim_c(text, "--arg", "0=keys.npy", "--arg", "1=counts.npy", "--save", ".")
    assert re.search(
        r"k\.c:2:\d+: warning: this may reach element 4 of 'counts', which has 4", said
    )
    assert np.load("arg1.npy").tolist() == [0, 1, 1, 0]


def test_a_loop_that_always_leaves_its_array_fails(sim_c):
    said = sim_c("void f(int a[4]) {\nfor (int i = 0; i <= 4; i++) a[i] = i; }", status=1)
    assert re.search(r"k\.c:2:\d+: warning: this reaches element 4 of 'a'", said)
    assert re.search(r"k\.c:2:\d+: error: in the sequential run", said)


def test_an_assertion_is_checked_in_the_c(sim_c):
    text = "#include <assert.h>\nint f(int x) { assert(x != 3); return x + 1; }"
    assert "x != 3" in sim_c(text, "--arg", "0=3", status=1).partition("error:")[2]


@pytest.mark.parametrize("type_", ["signed char", "_Bool", "long", "float", "double"])
def test_an_unrolled_table_needs_no_port(sim_c, type_):
    text = """static const TYPE TAPS[2][2] = {{0, -2.1}, {-0.0, 5}}, SAME[2] = {3, 3};
      static TYPE last[2] = {1, 4};
      TYPE f(const short in[32], TYPE out[32]) {
        for (int x = 0; x < 32; x++) {
          #pragma HLS pipeline II=1
          TYPE sum = last[1];
          for (int i = 0; i < 4; i++) sum += TAPS[i / 2][i % 2] * in[x] + SAME[i % 2];
          out[x] = sum;
        }
        return last[in[0] & 1] += 2;
      }"""
    said = sim_c(text, f"-DTYPE={type_}")
    assert "warning: target II" not in said and cycles(said) < 100


def test_a_run_that_proves_long_starts_again_in_verilator(sim_c, monkeypatch):
    if not shutil.which("verilator"):
        pytest.skip("needs Verilator")
    monkeypatch.setattr(simulators, "_LONG_RUN", 3000)
    text = "int f(int n, int d) { int x = n; while (n--) x = (x + 100000) / d; return x; }"
    assert " in Verilator" in sim_c(text, "--arg", "0=200", "--arg", "1=3")


@pytest.mark.parametrize(
    ("body", "interval"),
    [
        ("out[x & 1] = x * y;", 1),
        ("if (x & 1) out[1] = x * in[y & 1];", 2),
        ("out[0] = x; out[1] = x * y * y;", None),  # The writes of two calls would interleave.
    ],
)
def test_a_pipelined_function_may_write_after_it_is_ready(sim_c, body, interval):
    head = "void f(const unsigned in[2], unsigned x, unsigned y, unsigned out[2]) {"
    pragmas = "#pragma HLS pipeline\n#pragma HLS array_partition variable=out"
    said = sim_c(f"{head}\n{pragmas}\n{body} }}", "--runs", "6")
    assert "words match" in said and (not interval or f"a call every {interval} cycles" in said)


def test_names_may_be_keywords_of_verilog(sim_c):
    text = "int soft(int nettype, int wire, int interconnect[2]) { return nettype ^ wire; }"
    assert "words match" in sim_c(text)


@pytest.mark.parametrize("pragma", ["", "#pragma HLS array_partition variable=ODD"])
def test_a_pipelined_while_loop_may_call(sim_c, pragma):
    text = f"""static const unsigned ODD[2] = {{3, 5}};
      static unsigned step(unsigned x) {{
        #pragma HLS inline off
        {pragma}
        return x * ODD[x & 1];
      }}
      unsigned f(unsigned n, unsigned x) {{
        while (n) {{
          #pragma HLS pipeline
          x += step(n); n >>= 1;
        }}
        return x;
      }}"""
    assert "words match" in sim_c(text)


def test_a_callee_may_use_one_memory_on_both_sides_of_a_branch(sim_c):
    text = """static int pick(const int *a, int x) {
        #pragma HLS inline off
        if (x & 4) return a[x & 3] + 1;
        return a[x >> 3 & 3] ^ 5;
      }
      int f(const int a[4], int x) { return pick(a, x); }"""
    assert "words match" in sim_c(text)
