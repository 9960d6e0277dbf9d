"""What the frontend makes of C, as native code, beside what the C compiler makes of it."""

import pytest

from tests.frontends.c.__main__ import fault_of
from tests.frontends.c.checking import native_fault

HEADERS = "".join(f"#include <{e}.h>\n" for e in ("math", "stdbool", "stdint", "stdlib", "string"))
PROGRAMS = {
    "promotions": """
      void f(uint8_t a, int8_t b, unsigned c, int64_t d, int64_t out[8]) {
        out[0] = a * b; out[1] = ~a >> 1; out[2] = b < c; out[3] = c + d; out[4] = (bool)(a & 6);
        out[5] = b / 3 * 10 + b % 3; out[6] = (uint16_t)b >> 3; out[7] = -c >> 4;
      }""",
    "wide integers": """
      uint64_t f(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }""",
    "floats": """
      void f(float x, double y, int n, double out[6]) {
        out[0] = x * 0.1; out[1] = x * 0.1f; out[2] = (int)(y * 100); out[3] = n / 7 + n / 7.f;
        out[4] = x < 0.3 ? -y : y; out[5] = (float)y;
      }""",
    "exact math": """
      void f(const float a[8], double out[8][8]) {
        for (int i = 0; i < 8; i++) {
          float x = a[i] * 3;
          double all[] = {floorf(x), ceil(x), roundf(x), fabs(x), fminf(x, 1), sqrt(x * x),
                          fmodf(x, .7f), lrintf(x)};
          memcpy(out[i], all, sizeof all);
        }
      }""",
    "math at the edges": """
      static const float X[] = {0.f, -0.f, 1e-42f, -3.75f, 1, 3e38f, INFINITY, -INFINITY, NAN};
      static const int N[] = {0, 1, -20, 127, -127, -149, 200, -270, 1030, -1075, 2100, 1 << 30};
      void f(float out[9][12][4], double wide[9][12][3], int flags[9][12][6]) {
        for (int i = 0; i < 9; i++)
          for (int j = 0; j < 12; j++) {
            float x = X[i], *o = out[i][j];
            int *is = flags[i][j];
            o[0] = ldexpf(x, N[j]); o[1] = modff(x, o + 2); o[3] = frexpf(x, is);
            wide[i][j][0] = scalbn(x / 3., N[j]);
            wide[i][j][1] = frexp(wide[i][j][0], is + 1);
            wide[i][j][2] = fdim(x, N[j]) + hypotf(x, X[j % 9]);
            is[2] = isinf(x); is[3] = isnan(x); is[4] = isfinite(x); is[5] = !!signbit(x);
          }
      }""",
    "structs": """
      typedef struct { int16_t re, im; } complex;
      struct state { complex last[2]; unsigned mode : 3; int gain : 6; };
      static complex times(complex a, complex b) {
        return (complex){a.re * b.re - a.im * b.im, (unsigned)a.re * b.im + a.im * b.re};
      }
      complex f(struct state *s, complex x) {
        s->last[1] = s->last[0]; s->last[0] = x; s->mode++; s->gain >>= 1;
        return times(x, s->last[s->mode & 1]);
      }""",
    "punning": """
      uint32_t f(float x, uint32_t words[4]) {
        union { float real; uint32_t bits; uint8_t byte[4]; } u = {x};
        ((uint8_t *)words)[u.bits % 16] = u.byte[3];
        return *(uint32_t *)&x ^ ((uint16_t *)words)[3];
      }""",
    "pointers": """
      static void swap(int **a, int **b) { int *t = *a; *a = *b; *b = t; }
      long f(int a[8], int b[8]) {
        int *from = a, *to = b, *most = NULL;
        for (int n = 0; n < 3; n++, swap(&from, &to))
          for (int *p = from, *q = to + 8; p != from + 8; p++) *--q = *p / 2 + n;
        for (int *p = a; p < a + 8; p++) if (!most || *p > *most) most = p;
        return most - a;
      }""",
    "statements": """
      enum kind { ADD, SKIP, STOP = 5 };
      int f(const uint8_t code[16]) {
        int total = 0, at = 0;
      again:
        do switch ((enum kind)(code[at] & 7)) {
          case ADD: total += 3;
          default: total ^= at; break;
          case SKIP: continue;
          case STOP: if (total & 1) goto done;
        } while (++at < 16 && code[at] != 9);
        if (at < 15) { at++; goto again; }
      done:
        return total * 16 + at;
      }""",
    "state between calls": """
      int history[3] = {7};
      int f(int8_t x) {
        static unsigned calls = 2;
        memmove(history + 1, history, 2 * sizeof *history);
        history[0] = x;
        return history[2] + ++calls;
      }""",
    "function pointers": """
      static int twice(int x) { return 2 * x; }
      static int half(int x) { return x / 2; }
      static int (*const STEPS[])(int) = {twice, half};
      int f(int16_t x) { return (*STEPS[x & 1])(x) + abs(x) + __builtin_popcount(x); }""",
    "bytes": """
      void f(uint32_t a[6], uint8_t b[24], uint8_t n) {
        memcpy(b + 1, a + 1, n % 20); memset(a, n, 2 * sizeof(int)); memset(b + 21, 0xAB, 2);
      }""",
    "strings": """
      int f(char a[8], uint8_t b[8]) {
        char word[8] = "ab\\377";
        a[7] = 0; a[b[0] % 8] = 0; b[1] = a[1]; word[b[2] % 4] = a[0];
        int order = memcmp(a + 1, b + 1, b[3] % 7), other = strcmp(a, word);
        return strlen(a) * 16 + (order > 0) + 2 * (order < 0) + 4 * (other > 0) + 8 * !other;
      }""",
    "a buffer that is filled byte by byte": """
      uint32_t f(const uint8_t a[8]) {
        uint32_t words[2];
        for (int i = 0; i < 8; i++) ((uint8_t *)words)[i ^ 3] = a[i];
        return words[a[0] & 1];
      }""",
    "an effect in a parameter's size": """
      static int g(int n, int a[n++]) { return n + *a; }
      int f(int16_t x) { return g(1, &(int){x}); }""",
    "old style": "f(a, n) short *a; { *a += n & 7; return n >> 1; }",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_gives_the_words_of_the_c_compiler(write_c, name):
    assert native_fault(write_c(HEADERS + PROGRAMS[name]), "f") is None


def test_the_comparison_notices_a_difference(write_c):
    text = "int f(int x) {\n#ifdef OTHER\nx ^= 4;\n#endif\nreturn x; }"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", "cc -DOTHER")
        assert "in the sequential run" in native_fault(write_c(text))


@pytest.mark.parametrize("seed", range(24))
def test_random_programs_agree_with_the_c_compiler(write_c, tmp_path, seed):
    assert fault_of(seed, tmp_path, in_hardware=False) is None


@pytest.mark.parametrize("seed", (100, 102, 104, 105))
def test_random_programs_agree_in_hardware(sim_c, tmp_path, seed):
    assert fault_of(seed, tmp_path, in_hardware=True) is None


@pytest.mark.parametrize(
    ("loop", "bounds"),
    [
        ("for (int i = 2; i < 9; i++) a[i] = i;", "2 to 9"),
        ("for (unsigned char i = 16; i--;) a[i] = i;", "0 to 16"),
        ("for (size_t i = 0; i <= 15; i += 4) a[i] = i;", "0 to 4"),
        ("int i = 0; do a[i] = i; while (++i != 5);", "0 to 5"),
        ("for (int *p = a; p < a + 16; p += 2) *p = 1;", "0 to 8"),
        ("for (int i = 0; i < n; i++) a[i] = i;", "0 to %"),
    ],
)
def test_a_counted_loop_is_affine(opt_c, loop, bounds):
    text = opt_c(f"{HEADERS}void f(int a[16], int n) {{ {loop} }}").out
    assert f"affine.for %arg2 = {bounds}" in text and "affine.store" in text
