import math
import random
from fractions import Fraction
from functools import cache
from itertools import product

import pytest

from gaus_pass.design.pool import divide
from gaus_pass.solver.budget import Budget


def random_case(seed):
    """Kernels whose cycles fall in steps as they get units. Some fail with too few."""
    rng = random.Random(seed)
    kernels = rng.randint(1, 4)
    names = ["mul", "div"][: rng.randint(1, 2)]
    pool = {name: kernels + rng.randint(0, 8 // len(names)) for name in names}
    work = [
        {name: rng.randint(1, 24) for name in rng.sample(names, rng.randint(1, len(names)))}
        for _ in range(kernels)
    ]
    joins = [rng.choice([max, sum]) for _ in work]
    floors = [rng.randint(0, 6) for _ in work]

    def unlimited(kernel, units):
        turns = (math.ceil(load / units[name]) for name, load in work[kernel].items())
        return floors[kernel] + joins[kernel](turns)

    deadlines = [unlimited(k, pool) + rng.choice([2, 6, 99, 99, 99]) for k in range(kernels)]

    def measure(kernel, units):
        cycles = unlimited(kernel, units)
        return cycles if cycles <= deadlines[kernel] else None

    return pool, work, measure


def worst(cycles, whole):
    return max(
        math.inf if c is None else Fraction(c, w) for c, w in zip(cycles, whole, strict=True)
    )


def brute_force(pool, needs, measure):
    whole = [measure(kernel, pool) for kernel in range(len(needs))]
    most = {name: total - sum(name in need for need in needs) + 1 for name, total in pool.items()}
    choices = [
        [dict(zip(need, n, strict=True)) for n in product(*(range(1, most[u] + 1) for u in need))]
        for need in needs
    ]
    return min(
        worst([measure(kernel, units) for kernel, units in enumerate(division)], whole)
        for division in product(*choices)
        if all(sum(units.get(name, 0) for units in division) <= pool[name] for name in pool)
    )


def worst_of(shares, field):
    return worst([getattr(s, field) for s in shares], [s.whole_cycles for s in shares])


def test_the_division_matches_brute_force():
    gains = 0
    for seed in range(150):
        pool, needs, measure = random_case(seed)
        shares = divide(pool, needs, measure, Budget())
        assert [measure(k, s.units) for k, s in enumerate(shares)] == [s.cycles for s in shares]
        assert all(sum(s.units.get(name, 0) for s in shares) <= pool[name] for name in pool)
        assert worst_of(shares, "cycles") == brute_force(pool, needs, measure), seed
        gains += worst_of(shares, "cycles") < worst_of(shares, "even_cycles")
    assert gains > 20


@pytest.mark.parametrize("effort", [0.01, 1])
def test_erratic_cycles_and_a_short_search_are_never_less_fair_than_an_even_split(effort):
    for seed in range(100):
        rng = random.Random(seed)
        noisy = cache(lambda kernel, count, rng=rng: 40 // count + rng.randint(1, 9))

        def measure(kernel, units, noisy=noisy):
            return noisy(kernel, units["mul"])

        shares = divide({"mul": 12}, [{"mul"}] * 3, measure, Budget(effort))
        even = worst([noisy(k, 4) for k in range(3)], [noisy(k, 12) for k in range(3)])
        assert worst_of(shares, "cycles") <= even
        assert sum(share.units["mul"] for share in shares) <= 12


def test_spare_units_go_to_whom_they_speed_up_and_no_further():
    loads = [100, 3, 1]

    def measure(kernel, units):
        # The first kernel gains only from the whole pool, which it cannot have.
        return (9 if units["mul"] < 9 else 1) if kernel == 0 else -(-loads[kernel] // units["mul"])

    shares = divide({"mul": 9}, [{"mul"}] * 3, measure, Budget())
    assert [share.units["mul"] for share in shares] == [1, 3, 1]


def test_a_huge_pool_takes_few_measures():
    asked = []

    def measure(kernel, units):
        asked.append(units)
        return -(-(10**6) * (1 + kernel) // units["mul"])

    shares = divide({"mul": 10**5}, [{"mul"}] * 3, measure, Budget())
    assert worst_of(shares, "cycles") == Fraction(91, 30)  # 3 would take two units more
    assert len(asked) < 300
