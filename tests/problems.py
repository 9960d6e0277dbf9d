"""Seeded problems, and a brute-force reading of the rules that uses none of the package's logic."""

import itertools
import random
from collections import Counter

import numpy as np

from gaus_pass import ProblemBuilder


def tiny_problem(seed):
    """Up to four operations that mix every feature, and a clock period or None."""
    rng = random.Random(seed)
    pipelined = rng.random() < 0.5
    builder = ProblemBuilder(pipelined=pipelined)
    units = [
        builder.add_resource(f"r{index}", limit=rng.choice([0, 1, 1, 2]), cost=rng.randint(0, 3))
        for index in range(rng.randint(0, 2))
    ]
    count = rng.randint(1, 4)
    for _ in range(count):
        latency = rng.choice([0, 0, 1, 1, 2])
        builder.add_operation(
            latency=latency,
            bits=rng.choice([0, 1, 3, 8]),
            resources=[unit for unit in units if rng.random() < 0.6],
            occupancy=rng.choice([1, 1, 1, 2, 3]),
            release=rng.choice([0, 0, 0, 0, 1, 2]),
            deadline=rng.choice([None] * 8 + [0, 2, 3]),
            incoming_delay=rng.choice([0, 1, 2]),
            outgoing_delay=rng.choice([0, 1, 2]) if latency else None,
        )
    order = rng.sample(range(count), count)
    for source, target in itertools.combinations(order, 2):
        if rng.random() < 0.5:
            builder.add_dependence(source, target, carries_value=rng.random() < 0.8)
    for _ in range(rng.randint(0, 2) if pipelined else 0):
        source, target = rng.choices(order, k=2)
        builder.add_dependence(
            source, target, distance=rng.randint(1, 2), carries_value=rng.random() < 0.7
        )
    if count > 1 and rng.random() < 0.2:
        least = rng.randint(-1, 2)
        builder.add_separation(
            *rng.sample(order, 2), minimum=least, maximum=least + rng.randint(0, 2)
        )
    return builder.build(), rng.choice([None, 2, 3])


def layered_problem(seed, count=60, *, pipelined=False, limit=None):
    """A datapath of mixed widths and latencies on two kinds of unit."""
    rng = random.Random(seed)
    builder = ProblemBuilder(pipelined=pipelined)
    units = [builder.add_resource("alu", limit=limit), builder.add_resource("mul", cost=3)]
    for op in range(count):
        builder.add_operation(
            latency=rng.choice([0, 1, 1, 2]),
            bits=rng.choice([1, 8, 32]),
            resources=[rng.choice(units)],
            occupancy=rng.choice([1, 1, 1, 2]),
        )
        for source in rng.sample(range(op), min(op, rng.randint(0, 2))):
            builder.add_dependence(source, op)
    for _ in range(3 if pipelined else 0):
        builder.add_dependence(*rng.sample(range(count), 2), distance=rng.randint(2, 3))
    return builder.build()


def dependences(problem):
    return list(zip(*(column.tolist() for column in problem.dependences), strict=True))


def timely_starts(problem, ii, horizon):
    """Every vector of starts that ends by `horizon` and keeps the windows and dependences."""
    last = np.minimum(problem.deadline, horizon - problem.latency)
    windows = [np.arange(first, end + 1) for first, end in zip(problem.release, last, strict=True)]
    starts = np.stack(np.meshgrid(*windows), axis=-1).reshape(-1, len(problem))
    for source, target, distance, _ in dependences(problem):
        ready = starts[:, source] + problem.latency[source]
        starts = starts[ready <= starts[:, target] + distance * (ii or 0)]
    for source, target, cycles in zip(*problem.separations, strict=True):
        starts = starts[starts[:, source] + cycles <= starts[:, target]]
    return map(tuple, starts.tolist())


def legal_starts(problem, ii, horizon, cycle_time):
    for start in timely_starts(problem, ii, horizon):
        within_limits = all(
            not resource.limit or most_holders(problem, start, ii, index) <= resource.limit
            for index, resource in enumerate(problem.resources)
        )
        if within_limits and (cycle_time is None or longest_path(problem, start, ii) <= cycle_time):
            yield start


def most_holders(problem, start, ii, resource):
    cycles = Counter(
        cycle % ii if ii else cycle
        for op, held in zip(*problem.holdings, strict=True)
        if held == resource
        for cycle in range(start[op], start[op] + problem.occupancy[op])
    )
    return max(cycles.values(), default=0)


def longest_path(problem, start, ii):
    def arrival(op):
        return max(
            (
                problem.outgoing_delay[source] + (0 if problem.latency[source] else arrival(source))
                for source, target, distance, value in dependences(problem)
                if value
                and target == op
                and start[source] + problem.latency[source] == start[op] + distance * (ii or 0)
            ),
            default=0,
        )

    paths = [arrival(op) + problem.incoming_delay[op] for op in range(len(problem))]
    return max(*paths, *problem.outgoing_delay)


def live_bits(problem, start, ii):
    live = Counter()
    for op in range(len(problem)):
        uses = [
            start[v] + k * (ii or 0) for u, v, k, value in dependences(problem) if value and u == op
        ]
        for cycle in range(start[op] + max(problem.latency[op] - 1, 0), max(uses, default=0)):
            live[cycle % ii if ii else cycle] += problem.bits[op]
    return live


def plain_cost(problem, start, ii, objective, weight=100):
    if objective == "latency":
        return max(np.add(start, problem.latency))
    if objective == "resources":
        units = sum(
            resource.cost * most_holders(problem, start, ii, index)
            for index, resource in enumerate(problem.resources)
        )
        wires = sum(
            start[v] + k * (ii or 0) - start[u] for u, v, k, value in dependences(problem) if value
        )
        return weight * units + wires
    live = live_bits(problem, start, ii).values()
    return sum(live) if objective == "registers" else max(live, default=0)
