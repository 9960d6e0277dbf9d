"""`#pragma HLS` becomes a directive, or a warning."""

import re

import pytest

LOOP = """#define TWO (1 + 1)
void f(int a[16], const unsigned char at[16]) {{
  for (int i = 0; i < 16; i++) {{
    {}
    a[at[i] % 16] += i;
  }}
}}"""


@pytest.mark.parametrize(
    ("pragma", "directive"),
    [
        ("pipeline", "gaus.pipeline = true"),
        ("PIPELINE II = TWO * 2 // fast enough", "gaus.target_ii = 4"),
        ("pipeline off", "gaus.pipeline = false"),
        ("unroll", "gaus.unroll = 0"),
        ("unroll \\\n factor=TWO", "gaus.unroll = 2"),
        ("dependence variable=a inter false", "gaus.independent"),
        ("dependence variable=a type=inter distance=3 dependent=true", "gaus.distance = 3"),
        ("array_partition variable=a cyclic factor=4", 'factor = 4 : i64, kind = "cyclic"'),
        ("array_partition variable=at type=complete dim=0", 'kind = "complete"'),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_pragma_becomes_a_directive(opt_c, pragma, directive, newline):
    printed = opt_c(LOOP.format(f"#pragma HLS {pragma}").replace("\n", newline))
    assert directive in printed.out and not printed.err


def test_a_macro_may_hold_a_pragma(opt_c):
    text = '#define FAST _Pragma("HLS pipeline II=3")\n' + LOOP.format("FAST")
    assert "gaus.target_ii = 3" in opt_c(text).out


@pytest.mark.parametrize(
    ("pragma", "expected"),
    [
        ("HLS bind_op variable=a op=add", "'#pragma HLS bind_op' is not carried out"),
        ("HLS pipline", "did you mean 'pipeline'"),
        ("HLS pipeline rewind", "'rewind' in '#pragma HLS pipeline' is not carried out"),
        ("HLS dataflow", "put it at the top of a function"),
        ("HLS dependence variable=a intra false", "only dependences between iterations"),
        ("acc loop", "'#pragma acc loop' is not carried out"),
    ],
)
def test_any_other_pragma_is_named_in_a_warning(opt_c, pragma, expected):
    printed = opt_c(LOOP.format(f"#pragma {pragma}"))
    assert re.match(rf"k\.c:4:\d+: warning: .*{expected}", printed.err), printed.err
    assert "gaus.independent" not in printed.out


def test_a_promise_about_one_array_says_nothing_of_another(opt_c):
    text = LOOP.format("#pragma HLS dependence variable=a inter false\nb[at[i] % 4]++;")
    printed = opt_c(text.replace("int a[16]", "int a[16], int b[4]"))
    assert "'b' needs one too" in printed.err and "gaus.independent" not in printed.out


def test_inline_off_keeps_a_function(opt_c):
    text = "static int g(int x) {{\n{}\nreturn x * x; }}\nint f(int x) {{ return g(x) + 1; }}"
    assert "call" not in opt_c(text.format("#pragma HLS inline")).out
    assert "call @g" in opt_c(text.format("#pragma HLS inline off"), "--gaus-prepare").out


TASKS = """
static void scale(const int *in, int *out) { for (int i = 0; i < 64; i++) out[i] = in[i] ^ 5; }
static void sum(const int *in, int *out) {
  for (int i = 0, total = 0; i < 64; i++) out[i] = total ^= in[SUBSCRIPT];
}
void f(const int a[64], int b[64]) {
#pragma HLS dataflow
  int between[64];
#pragma HLS stream variable=between depth=4
  scale(a, between);
  sum(between, b);
}"""


def test_tasks_run_side_by_side_through_a_stream(sim_c):
    assert 64 < int(re.search(r"takes (\d+) cycles", sim_c(TASKS, "-DSUBSCRIPT=i"))[1]) < 80


def test_an_array_that_is_read_out_of_order_is_no_stream(opt_c):
    said = opt_c(TASKS, "-DSUBSCRIPT=63-i", status=1).err
    assert re.search(
        r"k\.c:4:\d+: error: 'between' cannot be a FIFO: read 0 is of element 63", said
    )
