"""Buffers that are allocated in loops, shared between arguments, or given a value."""

import pytest

ROW = "memref<12xi32>"
WINDOW = "memref<8xi32, strided<[1], offset: ?>>"


def shifting(kind=ROW, attributes=""):
    """Each word is read one iteration after it is written, if the two memories are one."""
    return f"""func.func {attributes or "private"} @shift(%from: {kind}, %to: {kind}) {{
      affine.for %i = 0 to 7 {{
        %v = affine.load %from[%i] : {kind}
        %w = arith.muli %v, %v : i32
        %x = arith.addi %w, %v : i32
        affine.store %x, %to[%i + 1] : {kind}
      }}
      return
    }}"""


@pytest.mark.parametrize("options", ["", 'rewrites="simplify"'])
def test_one_buffer_may_be_two_arguments_through_two_calls(check_hardware, options):
    text = f"""{shifting()}
    func.func private @pass(%a: {ROW}, %b: {ROW}) {{
      call @shift(%a, %b) : ({ROW}, {ROW}) -> ()
      return
    }}
    func.func @f(%a: {ROW} {{gaus.ports = 2}}, %b: {ROW}) {{
      call @pass(%a, %a) : ({ROW}, {ROW}) -> ()
      call @pass(%a, %b) : ({ROW}, {ROW}) -> ()
      return
    }}"""
    assert check_hardware(text, options).fault is None


@pytest.mark.parametrize(("source", "target"), [(0, 0), (0, 1), (3, 0), (2, 4)])
def test_views_of_one_buffer_may_overlap_in_a_call(check_hardware, source, target):
    text = f"""{shifting(WINDOW)}
    func.func @f(%a: {ROW}) {{
      %m = arith.constant {source} : index
      %n = arith.constant {target} : index
      %s = memref.subview %a[%m] [8] [1] : {ROW} to {WINDOW}
      %t = memref.subview %a[%n] [8] [1] : {ROW} to {WINDOW}
      call @shift(%s, %t) : ({WINDOW}, {WINDOW}) -> ()
      return
    }}"""
    assert check_hardware(text, 'rewrites="simplify"').fault is None


def test_a_mark_on_a_module_holds_for_its_functions(scheduled):
    function = shifting(attributes="public")
    apart, marked = (
        scheduled(f"module {mark} {{ {function} }}").ii
        for mark in ("", "attributes {gaus.may_alias}")
    )
    assert apart == [1]
    assert marked[0] > 3


def test_arguments_that_may_alias_can_be_copied(check_hardware):
    text = f"""func.func @f(%a: {ROW}, %b: {ROW}) attributes {{gaus.may_alias}} {{
      memref.copy %a, %b : {ROW} to {ROW}
      return
    }}"""
    assert check_hardware(text).fault is None


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        ("affine.parallel (%i) = (0) to (12) {", "}"),
        ("scf.parallel (%i) = (%zero) to (%end) step (%one) {", "scf.reduce }"),
        ("affine.for %i = 0 to 12 {", "} {gaus.independent}"),
    ],
)
@pytest.mark.parametrize("options", ["", "rewrites=expand"])
def test_parallel_iterations_do_not_share_a_scratch_buffer(check_hardware, head, tail, options):
    text = f"""func.func @f(%a: {ROW}, %o: {ROW}) {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %end = arith.constant 12 : index
      %three = arith.constant 3 : i32
      affine.for %round = 0 to 2 {{ {head}
        %scratch = memref.alloca() : memref<4xi32>
        %x = memref.load %a[%i] : {ROW}
        %low = arith.andi %x, %three : i32
        %p = arith.index_cast %low : i32 to index
        memref.store %x, %scratch[%p] : memref<4xi32>
        %square = arith.muli %x, %x : i32
        %cube = arith.muli %square, %x : i32
        %again = arith.andi %cube, %three : i32
        %q = arith.index_cast %again : i32 to index
        %y = memref.load %scratch[%q] : memref<4xi32>
        memref.store %y, %o[%i] : {ROW}
      {tail} }}
      return
    }}"""
    odd = [4 * n + 1 + n % 2 * 2 for n in range(12)]
    assert check_hardware(text, options, '[memories]\n"*".ports = 2', {0: odd}).words[1] == odd


def test_a_parallel_loop_may_hold_a_while_loop(check_hardware):
    text = f"""func.func @f(%a: {ROW}) {{
      %one = arith.constant 1 : i32
      affine.parallel (%i) = (0) to (12) {{
        %x = affine.load %a[%i] : {ROW}
        %r = scf.while (%s = %one) : (i32) -> i32 {{
          %go = arith.cmpi slt, %s, %x : i32
          scf.condition(%go) %s : i32
        }} do {{
        ^bb0(%s: i32):
          %n = arith.shli %s, %one : i32
          scf.yield %n : i32
        }}
        affine.store %r, %a[%i] : {ROW}
      }}
      return
    }}"""
    assert check_hardware(text).fault is None


