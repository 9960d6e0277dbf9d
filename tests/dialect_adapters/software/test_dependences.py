"""The dependences between accesses: exact where they are affine, and few where there are many."""

import random

import pytest

from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.options import Options
from tests.dialect_adapters.software.interpreter import affine

BIG = "memref<100000x8xi32>"


@pytest.fixture
def loop_problem(parse):
    """The ops and the memory dependences of the first loop, by position, with no scheduling."""
    modules = []  # The ops live only as long as these do.

    def extract(body, bounds="0 to 100", outer="0 to 4"):
        module = parse(f"""
            func.func @f(%A: {BIG}, %x: i32, %n: index, %m: index) {{
              affine.for %o = {outer} {{ affine.for %i = {bounds} {{ {body} }} }}
              return
            }}""")
        modules.append(module)
        [function] = ir.operations(module.body)
        region = next(adapters_by_name()["func.func"].regions(function, PassContext(Options())))
        rows = zip(*(column.tolist() for column in region.problem.dependences), strict=True)
        return region.operations, {(s, t): d for s, t, d, value in rows if not value}

    return extract


def _subscript(choose):
    linear = f"{choose(-2, -1, 0, 1, 1, 2, 3)} * %i + {choose(0, 0, 1)} * %o + {choose(*range(6))}"
    divided = f"({linear}) {choose('mod', 'floordiv', 'ceildiv')} {choose(2, 3, 5)}"
    return choose(linear, linear, divided, f"{divided} + %i", "0")


def _element(access, outer, inner):
    depths = [len(list(ir.ancestors(value.owner.owner))) for value in access.operands]
    indices = [{2: outer, 3: inner}[depth] for depth in depths if depth > 1]
    return affine(access, "map", indices)[0]


@pytest.mark.parametrize("seed", range(10))
def test_affine_distances_are_those_that_enumeration_finds(seed, loop_problem):
    generator = random.Random(seed)

    def choose(*choices):
        return generator.choice(choices)

    for _ in range(20):
        places = [f"%A[{_subscript(choose)}, {choose('0', _subscript(choose))}]" for _ in range(2)]
        step, end = choose(1, 1, 2, 3), choose(4, 9, 12)
        (store, load, *_), found = loop_problem(
            f"affine.store %x, {places[0]} : {BIG}  %v = affine.load {places[1]} : {BIG}",
            bounds=f"affine_map<(d) -> (d)>(%o) to {end} step {step}",
        )
        expected = {}
        for source, target in ((0, 1), (1, 0), (0, 0)):
            distances = [
                (later - earlier) // step
                for outer in range(4)
                for earlier in range(outer, end, step)
                for later in range(earlier + step * (source >= target), end, step)
                if _element((store, load)[source], outer, earlier)
                == _element((store, load)[target], outer, later)
            ]
            if distances:
                expected[source, target] = min(distances)
        assert found == expected, places


def test_a_distance_past_the_limit_is_clamped(loop_problem):
    body = f"affine.store %x, %A[%i + 5000000, 0] : {BIG}  %v = affine.load %A[%i, 0] : {BIG}"
    assert loop_problem(body, bounds="0 to %n")[1] == {(0, 1): 2**20}


def _unrolled(subscript, copies=1500):
    return "\n".join(
        f"%v{k} = affine.load %A[{subscript(k)}, 0] : {BIG}\n"
        f"affine.store %x, %A[{subscript(k)}, 0] : {BIG}"
        for k in range(copies)
    )


@pytest.mark.parametrize(
    ("subscript", "bounds"),
    [
        (lambda k: f"%i + {k}", "0 to %n step 1500"),
        (lambda k: f"%i + {50 * k}", "0 to 50"),
    ],
    ids=["cyclic", "blocked"],
)
def test_thousands_of_disjoint_accesses_stay_independent(subscript, bounds, loop_problem):
    _, found = loop_problem(_unrolled(subscript), bounds)
    assert found == {(2 * k, 2 * k + 1): 0 for k in range(1500)}


def test_thousands_of_overlapping_accesses_become_one_chain(loop_problem):
    _, found = loop_problem(_unrolled(lambda k: f"%i + {k}"), "0 to %n")
    chain = {(k, k + 1): 0 for k in range(2999)}
    assert found == chain | {(2999, 0): 1, (2999, 1): 1}
