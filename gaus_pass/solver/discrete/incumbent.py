"""The best legal schedule so far, and the best lower bound."""

import math

from gaus_pass.analysis.constraints import Windows
from gaus_pass.model import costs
from gaus_pass.model.area import SharingModel
from gaus_pass.model.objectives import AREA, load_objective
from gaus_pass.model.problem import Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver.discrete.list_scheduling import ListScheduler


class Incumbent:
    def __init__(self, windows: Windows, options: SolverOptions, start: Ints | None) -> None:
        self._windows, self._options = windows, options
        limited = any(resource.limit for resource in windows.problem.resources)
        self._legalizer = ListScheduler(windows, options.seed) if limited else None
        is_area = load_objective(options.objective) == AREA
        self.sharing = SharingModel(windows.problem, windows.ii) if is_area else None
        self.start: Ints | None = None
        self.cost: float = math.inf
        self.bound = 0
        self.offer(start)

    @property
    def good_enough(self) -> bool:
        return self.would_do(self.cost)

    def would_do(self, cost: float) -> bool:
        """Whether the bound is within the option `gap` of `cost`."""
        return cost < math.inf and cost - self.bound <= self._options.gap * cost

    def cost_of(self, start: Ints) -> int:
        """`start` need not keep the resource limits. An area is only estimated, as yet unbound."""
        if self.sharing:
            return self.sharing.estimate(start)
        problem, schedule = self._windows.problem, self._windows.schedule(start)
        return costs.cost(problem, schedule, self._options.objective, self._options.resource_weight)

    def offer(self, start: Ints | None) -> None:
        """`start` must be legal."""
        if start is not None and (cost := self.cost_of(start)) < self.cost:
            self.start, self.cost = start, cost

    def legalize(self, preferred: Ints) -> Ints | None:
        """Offers, and returns, a legal schedule near one that may break the resource limits."""
        start = preferred if self._legalizer is None else self._legalizer.legalize(preferred)
        self.offer(start)
        return start

    def prove(self, bound: int) -> None:
        self.bound = max(self.bound, bound)
