"""Nests that run as one pipeline. The body in each takes 5 cycles: load, multiply, store."""

import pytest

from tests.dialect_adapters.software.snippets import function, loop

GRID = "memref<16x16xi32> {gaus.ports = 2}"
COPY = "%x = A[i, j];%y = %x * %k;B[i, j] = %y"
ABOVE = "%x = A[i - 1, j];%y = %x * %k;A[i, j] = %y"
UP_TO_I = "0 to affine_map<(d) -> (d)>(%i)"


def nest(body, inner, attributes="gaus.flatten", outer="1 to 11", between=""):
    return function(
        loop(between + loop(body, inner, variable="j"), outer, attributes), A=GRID, B=GRID
    )


@pytest.mark.parametrize(
    "directive",
    [
        "gaus.flatten",
        "flatten = true",
        "loop_directive = #hls.ld<pipeline=false, targetII=1, dataflow=false, flatten=true>",
        "loop_directive = #hls.loop<pipeline = false, target_ii = 1, flatten = true>",
    ],
)
def test_a_rectangle_drains_once(scheduled, directive):
    assert scheduled(nest(COPY, "0 to 4", directive)).cycles == 39 + 5


@pytest.mark.parametrize(
    ("directive", "options"), [("", ""), ("gaus.flatten = false", "flatten=1")]
)
def test_nothing_is_flattened_unasked(scheduled, directive, options):
    assert scheduled(nest(COPY, "0 to 4", directive), options).cycles == 10 * (3 + 5)


def test_a_triangle_counts_its_own_iterations(scheduled):
    assert scheduled(nest(COPY, UP_TO_I, ""), "flatten=true").cycles == 54 + 5


@pytest.mark.parametrize(("width", "ii"), [(1, 5), (2, 3), (4, 2), (5, 1)])
def test_the_row_above_lies_one_width_back(scheduled, width, ii):
    assert scheduled(nest(ABOVE, f"0 to {width}")).ii == [ii]


@pytest.mark.parametrize(("first", "ii"), [(1, 5), (3, 2), (5, 1)])
def test_in_a_triangle_the_shortest_row_counts(scheduled, first, ii):
    assert scheduled(nest(ABOVE, UP_TO_I, outer=f"{first} to 11")).ii == [ii]


def test_the_option_leaves_a_nest_that_would_get_slower(scheduled):
    body = "%x = A[i - 1, 15 - j];%y = %x * %k;A[i, j] = %y"
    found = scheduled(nest(body, "0 to 16", ""), "flatten=true")
    assert (found.ii, found.cycles) == ([1], 10 * (15 + 5))


def test_scf_loops_flatten_too(scheduled):
    constants = "".join(f"%c{n} = arith.constant {n} : index;" for n in (0, 1, 3))
    store = "memref.store %k, %A[%i, %j] : memref<16x16xi32>"
    loops = f"scf.for %i = %c0 to %c3 step %c1 {{;scf.for %j = %c0 to %c3 step %c1 {{;{store};}};}}"
    assert (
        "gaus.flattened" in scheduled(function(constants + loops + " {gaus.flatten}", A=GRID)).text
    )


def test_an_imperfect_nest_says_what_is_in_the_way(scheduled):
    found = scheduled(nest(COPY, "0 to 4", between="B[i, 0] = %k;"))
    assert "'gaus.flatten' is not carried out: 'affine.store' lies between" in found.diagnostics


def test_a_forged_record_is_refused(scheduled, gaus_opt):
    plain = scheduled(nest(ABOVE, "0 to 2", "mark")).text
    assert "error" in gaus_opt(plain.replace("mark", "gaus.flattened"), "--gaus-verify", fails=True)


def test_explain_advises_flattening(scheduled):
    found = scheduled(nest(COPY, "0 to 4", ""), "explain=true")
    assert "these 2 loops gives 44 cycles for the nest, against 80" in found.diagnostics
