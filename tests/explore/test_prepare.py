import re

import pytest

from gaus_pass import Options, mlir
from gaus_pass.mlir import IRError
from tests.differential.judge import native_difference

TWO_PORTS = '[memories]\n"*" = { ports = 2 }'
ROW, SQUARE = "memref<64xi32>", "memref<16x16xf32>"


@pytest.fixture
def prepared(scheduled, request):
    """Prepares and schedules, and checks in native code that the results stay."""

    def run(text, options="", library=None, *, arguments=None, compares=True):
        result = scheduled(text, options, library, before=("gaus-prepare",))
        if compares:
            request.getfixturevalue("needs_mlir")
            assert native_difference(text, result.text, arguments, top="f") is None
        return result

    return run


def loop(body, marks="", arguments="", bounds="0 to 64", before="", after="return"):
    return f"""func.func @f(%a: memref<70xi32>, %b: {ROW}, %k: i32{arguments}) {{
      {before}
      affine.for %i = {bounds} {{
        {body}
      }} {marks}
      {after}
    }}"""


COPY = f"%v = affine.load %a[%i] : memref<70xi32>\naffine.store %v, %b[%i] : {ROW}"
GEMM = f"""func.func @f(%a: {SQUARE}, %b: {SQUARE}, %c: {SQUARE}, %beta: f32) {{
  affine.for %i = 0 to 16 {{
    affine.for %j = 0 to 16 {{
      %old = affine.load %c[%i, %j] : {SQUARE}
      %scaled = arith.mulf %old, %beta : f32
      affine.store %scaled, %c[%i, %j] : {SQUARE}
      affine.for %k = 0 to 16 {{
        %x = affine.load %a[%i, %k] : {SQUARE}
        %y = affine.load %b[%k, %j] : {SQUARE}
        %z = affine.load %c[%i, %j] : {SQUARE}
        %p = arith.mulf %x, %y : f32
        %s = arith.addf %z, %p : f32
        affine.store %s, %c[%i, %j] : {SQUARE}
      }}
    }}
  }}
  return
}}"""


def stencil(reads):
    loads = "\n".join(
        f"%{n} = affine.load %a[{at}] : memref<34x34xf32>"
        for n, at in zip("xy", reads, strict=True)
    )
    return f"""func.func @f(%a: memref<34x34xf32>) {{
      affine.for %i = 1 to 33 {{
        affine.for %j = 1 to 33 {{
          {loads}
          %p = arith.mulf %x, %y : f32
          %s = arith.addf %p, %y : f32
          affine.store %s, %a[%i, %j] : memref<34x34xf32>
        }}
      }}
      return
    }}"""


def test_a_matrix_product_becomes_one_pipeline(prepared):
    result = prepared(GEMM, library=TWO_PORTS)
    assert result.ii == [1] and result.cycles <= 4096 + 20 and "gaus.flatten" in result.text


def test_preparing_again_changes_nothing(gaus_opt):
    once = gaus_opt(GEMM, "--gaus-prepare")
    assert once != gaus_opt(GEMM) and gaus_opt(once, "--gaus-prepare") == once


def test_a_recurrence_in_both_loops_is_skewed(prepared):
    result = prepared(
        stencil(["%i - 1, %j", "%i, %j - 1"]), "explain", '[memories]\n"*" = { ports = 3 }'
    )
    assert "skewed its two inner loops" in result.diagnostics and result.cycles < 3 * 32 * 32


def test_a_dependence_that_forbids_an_order_is_explained(prepared):
    said = prepared(stencil(["%i - 1, %j + 1", "%i, %j - 1"]), "explain", TWO_PORTS).diagnostics
    assert re.search(r"mlir:2:7: remark: this loop cannot become the innermost", said)
    assert re.search(r"mlir:4:\d+: note: this access", said)


def test_explain_tells_what_a_nest_gained(prepared):
    said = prepared(GEMM, "explain", TWO_PORTS).diagnostics
    assert re.search(r"mlir:2:3: remark: this nest took 26,624 cycles, and now takes 4,1\d\d", said)
    assert "note: put its loops in the order 1, 3, 2" in said


