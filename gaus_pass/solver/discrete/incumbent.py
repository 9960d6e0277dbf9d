"""The best legal schedule so far, and the best lower bound."""

import math

from gaus_pass.analysis.constraints import Frame
from gaus_pass.model import costs
from gaus_pass.model.problem import Ints
from gaus_pass.options import Options
from gaus_pass.solver.discrete.list_scheduling import ListScheduler, Rule


class Incumbent:
    def __init__(self, frame: Frame, options: Options, start: Ints | None) -> None:
        self._frame, self._options = frame, options
        limited = any(resource.limit for resource in frame.problem.resources)
        self._legalizer = ListScheduler(frame, options.seed) if limited else None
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

    def offer(self, start: Ints | None) -> None:
        """`start` must be legal."""
        if start is None:
            return
        frame, options = self._frame, self._options
        cost = costs.cost(
            frame.problem, frame.schedule(start), options.objective, options.resource_weight
        )
        if cost < self.cost:
            self.start, self.cost = start, cost

    def offer_wish(self, wish: Ints, rule: Rule | None = None) -> Ints | None:
        """Offers, and returns, a legal schedule near one that may break the resource limits."""
        start = wish if self._legalizer is None else self._legalizer.legalize(wish, rule)
        self.offer(start)
        return start

    def prove(self, bound: int) -> None:
        self.bound = max(self.bound, bound)
