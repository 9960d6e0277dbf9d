"""Generated problems for the GPU's checks and benchmark, which must run without a corpus."""

import numpy as np

from gaus_pass import Options, Problem, ProblemBuilder
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.program import IntegerProgram, make_program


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