def test_a_producer_and_its_consumer_fuse_and_lose_their_buffer(prepared):
    consumer = f"""affine.for %j = 0 to 64 {{
      %w = affine.load %t[%j] : {ROW}
      %x = arith.xori %w, %k : i32
      affine.store %x, %b[%j] : {ROW}
    }}
    return"""
    result = prepared(
        loop(COPY.replace("%b", "%t"), before=f"%t = memref.alloca() : {ROW}", after=consumer)
    )
    assert result.cycles <= 66 and "alloca" not in result.text


@pytest.mark.parametrize(
    "op", ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]
)
@pytest.mark.usefixtures("needs_mlir")
def test_a_division_by_any_constant_is_exact_and_needs_no_divider(gaus_opt, op):
    divisors = [each for each in range(-128, 128) if each not in (0, -1)]
    results = f"memref<{len(divisors)}x256xi8>"
    body = "".join(
        f"%c{n} = arith.constant {each} : i8\n%q{n} = arith.{op} %x, %c{n} : i8\n"
        f"affine.store %q{n}, %out[{n}, %i] : {results}\n"
        for n, each in enumerate(divisors)
    )
    text = f"""func.func @f(%out: {results} {{gaus.ports = 0}}) {{
      affine.for %i = 0 to 256 {{
        %x = arith.index_cast %i : index to i8
        {body}
      }}
      return
    }}"""
    rewritten = gaus_opt(text, "--gaus-prepare=rewrites=reduce-strength")
    assert native_difference(text, rewritten) is None
    assert not re.search(r"arith\.\w*(div|rem)", rewritten)


def test_a_window_reads_each_word_once(prepared):
    body = f"""%x = affine.load %a[%i] : memref<70xi32>
      %y = affine.load %a[%i + 3] : memref<70xi32>
      %s = arith.addi %x, %y : i32
      affine.store %s, %b[%i] : {ROW}"""
    result = prepared(loop(body))
    assert result.ii == [1] and result.cycles <= 72


ACCUMULATE = """%v = affine.load %a[%i] : memref<70xi32>
  %s = affine.load %sum[] : memref<i32>
  %t = arith.addi %s, %v : i32
  affine.store %t, %sum[] : memref<i32>"""


def test_an_accumulator_becomes_a_register_unless_it_may_alias(prepared):
    text = loop(ACCUMULATE, arguments=", %sum: memref<i32>")
    assert prepared(text).ii == [1]
    assert prepared(
        text.replace("memref<i32>)", "memref<i32>) attributes {gaus.may_alias}")
    ).ii == [2]


@pytest.mark.parametrize(("flags", "ii"), [("", 4), ("fastmath<reassoc>", 1)])
def test_a_float_sum_is_interleaved_only_if_it_allows(prepared, flags, ii):
    text = f"""func.func @f(%a: memref<256xf32>, %first: f32) -> f32 {{
      %r = affine.for %i = 0 to 256 iter_args(%s = %first) -> f32 {{
        %v = affine.load %a[%i] : memref<256xf32>
        %t = arith.addf %s, %v {flags} : f32
        affine.yield %t : f32
      }}
      return %r : f32
    }}"""
    whole = {0: range(256), 1: 7}  # These add up exactly in any order.
    assert prepared(text, arguments=whole if flags else None).ii == [ii]


def test_a_sum_is_balanced(prepared):
    names = [f"%x{n}" for n in range(8)]
    adds = "".join(f"%s{n} = arith.addi %s{n - 1}, %x{n} : i32\n" for n in range(1, 8)).replace(
        "%s0", "%x0"
    )
    arguments = ", ".join(f"{each}: i32" for each in names)
    text = f"func.func @f({arguments}) -> i32 {{ {adds} return %s7 : i32 }}"
    assert prepared(text, "cycle-time=1").cycles == 3


def test_a_counter_is_narrowed(prepared):
    text = f"""func.func @f(%b: {ROW}) {{
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %five = arith.constant 5 : i32
      %r = affine.for %i = 0 to 64 iter_args(%at = %zero) -> i32 {{
        affine.store %at, %b[%i] : {ROW}
        %raised = arith.addi %at, %one : i32
        %wraps = arith.cmpi eq, %raised, %five : i32
        %next = arith.select %wraps, %zero, %raised : i32
        affine.yield %next : i32
      }}
      return
    }}"""
    assert "-> (i3)" in prepared(text).text


