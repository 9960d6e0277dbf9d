"""Seeded problems of any size, for the tests and the benchmarks."""

from dataclasses import replace

import numpy as np

from gaus_pass import Options, Problem, ProblemBuilder
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.program import IntegerProgram, make_program
from gaus_pass.model.problem import Holdings

_LATENCIES = (1, 1, 2, 3, 4)


def planted_loop(operations: int, seed: int, *, recurrences: float = 0.05) -> tuple[Problem, int]:
    """A loop and its optimal II, built around a schedule that fills every slot of every resource.

    Operands come from the results that are ready last, and each of the `recurrences` per operation
    closes a path at the least distance that the schedule allows.
    """
    random = np.random.default_rng(seed)
    builder = ProblemBuilder(pipelined=True)
    limits = random.integers(1, 2 + operations // 100, len(_LATENCIES)).tolist()
    ii = max(1, operations // sum(limits))
    units = [builder.add_resource(f"unit{kind}", limit=limit) for kind, limit in enumerate(limits)]
    kind = np.repeat(np.arange(len(limits)), np.multiply(limits, ii))
    start = np.arange(len(kind)) % ii + ii * random.integers(0, 3, len(kind))
    shuffled = random.permutation(len(kind))
    kind, start = kind[shuffled], start[shuffled]
    end = start + np.take(_LATENCIES, kind)
    for unit in kind.tolist():
        builder.add_operation(latency=_LATENCIES[unit], resources=[units[unit]])
    by_end, reach = np.argsort(end, kind="stable"), sum(limits)
    operands: list[list[int]] = []
    for user, ready in enumerate(np.searchsorted(end[by_end], start, "right").tolist()):
        latest = by_end[max(0, ready - reach) : ready]
        operands.append(random.choice(latest, min(2, len(latest)), replace=False).tolist())
        for producer in operands[user]:
            builder.add_dependence(producer, user)
    for last in random.choice(len(kind), round(recurrences * len(kind))).tolist():
        first = last
        while operands[first] and end[last] - start[operands[first][0]] <= ii:
            first = operands[first][0]
        builder.add_dependence(last, first, distance=int(-(-(end[last] - start[first]) // ii)))
    return builder.build(), ii


def random_dag(operations: int, seed: int, *, depth: int = 200) -> Problem:
    """Operations in `depth` layers, each with two operands from the layers just before."""
    random = np.random.default_rng(seed)
    builder = ProblemBuilder()
    for bits in random.choice((1, 8, 32), operations).tolist():
        builder.add_operation(bits=bits)
    layer = max(1, operations // depth)
    users = np.arange(layer, operations).repeat(2)
    back = layer * random.geometric(0.3, len(users)) + random.integers(-8, 9, len(users))
    producers = np.clip(users - back, users % layer, users - 1)
    for producer, user in zip(producers.tolist(), users.tolist(), strict=True):
        builder.add_dependence(producer, user)
    return builder.build()


def reordered(problem: Problem, seed: int) -> Problem:
    """The same problem with its operations in a random order."""
    old = np.random.default_rng(seed).permutation(len(problem))
    new = np.argsort(old)
    columns = {
        name: part[old] for name, part in vars(problem).items() if isinstance(part, np.ndarray)
    }
    edges, gaps, held = problem.dependences, problem.separations, problem.holdings
    by_operation = np.argsort(new[held.operation], kind="stable")
    return replace(
        problem,
        **columns,  # type: ignore[arg-type]
        names=[problem.names[index] for index in old],
        dependences=edges._replace(source=new[edges.source], target=new[edges.target]),
        separations=gaps._replace(source=new[gaps.source], target=new[gaps.target]),
        holdings=Holdings(new[held.operation][by_operation], held.resource[by_operation]),
    )


def datapath(
    operations: int,
    *,
    reach: int = 200,
    limit: int | None = None,
    pipelined: bool = False,
    stretch: int = 1,
) -> Problem:
    """Each operation uses one or two of the `reach` before it, on one of two kinds of unit.

    Latencies are 0, 1 or 2 times `stretch`.
    """
    random = np.random.default_rng(0)
    builder = ProblemBuilder(pipelined=pipelined)
    units = [builder.add_resource("alu", limit=limit), builder.add_resource("mul", cost=3)]
    for op in range(operations):
        latency, kind, width, *back = random.integers([3, 2, 3, reach, reach]).tolist()
        builder.add_operation(
            latency=latency * stretch, bits=(1, 8, 32)[width], resources=[units[kind]]
        )
        for source in {op - 1 - steps for steps in back if steps < op}:
            builder.add_dependence(source, op)
        if pipelined and op % 20 == 19:
            builder.add_dependence(op, op - 10, distance=2)
    return builder.build()


def program_of(problem: Problem, options: Options, slack: int = 0) -> IntegerProgram:
    """Without `max_latency`, the horizon is `slack` cycles past the critical path."""
    windows = Constraints(problem, None).windows(options.ii, options.max_latency)
    if options.max_latency is None:
        windows = windows.within(windows.length(windows.earliest) + slack)
    return make_program(windows, options.objective, options.resource_weight)
