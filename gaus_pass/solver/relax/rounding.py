"""From relaxed start times to whole cycles."""

from collections.abc import Iterator

import numpy as np

from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver.discrete.incumbent import Incumbent
from gaus_pass.solver.discrete.list_scheduling import Rule

TICKS = 256
THRESHOLDS = (TICKS // 2, TICKS // 4, 3 * TICKS // 4)


def roundings(program: Program, mean: Floats) -> Iterator[Ints]:
    """Schedules ⌊μ + θ⌋, which keep every constraint but the limits.

    μ is first mended: the midpoint of the nearest solutions above and below it is a solution.
    """
    graph = program.graph.scaled(TICKS)
    ticks = np.clip(np.rint(mean * TICKS).astype(np.int64), 0, program.width * TICKS)
    mended = (graph.raised(ticks) + graph.lowered(ticks)) // 2
    for threshold in THRESHOLDS:
        yield program.start((mended + threshold) // TICKS)


class Rounder:
    """Keeps the best legal rounding. Given `random`, it evolves the rule that legalizes them."""

    def __init__(
        self, program: Program, options: SolverOptions, random: np.random.Generator | None
    ) -> None:
        self._program, self._options, self._random = program, options, random
        self.best = Incumbent(program.windows, options, None)
        self.rule = Rule()

    def offer(self, mean: Floats) -> float:
        """Returns the least cost among the roundings of `mean`; infinite if none became legal."""
        trial = Incumbent(self._program.windows, self._options, None)
        for index, preferred in enumerate(roundings(self._program, mean)):
            rule, before = self._mutant() if index else self.rule, trial.cost
            trial.legalize(preferred, rule)
            if trial.cost < before:
                self.rule = rule
        if trial.cost < self.best.cost:
            self.best = trial
        return trial.cost

    def _mutant(self) -> Rule:
        if self._random is None:
            return self.rule
        urgency = np.clip(self.rule.urgency + self._random.normal(0, 0.3), 0, 1)
        return Rule(self.rule.backwards ^ (self._random.random() < 0.3), float(urgency))
