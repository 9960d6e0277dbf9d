import random

import pytest

from gaus_hls.codegen.binding import BindingError, Inner, Scope, Shared, Use, bind
from gaus_hls.codegen.binding_check import check_binding


def checked(scope):
    check_binding(scope, binding := bind(scope))
    return binding


@pytest.mark.parametrize("seed", range(20))
def test_intervals_take_no_more_instances_than_their_peak(seed):
    rng, unit = random.Random(seed), Shared("unit")
    uses = [
        Use(unit, rng.randrange(20), rng.randint(1, 4), sources=frozenset([rng.randrange(5)]))
        for _ in range(30)
    ]
    peak = max(sum(u.start <= t < u.start + u.cycles for u in uses) for t in range(25))
    assert len(set(checked(Scope(uses=uses)).values())) == peak


def test_uses_with_one_source_share_an_instance():
    unit = Shared("unit", 2)
    a, b, c, d = (
        Use(unit, t, sources=frozenset(s)) for t, s in ((0, "x"), (0, "y"), (1, "y"), (1, "x"))
    )
    binding = checked(Scope(2, [a, b, c, d]))
    assert binding[a] == binding[d] != binding[b] == binding[c]


def test_accesses_that_meet_in_a_chain_of_banks_fit_two_ports():
    ports = Shared("ports", 2)
    uses = [Use(ports, 0, banks=frozenset(each)) for each in ("a", "c", "ab", "bc")]
    assert set(checked(Scope(1, uses)).values()) == {(0,), (1,)}


def test_tasks_share_only_along_their_order():
    unit = Shared("unit", 2)
    uses = [Use(unit, 0) for _ in range(4)]
    tasks = [Inner(0, 1, Scope(uses=[each])) for each in uses]
    binding = checked(Scope(inner=tasks, predecessors=[[], [], [0, 1], [0]]))
    assert binding[uses[3]] == binding[uses[0]]
    with pytest.raises(BindingError):
        bind(Scope(inner=tasks, predecessors=[[], [], [0, 1], []]))


UNIT = Shared("unit", 2)
ONE, OTHER = Use(UNIT, 0), Use(UNIT, 2)


@pytest.mark.parametrize(
    ("scope", "number"),
    [
        (Scope(2, [ONE, OTHER]), 0),
        (Scope(uses=[ONE, OTHER]), 2),
        (Scope(uses=[OTHER], inner=[Inner(0, 3, Scope(uses=[ONE]))]), 0),
        (
            Scope(
                inner=[Inner(0, 1, Scope(uses=[e])) for e in (ONE, OTHER)], predecessors=[[], []]
            ),
            0,
        ),
    ],
)
def test_the_check_refuses_a_clash_or_an_instance_too_many(scope, number):
    check_binding(scope, {ONE: (0,), OTHER: (1,)})
    with pytest.raises(BindingError):
        check_binding(scope, {ONE: (0,), OTHER: (number,)})
