"""Errors and warnings name the line of C, and say what to write."""

import re
import sys

import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("int f(int n) {\n return n ? f(n - 1) * n : 1; }", "'f' is recursive.*write a loop"),
        (
            "int g(int); int f(int n) { return g(n); }\nint g(int n) { return n ? f(n / 2) : 1; }",
            "'f' is recursive",
        ),
        (
            "#include <stdlib.h>\nint f(int n) { int *p = malloc(n); return *p; }",
            "'malloc' cannot be built.*declare an array",
        ),
        ("int f(long at) {\n return *(int *)at; }", "cannot become a pointer.*derive it from"),
        ("int *p; int f(void) {\n return *p; }", "not known which object.*derive it from"),
        ("\nint f(int **rows) { return **rows; }", "'rows' cannot be a port.*pass arrays"),
        ("int f(int n) {\n int a[n]; a[0] = n; return a[0]; }", "give it its largest size"),
        ("int g(int); int f(int n) {\n return g(n); }", "'g' has no body here.*#include"),
        ("extern int e; int f(void) {\n return e; }", "'e' is defined elsewhere"),
        (
            "int f(int n) { if (n & 1) goto in;\n while (n < 9) { n += 2; in: n++; } return n; }",
            "second entry.*with a flag",
        ),
        ("double f(double x) {\n return (long double)x / 3; }", "'long double' is not built"),
        ("int f(int n) {\n return m; }", "undeclared identifier 'm'"),
        ('\n#include "absent.h"', "'absent.h' file not found"),
        (
            "void f(int a[4]) { for (int i = 0; i < 4; i++) {\n#pragma HLS pipeline II=x\n"
            "a[i]++; } }",
            "'ii' must be a constant",
        ),
        (
            "void f(int a[4]) {\n#pragma HLS array_partition variable=b complete\na[0]++; }",
            "there is no variable 'b'",
        ),
    ],
)
def test_what_cannot_be_built_is_an_error_at_its_line(opt_c, text, expected):
    said = opt_c(text, "--top=f", "--gaus-compile", status=1).err
    assert re.search(rf"(?m)^k\.c:2:\d+: error: .*{expected}", said), said


def test_what_the_top_function_does_not_reach_may_be_any_c(opt_c):
    text = "#include <stdlib.h>\nint f(int x) { return x + 1; }\nint main() { free(malloc(f(1))); }"
    assert "func.func @f(" in opt_c(text, "--top", "f").out
    assert "did you mean 'main'" in opt_c(text, "--top", "mian", status=1).err
    assert "choose among f, g with --top" in opt_c("void f() {} void g() {}", status=1).err


def test_an_error_in_a_header_names_the_header(opt_c, tmp_path):
    (tmp_path / "h.h").write_text("\n\nstatic int g(int n) { return g(n); }")
    said = opt_c('#include "h.h"\nint f(int n) { return g(n); }', status=1).err
    assert re.search(r"h\.h:3:\d+: error: 'g' is recursive", said)


def test_a_missing_extra_gives_the_command_that_installs_it(opt_c, monkeypatch):
    monkeypatch.setitem(sys.modules, "clang", None)
    assert "pip install 'gaus-pass[c]'" in opt_c("int f() { return 1; }", status=1).err


def test_the_scheduler_and_the_report_point_at_the_c(opt_c, tmp_path):
    text = """float f(float a[64]) {
      float sum = 0;
      for (int i = 0; i < 64; i++) {
        #pragma HLS pipeline II=1
        sum += a[i] * a[i];
      }
      return sum;
    }"""
    said = opt_c(text, "--gaus-compile=explain report=r.html").err
    assert re.search(r"k\.c:3:\d+: warning: target II 1", said)
    assert set(re.findall(r"(?m)^(\S+?):[\d:]* (?:warning|remark|note)", said)) == {"k.c"}
    page = (tmp_path / "r.html").read_text()
    assert "k.c:5" in page and "sum += a[i] * a[i];" in page


def test_what_builds_nothing_is_named(opt_c):
    text = '#include <stdio.h>\nvoid f(int *p, volatile int v) {\nputs("a");\np[3] = v; }'
    said = opt_c(text).err
    assert re.search(r"k\.c:3:\d+: warning: 'puts' builds no hardware", said)
    assert "'volatile' is not carried out" in said and "'p' is taken to have 4 elements" in said
