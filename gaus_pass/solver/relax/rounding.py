"""From relaxed start times to whole cycles."""

from collections.abc import Iterator

import numpy as np

from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver.discrete.incumbent import Incumbent

TICKS = 256
THRESHOLDS = (TICKS // 2, TICKS // 4, 3 * TICKS // 4)


def roundings(program: IntegerProgram, mean: Floats) -> Iterator[Ints]:
    """Schedules ⌊μ + θ⌋, which keep every constraint but the limits.

    μ is first mended: the midpoint of the nearest solutions above and below it is a solution.
    """
    graph = program.graph.scaled(TICKS)
    ticks = np.clip(np.rint(mean * TICKS).astype(np.int64), 0, program.width * TICKS)
    mended = (graph.raised(ticks) + graph.lowered(ticks)) // 2
    for threshold in THRESHOLDS:
        yield program.start((mended + threshold) // TICKS)


class Rounder:
    """Keeps the best legal rounding of one member."""

    def __init__(self, program: IntegerProgram, options: SolverOptions) -> None:
        self._program = program
        self.best = Incumbent(program.windows, options, None)

    def offer(self, mean: Floats) -> None:
        for start in roundings(self._program, mean):
            if self.best.legalize(start) is None:  # The others would fail too, and as slowly.
                break
