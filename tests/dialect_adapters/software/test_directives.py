"""Whatever a kernel asks for or promises is carried out, or named in a warning."""

import pytest

from gaus_pass import mlir
from tests.dialect_adapters.software.snippets import WORDS, function, loop

FILL = "A[i] = %k"
SCALE = "%x = A[i];%y = %x * %k;B[i] = %y"


@pytest.mark.parametrize(
    ("directive", "ii"),
    [
        ("pipeline_ii = 4 : ui32", [4]),
        ("loop_directive = #hls.loop<pipeline = true, target_ii = 2>", [2]),
        ("loop_directive = #hls.ld<pipeline=true, targetII=5>", [5]),
        ("loop_directive = {pipeline = true, targetII = 6}", [6]),
        ("loop_directive = #hls.ld<pipeline=false, targetII=5>", []),
        ("gaus.pipeline = false", []),
    ],
)
def test_pipeline_directives(scheduled, directive, ii):
    found = scheduled(function(loop(FILL, attributes=directive)))
    assert (found.ii, found.diagnostics) == (ii, "")


@pytest.mark.parametrize(
    ("directive", "named"),
    [
        ("unroll = 2 : i32", "'unroll' is not carried out"),
        ("gaus.unroll = 0", "'gaus.unroll' is not carried out"),
        ("rewind", "'rewind' is not carried out"),
        ("spatial", "'spatial' is not carried out"),
        ("loop_directive = #hls.ld<pipeline=true, magic=true>", "'magic' in 'loop_directive'"),
        ("gaus.ports = 2", "'gaus.ports' has no effect on this 'affine.for'"),
        ("gaus.pipelin", "did you mean 'gaus.pipeline'"),
    ],
)
def test_what_is_not_carried_out_is_named(scheduled, directive, named):
    assert named in scheduled(function(loop(FILL, attributes=directive))).diagnostics


def test_the_api_gives_the_same_warnings(parse):
    [warning] = mlir.schedule(parse(function(loop(FILL, attributes="rewind")))).diagnostics
    assert "'rewind'" in warning.message


@pytest.mark.parametrize(
    ("promise", "operand", "waits"),
    [("gaus.pure", "%k", False), ("gaus.pure = false", "%k", True), ("gaus.pure", "%A", True)],
)
def test_a_call_passes_a_store_only_if_it_cannot_see_it(scheduled, promise, operand, waits):
    kind = f"({WORDS if operand == '%A' else 'i32'}) -> ()"
    call = f'func.call @g({operand}) {{{promise}, gaus.latency = 9, tag = "call"}} : {kind}'
    text = f"func.func private @g{kind}\n" + function(f"%y = %k * %k;A[0] = %y;{call}")
    assert scheduled(text).start("call") == (4 if waits else 0)


@pytest.mark.parametrize(("stated", "ii"), [("", 1), ("= false", 1), ("= true", 5)])
def test_one_argument_may_alias(scheduled, stated, ii):
    memory = f"{WORDS} {{gaus.may_alias {stated}}}" if stated else WORDS
    assert scheduled(function(loop(SCALE), B=memory)).ii == [ii]


@pytest.mark.parametrize(("second", "ii"), [("%A", 5), ("%B", 1)])
def test_a_call_that_aliases_two_arguments_orders_their_accesses(scheduled, second, ii):
    call = f"func.call @g(%A, {second}, %k) : ({WORDS}, {WORDS}, i32) -> ()"
    body = loop("%x = A[i];%y = %x * %k;B[i + 1] = %y")
    assert scheduled(function(body, name="g") + function(call)).ii == [ii]


@pytest.mark.parametrize(("promised", "warns"), [(3, True), (4, False)])
def test_a_promised_latency_is_held_against_the_callee(scheduled, promised, warns):
    call = f"func.call @g(%A, %B, %k) {{gaus.latency = {promised}}} : ({WORDS}, {WORDS}, i32) -> ()"
    found = scheduled(function("%y = %k * %k;A[0] = %y", name="g") + function(call))
    assert ("takes 4 cycles" in found.diagnostics) == warns


def test_misspelled_units_and_library_entries_are_named(scheduled):
    text = function(loop(SCALE), attributes='gaus.options = "units=multiplyer:1"')
    found = scheduled(text, library='[operators]\n"arith.add" = { latency = 2 }')
    assert "did you mean 'multiplier'" in found.diagnostics
    assert "did you mean 'arith.add" in found.diagnostics


def test_an_op_may_state_its_occupancy(scheduled):
    body = "%x = A[i];%y = arith.muli %x, %x {gaus.occupancy = 2} : i32;B[i] = %y"
    assert scheduled(function(loop(body)), "units=multiplier:1").ii == [2]


def test_a_loop_of_branches_is_named(scheduled):
    text = """func.func @f(%again: i1) {
      cf.br ^head
    ^head:
      cf.cond_br %again, ^head, ^end
    ^end:
      return
    }"""
    assert "closes a loop, which is not pipelined" in scheduled(text).diagnostics


def test_stepping_a_cursor_takes_no_cycle_of_its_own(scheduled):
    body = f"""%zero = arith.constant 0 : index;%two = arith.constant 2 : index
      affine.for %i = 0 to 10 iter_args(%at = %zero) -> index {{
        %x = memref.load %A[%at] : {WORDS};%y = %x * %k;memref.store %y, %B[%at] : {WORDS}
        %next = arith.addi %at, %two : index;affine.yield %next : index
      }} {{gaus.pipeline = false}}"""
    assert scheduled(function(body)).cycles == 50


@pytest.mark.parametrize(
    ("promise", "ii"), [("", 5), ("gaus.distance = 2", 3), ("gaus.independent", 1)]
)
def test_promises_settle_what_analysis_cannot(scheduled, promise, ii):
    body = f"""%b = B[i];%at = arith.index_cast %b : i32 to index
      %x = memref.load %A[%at] : {WORDS};%y = %x * %k;memref.store %y, %A[%at] : {WORDS}"""
    text = function(loop(body, attributes=promise), A=f"{WORDS} {{gaus.ports = 2}}")
    assert scheduled(text).ii == [ii]


def test_a_refuted_promise_is_not_used(scheduled):
    body = loop("%x = A[i];%y = %x * %k;A[i + 1] = %y", attributes="gaus.independent")
    found = scheduled(function(body))
    assert found.ii == [5]
    assert "'gaus.independent' is not used" in found.diagnostics


def test_an_unknown_layout_is_taken_at_its_worst(scheduled):
    memory = "memref<128xi32, #acme.folded<2>> {gaus.ports = 2}"
    found = scheduled(function(loop("%x = A[i];%y = %x * %k;A[i] = %y"), A=memory))
    assert found.ii == [5]
    assert "the layout '#acme.folded<2>' is not known" in found.diagnostics
