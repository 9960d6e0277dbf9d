"""Compiles all kernels before the first run, so that a time limit can cut the wait short."""

from functools import cache

import numpy as np

from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.program import make_program
from gaus_pass.model.builder import ProblemBuilder
from gaus_pass.solver.relax.cuda.engine import TritonEngine
from gaus_pass.solver.relax.cuda.ranker import TritonRanker
from gaus_pass.solver.relax.system import ROUND, initial_state, make_system


@cache
def load_kernels(device: str) -> None:
    """No kernel depends on its problem, so a tiny one that needs them all will do."""
    builder = ProblemBuilder()
    unit = builder.add_resource("unit", limit=1)
    first, second, _ = (builder.add_operation(resources=[unit]) for _ in range(3))
    builder.add_dependence(first, second)
    program = make_program(Constraints(builder.build(), None).windows(None, None), "area", 0)
    system = make_system(program, "gaussian")
    engine = TritonEngine(system, initial_state(system, system.width[None]), device)
    engine.run(np.ones((1, 1), ROUND))
    TritonRanker(program, engine).rank()
