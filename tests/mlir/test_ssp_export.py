import random

import numpy as np
import pytest

from gaus_pass import ProblemBuilder
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.mlir.export.ssp_writer import InstanceWriter
from gaus_pass.options import Options


def random_problem(seed):
    rng = random.Random(seed)
    pipelined = rng.random() < 0.5
    builder = ProblemBuilder(pipelined=pipelined)
    units = [builder.add_resource('"é\n', limit=limit, cost=limit + 1) for limit in range(3)]
    for _ in range(8):
        builder.add_operation(
            rng.choice(["", "a", 'a "b"\\']),
            latency=rng.randrange(3),
            bits=rng.randrange(9),
            resources=rng.sample(units, rng.choice([0, 0, 0, 1, 2])),
            occupancy=rng.choice([1, 2]),
            release=rng.choice([0, 2]),
            deadline=rng.choice([None, 50]),
            incoming_delay=rng.randrange(4) / 4,
        )
    order = rng.sample(range(8), 8)
    for _ in range(10):
        source, target = (order[rank] for rank in sorted(rng.sample(range(8), 2)))
        builder.add_dependence(source, target, carries_value=rng.random() < 0.7)
        if pipelined:
            builder.add_dependence(target, source, distance=2, carries_value=False)
    return builder.build()


def facts(problem, original):
    """What a problem says, under the indices of the one that was exported."""
    columns = problem.latency, problem.bits, problem.occupancy, problem.release, problem.deadline
    rows = np.column_stack([*columns, problem.incoming_delay, problem.outgoing_delay]).tolist()
    edges = zip(*problem.dependences, strict=True)
    held = zip(*problem.holdings, strict=True)
    return (
        {original[op]: rows[op] for op in original},
        sorted((original[u], original[v], *rest) for u, v, *rest in edges if v in original),
        sorted((original[op], problem.resources[unit][1:3]) for op, unit in held),
    )


@pytest.mark.parametrize("seed", range(25))
def test_an_exported_problem_reads_back_the_same(parse, seed):
    problem = random_problem(seed)
    module = parse("\n".join(InstanceWriter(problem, True).lines("x", [None] * len(problem))))
    [instance] = ir.operations(module.body)
    [region] = adapters_by_name()["ssp.instance"].regions(instance, PassContext(Options()))
    original = {op: int(name[-1]) for op, name in enumerate(region.problem.names[:-1])}
    assert facts(region.problem, original) == facts(problem, {op: op for op in range(8)})


def test_a_separation_is_reported_as_lost():
    builder = ProblemBuilder()
    builder.add_separation(builder.add_operation(), builder.add_operation(), maximum=3)
    losses = InstanceWriter(builder.build(), False).losses()
    assert list(losses) == ["separations between start times: 1 left out"]


def test_results_that_start_with_their_op_make_no_cycle(gaus_opt):
    text = """hw.module @m(in %s: !hw.struct<a: i8, b: i8>, out y: i8) {
      %a, %b = hw.struct_explode %s : !hw.struct<a: i8, b: i8>
      %0 = comb.add %a, %b {gaus.latency = 2} : i8
      hw.output %0 : i8
    }"""
    assert "gaus.length = 2 :" in gaus_opt(gaus_opt(text, "--export-ssp"), "--gaus-schedule")
