"""One distinct problem of a design, and the best that is known of it."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from gaus_pass.model.errors import GausError
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.options import SolverOptions

# As in the search, the II counts most, and then the length.
_II_WEIGHT, _LENGTH_WEIGHT = 50, 2


@dataclass(eq=False)
class Task:
    """`last_seconds` is how long its latest run took; the first legal schedule is no run."""

    problem: Problem
    options: SolverOptions
    solution: Solution | None = None
    error: GausError | None = None
    finished: bool = False
    seconds: float = 0.0
    last_seconds: float = 0.0
    #: The factor on its effort in its longest run, and the runs above 1 since one gained anything.
    share: float = 1.0
    fruitless_runs: int = 0

    @property
    def untried(self) -> bool:
        return self.solution is None and self.error is None

    def gap(self) -> float:
        """The weighted shares of the II, the length and the cost that may still be needless."""
        best = self.solution
        assert best is not None
        cost_gap = _excess(best.cost, best.bound)
        gap = cost_gap if cost_gap > self.options.gap else 0.0
        if self.options.objective != "latency":
            gap += _LENGTH_WEIGHT * _excess(best.length, best.length_bound)
        if best.ii is not None:
            target = self.problem.target_ii if best.warnings else None
            gap += _II_WEIGHT * _excess(best.ii, max(best.ii_bound or 0, target or 0) or None)
        return gap

    def offer(self, found: Solution) -> bool:
        """Keeps the better schedule and the better bound. Returns whether the schedule improved."""
        old = self.solution or found
        best, other = sorted((old, found), key=self._rank)
        if self._rank(best)[:-1] == self._rank(other)[:-1] and other.bound > best.bound:
            best = replace(best, bound=other.bound)
        self.solution = best
        return self._rank(found) < self._rank(old)

    def _rank(self, solution: Solution) -> tuple[int, ...]:
        length = solution.length if self.options.max_latency is None else 0
        return len(solution.warnings), solution.ii or 0, length, solution.cost


def fingerprint(problem: Problem, options: SolverOptions) -> Hashable:
    """Equal for problems that `solve` cannot tell apart."""
    digest = hashlib.blake2b()
    for part in vars(problem).values():
        for column in part if hasattr(part, "_fields") else (part,):
            if isinstance(column, np.ndarray):
                digest.update(b"%d:%b" % (len(column), column.tobytes()))
    resources = tuple((resource.limit, resource.cost) for resource in problem.resources)
    # The warning of a missed target names operations and resources.
    names = problem.target_ii and (tuple(problem.names), problem.resources)
    return digest.digest(), resources, problem.pipelined, problem.target_ii, names, options


def _excess(value: int, bound: int | None) -> float:
    return 0.0 if bound is None or value <= bound else 1 - bound / value
