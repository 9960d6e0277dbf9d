"""From relaxed start times to whole cycles."""

from collections.abc import Iterator

import numpy as np

from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Floats, Ints

_TICKS = 256
_THRESHOLDS = (_TICKS // 2, _TICKS // 4, 3 * _TICKS // 4)


def roundings(program: Program, mean: Floats) -> Iterator[Ints]:
    """Schedules ⌊μ + θ⌋, which keep every constraint but the limits.

    μ is first mended: the midpoint of the nearest solutions above and below it is a solution.
    """
    graph = program.graph.scaled(_TICKS)
    ticks = np.clip(np.rint(mean * _TICKS).astype(np.int64), 0, program.width * _TICKS)
    mended = (graph.raised(ticks) + graph.lowered(ticks)) // 2
    for threshold in _THRESHOLDS:
        yield program.start((mended + threshold) // _TICKS)