@pytest.mark.parametrize("is_fresh", [False, True])
def test_a_carried_buffer_is_right_or_refused_for_being_fresh(check_hardware, is_fresh):
    allocation = f"%new = memref.alloc() : {ROW}"
    text = f"""func.func @f(%a: {ROW}, %o: {ROW}) {{
      {"" if is_fresh else allocation}
      %r = affine.for %t = 0 to 3 iter_args(%old = %a) -> {ROW} {{
        {allocation if is_fresh else ""}
        affine.for %i = 0 to 12 {{
          %v = affine.load %old[11 - %i] : {ROW}
          affine.store %v, %new[%i] : {ROW}
        }}
        affine.yield %new : {ROW}
      }}
      memref.copy %r, %o : {ROW} to {ROW}
      return
    }}"""
    outcome = check_hardware(text)
    assert outcome.refused("carries it") if is_fresh else outcome.fault is None


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("i1", "[[true, false, true], [false, false, true]]"),
        ("i4", "[[1, -2, 3], [7, -8, 0]]"),
        ("i12", "[[1, -2048, 2047], [300, -7, 9]]"),
        ("bf16", "[[1.5, -0.1, 3.0e38], [1.0e-39, 7.0, -0.0]]"),
    ],
)
def test_a_table_has_words_of_any_type_and_is_read_backwards(check_hardware, kind, words):
    table = f"memref<2x3x{kind}>"
    text = f"""memref.global "private" constant @t : {table} = dense<{words}>
    func.func @f(%o: {table}) {{
      %t = memref.get_global @t : {table}
      affine.for %i = 0 to 2 {{ affine.for %j = 0 to 3 {{
        %v = affine.load %t[1 - %i, 2 - %j] : {table}
        affine.store %v, %o[%i, %j] : {table}
      }} }}
      return
    }}"""
    assert check_hardware(text).fault is None


def test_a_large_table_of_one_word_is_filled_by_a_loop(check_hardware):
    table = "memref<100000xi8>"
    text = f"""memref.global "private" constant @t : {table} = dense<5>
    func.func @f(%i: index) -> i8 {{
      %t = memref.get_global @t : {table}
      %v = memref.load %t[%i] : {table}
      return %v : i8
    }}"""
    outcome = check_hardware(text, arguments={0: 99_999})
    assert outcome.words == [[5]]
    assert len(outcome.verilog) < 10_000


def test_a_pipelined_function_is_ready_only_once_it_has_read_its_memories(check_hardware):
    text = f"""func.func @f(%a: {ROW}, %x: i32) -> i32 attributes {{gaus.target_ii = 1}} {{
      %seven = arith.constant 7 : i32
      %square = arith.muli %x, %x : i32
      %low = arith.andi %square, %seven : i32
      %i = arith.index_cast %low : i32 to index
      %v = memref.load %a[%i] : {ROW}
      return %v : i32
    }}"""
    outcome = check_hardware(text)
    assert outcome.fault is None
    assert "ready only once it has read its memories" in outcome.diagnostics


def test_a_copy_in_a_loop_of_unknown_trips_is_built(check_hardware):
    text = f"""func.func @f(%a: {ROW}, %b: {ROW}, %n: index) {{
      affine.for %i = 0 to %n {{ memref.copy %a, %b : {ROW} to {ROW} }}
      return
    }}"""
    assert check_hardware(text, arguments={2: 2}).fault is None


def test_a_promise_does_not_cover_the_buffer_of_a_demoted_value(check_hardware):
    text = f"""func.func @f(%a: {ROW}, %x: i32) -> i32 {{
      %r = affine.for %i = 0 to 12 iter_args(%p = %x) -> i32 {{
        %v = affine.load %a[%i] : {ROW}
        %q = arith.muli %p, %v : i32
        affine.yield %q : i32
      }} {{gaus.independent}}
      return %r : i32
    }}"""
    assert check_hardware(text, "rewrites=demote", arguments={0: 3, 1: 1}).words[1] == [3**12]


@pytest.mark.parametrize("visibility", ["public", "private"])
def test_a_public_function_says_that_one_call_slows_it_for_all(scheduled, visibility):
    text = f"""{shifting(attributes=visibility)}
    func.func @f(%a: {ROW}) {{
      call @shift(%a, %a) : ({ROW}, {ROW}) -> ()
      return
    }}"""
    assert ("alias in every call" in scheduled(text).diagnostics) == (visibility == "public")
