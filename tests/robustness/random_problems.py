"""Random problems with every feature, and numbers up to the stated limits."""

import random
from dataclasses import replace

from gaus_pass import (
    InfeasibleError,
    Options,
    ProblemBuilder,
    ProblemError,
    UnschedulableError,
    solve,
)
from gaus_pass.model.problem import MAX_CYCLES, MAX_DISTANCE, MAX_WEIGHT
from tests.robustness.rules import check_solution


class Numbers(random.Random):
    """Draws everyday numbers, and in some problems a few extreme ones."""

    def __init__(self, seed):
        super().__init__(seed)
        self.wildness = self.choice([0, 0, 0, 0.03, 0.3])

    def usually(self, everyday, most):
        if self.random() >= self.wildness:
            return self.choice(everyday)
        return self.choice([most, most - 1, int(most ** self.random()), int(most ** self.random())])


def run(seed, show):
    """Solves one problem, and checks the answer. Returns the kind of outcome."""
    rng = Numbers(seed)
    problem, options = random_problem(rng), random_options(rng)
    show(f"{problem}\n{options}")
    try:
        return _attempt(problem, options)
    except ProblemError:
        return "refused"


def _attempt(problem, options):
    try:
        check_solution(problem, options, solve(problem, options))
    except UnschedulableError as refusal:
        if refusal.suggestion:
            suggested = replace(options, **refusal.suggestion)
            check_solution(problem, suggested, solve(problem, suggested))
        return "infeasible" if isinstance(refusal, InfeasibleError) else "not found"
    return "scheduled"


def random_options(rng):
    return Options(
        objective=rng.choice(["latency", "registers", "memory", "resources"]),
        scheduler=rng.choice(["auto"] * 5 + ["gaus"] * 3 + ["list", "cpsat"]),
        ii=rng.choice([None] * 3 + [rng.usually([1, 2, 5, 12, 40], MAX_CYCLES)]),
        max_latency=rng.choice([None] * 2 + [rng.usually([0, 8, 30, 60, 200], MAX_CYCLES)]),
        cycle_time=rng.choice([None] * 4 + [2.0, 2.5, 3.3, 7.0, 1e30]),
        resource_weight=rng.usually([0, 1, 100], MAX_WEIGHT),
        family=rng.choice(["gaussian", "logistic", "laplace", "cauchy"]),
        polish=rng.random() < 0.8,
        effort=rng.choice([0.001, 0.003, 0.01]) if rng.random() < 0.9 else 0.1,
        seed=rng.choice([0, 1, 2**63 - 1]),
        device="cpu",
    )


def random_problem(rng):
    pipelined = rng.random() < 0.5
    wish = rng.usually([1, 3, 9], MAX_CYCLES) if pipelined and rng.random() < 0.2 else None
    builder = ProblemBuilder(pipelined=pipelined, target_ii=wish)
    units = [
        builder.add_resource(
            f"unit {index}",
            limit=rng.usually([0, 1, 1, 2, 3], MAX_CYCLES),
            cost=rng.usually([0, 1, 5], MAX_WEIGHT),
        )
        for index in range(rng.randint(0, 4))
    ]
    for _ in range(rng.randint(1, rng.choice([6, 16, 48]))):
        _add_operation(rng, builder, units)
    order = rng.sample(range(len(builder)), len(builder))
    _add_dependences(rng, builder, order, pipelined)
    for _ in range(rng.choice([0, 0, 0, 1, 3])):
        least = rng.choice([1, 1, -1]) * rng.usually([0, 1, 4], MAX_CYCLES)
        most = rng.choice([None, min(MAX_CYCLES, least + rng.usually([0, 3, 20], MAX_CYCLES))])
        source, target = sorted(rng.choices(order, k=2), key=order.index)
        if source != target or rng.random() < 0.1:
            builder.add_separation(source, target, minimum=least, maximum=most)
    return builder.build()


def _add_operation(rng, builder, units):
    latency = rng.usually([0, 0, 1, 1, 2, 3, 7], MAX_CYCLES)
    release = rng.usually([1, 2, 9], MAX_CYCLES) if rng.random() < 0.08 else 0
    deadline = min(MAX_CYCLES, release + rng.usually([0, 5, 20, 60], MAX_CYCLES))
    delays = [0.0, 1e-30, 0.1, 0.2, 0.7, 1.1, 2.0]
    builder.add_operation(
        latency=latency,
        bits=rng.usually([0, 1, 8, 32], MAX_WEIGHT),
        resources=[unit for unit in units if rng.random() < 0.35],
        occupancy=rng.usually([1, 1, 1, 1, 2, 5], MAX_CYCLES),
        release=release,
        deadline=deadline if rng.random() < 0.04 else None,
        incoming_delay=rng.choice(delays),
        outgoing_delay=rng.choice(delays) if latency else None,
    )


def _add_dependences(rng, builder, order, pipelined):
    fan_in, reach = rng.choice([0, 1, 2, 2, 4]), rng.choice([2, 5, len(order)])
    for rank, target in enumerate(order[1:], 1):
        for source in rng.choices(order[max(0, rank - reach) : rank], k=rng.randint(0, fan_in)):
            builder.add_dependence(source, target, carries_value=rng.random() < 0.85)
    for _ in range(rng.randint(0, 1 + len(order) // 4) if pipelined else 0):
        builder.add_dependence(
            *rng.choices(order, k=2),
            distance=rng.usually([1, 1, 2, 5], MAX_DISTANCE),
            carries_value=rng.random() < 0.7,
        )
    if rng.random() < 0.02:
        builder.add_dependence(*rng.choices(order, k=2))  # it may close a cycle
