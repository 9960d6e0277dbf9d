"""The exact optimum of a system of difference constraints, by min-cost flow, as in XLS.

That is the optimum of `registers`. For `memory` it is the least mean storage, and for `resources`
the least wiring.
"""

from benchmarks.peers.attempt import Attempt
from gaus_pass.analysis.program import make_program
from gaus_pass.solver.discrete.flow import minimize_slope


def run(attempt: Attempt) -> bool:
    by_mean = attempt.options.objective == "memory"
    program = make_program(attempt.windows, "registers", 0) if by_mean else attempt.program
    if (x := minimize_slope(program)) is not None:
        attempt.legalize(program.start(x))
    return True