def test_a_small_callee_is_inlined(prepared):
    callee = (
        "func.func private @g(%x: i32) -> i32 { %y = arith.muli %x, %x : i32\nreturn %y : i32 }\n"
    )
    body = f"%v = func.call @g(%k) : (i32) -> i32\naffine.store %v, %b[%i] : {ROW}"
    assert "call" not in prepared(callee + loop(body)).text


@pytest.mark.parametrize(("bounds", "stores"), [("0 to 64", 4), ("1 to 64", 5), ("0 to 3", 3)])
def test_unrolling_leaves_a_remainder_where_one_is_needed(prepared, bounds, stores):
    result = prepared(loop(COPY, "{gaus.unroll = 4}", bounds=bounds))
    assert result.text.count("affine.store") == stores and "unroll =" not in result.text


def test_unrolling_banks_a_local_buffer(prepared):
    body = f"affine.store %k, %t[%i] : {ROW}"
    after = f"""%r = affine.load %t[7] : {ROW}
      affine.store %r, %b[0] : {ROW}
      return"""
    result = prepared(
        loop(body, "{gaus.unroll = 4}", before=f"%t = memref.alloca() : {ROW}", after=after)
    )
    assert 'factor = 4 : i64, kind = "cyclic"' in result.text and result.cycles <= 20


def test_a_pipelined_loop_unrolls_those_inside(prepared):
    text = GEMM.replace("    }\n  }\n  return", "    } {pipeline_ii = 16}\n  }\n  return")
    result = prepared(text)
    assert result.ii == [16] and result.text.count("arith.addf") == 16


def test_unrolling_past_the_limit_is_refused_at_once(gaus_opt):
    text = loop(COPY, "{gaus.unroll = 0}", bounds="0 to 1000000000000")
    said = gaus_opt(text, "--gaus-prepare", fails=True)
    assert re.search(r"mlir:3:7: error: unrolling this loop would give 2,000,000,000,000 ops", said)


def test_a_loop_without_a_bound_is_not_unrolled_fully(prepared):
    text = loop(COPY, "{gaus.unroll = 0}", ", %n: index", "0 to %n")
    assert "not unrolled, as its trips have no bound" in prepared(text, compares=False).diagnostics


def test_an_unknown_op_stays_and_is_a_barrier(prepared):
    body = f"""{COPY}
      "acme.poke"(%b) <{{mode = 3 : i32}}> {{gaus.latency = 1}} : ({ROW}) -> ()
      %again = affine.load %b[%i] : {ROW}
      %unused = arith.muli %k, %k : i32
      affine.store %again, %a[%i] : memref<70xi32>"""
    text = prepared(loop(body), compares=False).text
    assert "<{mode = 3 : i32}>" in text and text.count("affine.load") == 2 and "muli" not in text


def test_a_copy_becomes_a_loop(prepared):
    text = f"func.func @f(%a: {ROW}, %b: {ROW}) {{ memref.copy %a, %b : {ROW} to {ROW}\nreturn }}"
    assert prepared(text).cycles == 65


def test_locations_are_kept(gaus_opt):
    text = gaus_opt(GEMM, "--gaus-prepare", "--mlir-print-debuginfo")
    [alias] = re.findall(r"arith.addf.* loc\((#loc\d*)\)", text)
    assert re.search(rf'{alias} = loc\(".*":12:14\)', text)


def test_a_failure_changes_no_function(parse):
    module = parse(GEMM + loop(COPY, '{gaus.unroll = "x"}').replace("@f", "@g"))
    before = str(module)
    with pytest.raises(IRError, match="must be an integer"):
        mlir.prepare(module, Options())
    assert str(module) == before


def test_a_sweep_trades_cycles_for_units():
    banked = f'{ROW} {{gaus.partition = [{{kind = "cyclic", factor = 4}}]}}'
    text = f"""func.func @f(%a: {banked}, %b: {banked}) {{
      affine.for %i = 0 to 64 {{
        %v = affine.load %a[%i] : {ROW}
        %w = arith.muli %v, %v : i32
        affine.store %w, %b[%i] : {ROW}
      }}
      return
    }}"""
    points = mlir.sweep(text, {"unroll": [1, 2, 4]}).points
    assert [(p.cycles, p.units) for p in points] == [
        (64 // n + 4, {"multiplier": n}) for n in (1, 2, 4)
    ]
