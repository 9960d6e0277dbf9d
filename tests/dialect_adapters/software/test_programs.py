"""Calls, streams, control and pipelined functions."""

import pytest

from tests.dialect_adapters.software.snippets import WORDS, function, loop, partition

TWO_PORTS = f"{WORDS} {{gaus.ports = 2}}"
SCALE = """func.func @scale(%x: i32) -> i32 {
  %p = arith.muli %x, %x : i32
  return %p : i32
}
"""
COPY = function(loop("%v = A[i]; B[i] = %v", "0 to 64"), name="copy")
PASSED = f"({WORDS}, {WORDS}, i32) -> ()"
CALL_SCALE = "%v = A[i]; %p = func.call @scale(%v) : (i32) -> i32;"


def test_a_straight_callee_sits_in_a_pipeline(scheduled):
    found = scheduled(SCALE + function(loop(CALL_SCALE + "B[i] = %p", "0 to 64")))
    assert (found.ii, found.cycles) == ([1], 68)


def test_a_callee_and_its_caller_share_limited_units(scheduled):
    text = SCALE + function(loop(CALL_SCALE + "%q = %p * %k; B[i] = %q"))
    assert scheduled(text, "units=multiplier:1").ii == [2]


@pytest.mark.parametrize(
    ("back", "ports", "ii"), [(0, TWO_PORTS, 1), (0, WORDS, 3), (1, TWO_PORTS, 5)]
)
def test_a_callee_touches_the_elements_and_the_ports_that_it_does(scheduled, back, ports, ii):
    body = f"%v = A[symbol(%i) - {back}]; %p = %v * %k; A[symbol(%i)] = %p"
    call = f"func.call @step(%A, %B, %k, %i) : ({WORDS}, {WORDS}, i32, index) -> ()"
    text = function(body, "%i: index", name="step") + function(loop(call, "1 to 64"), A=ports)
    assert scheduled(text).ii == [ii]


def test_long_calls_take_their_cycles_and_overlap_where_they_touch_nothing_in_common(scheduled):
    calls = f"func.call @copy(%A, %B, %k) : {PASSED}; func.call @copy(%{{}}, %D, %k) : {PASSED}"
    cycles = [scheduled(COPY + function(calls.format(m), C=WORDS, D=WORDS)).cycles for m in "BC"]
    assert cycles == [130, 65]


def test_a_latency_limit_counts_the_callees(gaus_opt):
    text = COPY + function(f"func.call @copy(%A, %B, %k) : {PASSED}")
    assert "65" in gaus_opt(text, "--gaus-schedule=max-latency=10", fails=True)


def test_a_loop_around_a_long_call_is_not_pipelined_and_says_why(scheduled):
    body = loop(f"func.call @copy(%A, %B, %k) : {PASSED}", "0 to 4", "gaus.target_ii = 1")
    found = scheduled(COPY + function(body))
    assert found.cycles == 4 * 65 and "it calls '@copy'" in found.diagnostics


def test_a_callee_that_counts_on_banks_which_it_is_not_given_gets_a_warning(scheduled):
    callee = function("%v = A[0]; B[0] = %v", name="g", A=f"{WORDS} {{{partition('cyclic', 2)}}}")
    found = scheduled(callee + function(f"func.call @g(%A, %B, %k) : {PASSED}"))
    assert "ports or banks of its '%arg0'" in found.diagnostics


def test_recursion_takes_an_unknown_time(scheduled):
    text = "".join(
        function(f"func.call @{b}(%A, %B, %k) : {PASSED}", name=a) for a, b in ("fg", "gf")
    )
    assert scheduled(text).figures("cycles") == []


def test_a_deep_chain_of_calls_ends(scheduled):
    calls = (f"func.call @f{n + 1}(%A, %B, %k) : {PASSED};" * 2 for n in range(80))
    text = "".join(function(body, name=f"f{n}") for n, body in enumerate([*calls, "A[0] = %k"]))
    assert 2**10 in scheduled(text).figures("cycles")


@pytest.mark.parametrize(
    ("kind", "read", "write"),
    [
        ("!allo.stream<i32, 4>", "allo.stream_get", "allo.stream_put"),
        ("!hls.stream<i32, 4>", "hls.dataflow.stream_read", "hls.dataflow.stream_write"),
        ("!dataflow.stream<i32, 4>", "dataflow.stream_read", "dataflow.stream_write"),
        ("!my.channel", "my.pop", "my.push"),
    ],
)
def test_streams_keep_their_own_order_and_no_other(scheduled, kind, read, write):
    library = '[operators]\n"my.pop" = { stream = "read" }\n"my.push" = { stream = "write" }'
    pop = f'%{{0}} = "{read}"(%{{1}}) {{{{tag = "{{0}}"}}}} : ({kind}) -> i32;'.format
    push = f'"{write}"(%out, %p) {{tag = "push"}} : ({kind}, i32) -> ();'

    def run(body):
        streams = f"%in: {kind}, %out: {kind}, %back: {kind}"
        return scheduled(
            function(loop(body, attributes="gaus.independent"), streams), library=library
        )

    assert run(pop("x", "in") + "%p = %x * %k;" + push).ii == [1]
    found = run(pop("x", "in") + pop("y", "in") + "%p = %y * %k;" + push + pop("z", "back"))
    assert found.ii == [2] and found.start("y") == found.start("x") + 1
    assert found.start("z") > found.start("push")


@pytest.mark.parametrize(("options", "ii"), [("", 2), ("exclusive=true", 1)])
def test_opposite_sides_share_only_when_asked(scheduled, options, ii):
    sides = "scf.if %c {; %p = %k * %k; B[i] = %p; } else {; %q = %v * %k; B[i] = %q; }"
    text = function(loop("%v = A[i]; %c = arith.cmpi slt, %v, %k : i32;" + sides))
    assert scheduled(text, f"units=multiplier:1 {options}").ii == [ii]


def test_a_record_of_sharing_on_one_side_is_refused(scheduled, gaus_opt):
    text = scheduled(function(loop("%v = A[i]; %w = A[i + 1]; %s = %v + %w; B[i] = %s"))).text
    text = text.replace("] {gaus.start", "] {gaus.shares = 0, gaus.start")
    assert "may run in the same iteration" in gaus_opt(text, "--gaus-verify", fails=True)


@pytest.mark.parametrize(("stride", "ii"), [(1, 1), (-2, 1), (0, 5)])
def test_a_cursor_is_an_induction_variable(scheduled, stride, ii):
    body = f"""%c = arith.constant {stride} : index
        %r = affine.for %i = 0 to 16 iter_args(%at = %first) -> index {{
        %v = memref.load %A[%at] : {WORDS}; %p = %v * %k; memref.store %p, %A[%at] : {WORDS}
        %next = arith.addi %c, %at : index; affine.yield %next : index }}"""
    assert scheduled(function(body, "%first: index", A=TWO_PORTS)).ii == [ii]


@pytest.mark.parametrize(("other", "ii"), [("%odd", 1), ("%any", 5)])
def test_buffers_swapped_by_one_condition_are_distinct(scheduled, other, ii):
    chosen = (
        f"%F = arith.select %odd, %A, %B : {WORDS}; %T = arith.select {other}, %B, %A : {WORDS};"
    )
    body = f"%v = affine.load %F[%i - 1] : {WORDS}; %p = %v * %k; affine.store %p, %T[%i] : {WORDS}"
    text = function(chosen + loop(body, "1 to 64"), "%odd: i1, %any: i1", A=TWO_PORTS, B=TWO_PORTS)
    assert scheduled(text).ii == [ii]


@pytest.mark.parametrize(
    ("tested", "ii"),
    [
        ("%v = arith.index_cast %i : index to i32", 1),
        (f"%l = memref.load %A[%i] : {WORDS}; %v = %l * %k", 4),
    ],
)
def test_a_while_loop_waits_for_its_test(scheduled, tested, ii):
    body = f"""%one = arith.constant 1 : index
        %r = scf.while (%i = %one) : (index) -> index {{
        {tested}; %go = arith.cmpi slt, %v, %k : i32; scf.condition(%go) %i : index
        }} do {{ ^bb0(%j: index):
        %p = %k * %k; memref.store %p, %B[%j] : {WORDS}
        %next = arith.addi %j, %one : index; scf.yield %next : index
        }} attributes {{gaus.pipeline}}"""
    assert scheduled(function(body)).ii == [ii]


@pytest.mark.parametrize(
    "header",
    [
        "affine.parallel (%i, %j) = (0, 0) to (4, 16) step (1, 2)",
        "scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c16) step (%c1, %c2)",
    ],
)
def test_a_parallel_loop_is_one_pipeline(scheduled, header):
    constants = "".join(f"%c{n} = arith.constant {n} : index;" for n in (0, 1, 2, 4, 16))
    kind = "memref<4x16xi32>"
    body = (
        f"%v = memref.load %A[%i, %j] : {kind}; %p = %v * %k; memref.store %p, %A[%i, %j] : {kind}"
    )
    found = scheduled(function(f"{constants}{header} {{;{body};}}", A=f"{kind} {{gaus.ports = 2}}"))
    assert (found.ii, found.cycles) == ([1], 31 + 5)


@pytest.mark.parametrize(
    ("body", "ii"), [("%p = %k * %k; %q = %p * %k", 2), ("%v = A[0]; %p = %v * %k; A[0] = %p", 5)]
)
def test_a_pipelined_function_shares_units_and_waits_for_its_memory(scheduled, body, ii):
    found = scheduled(function(body, attributes="gaus.target_ii = 2"), "units=multiplier:1")
    assert found.ii == [ii] and ("target II 2" in found.diagnostics) == (ii > 2)


def test_a_module_with_a_target_ii_shares_its_units(scheduled):
    text = """hw.module @f(in %a: i32, out o: i32) attributes {gaus.target_ii = 2} {
        %p = comb.mul %a, %a : i32\n%q = comb.mul %p, %a : i32\nhw.output %q : i32 }"""
    assert scheduled(text, "units=multiplier:1").ii == [2]
