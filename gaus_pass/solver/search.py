"""The state of the search for a cheap schedule, which each stage receives and improves."""

import math
from functools import cached_property

from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.program import IntegerProgram, make_program
from gaus_pass.model.area import area
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.model.schedule import Milestone, Schedule
from gaus_pass.options import SolverOptions
from gaus_pass.solver.bounds.lower_bounds import LowerBounds
from gaus_pass.solver.discrete.incumbent import Incumbent

#: A schedule that may break the limits, and the prices under which it was found.
Seed = tuple[Ints, Floats | None]


class SearchState:
    """`best` holds the best legal schedule within `windows`, and the best lower bound."""

    def __init__(self, windows: Windows, options: SolverOptions, start: Ints | None) -> None:
        self.windows, self.options = windows, options
        self.first, self.best = start, Incumbent(windows, options, start)
        self.history: list[Milestone] = []
        #: A search within a stage of another keeps no history.
        self.is_recorded = True
        #: Under `objective=area`, `best` is judged by an estimate. This has the least true cost.
        self.smallest: Schedule | None = None
        self.area: float = math.inf
        self._end: float = math.inf
        self._offered: Ints | None = None
        #: What the relaxation hands on to the stages after it.
        self.seeds: list[Seed] = []
        #: Each member's rounding, which keeps all constraints but the limits.
        self.rounded: list[Ints] = []
        #: Whether the linear part of the cost has been minimized exactly.
        self.has_flow = False
        #: Whether every resource has a unit to spare, and legalizing the relaxation cost little.
        self.limits_are_loose = False

    @cached_property
    def program(self) -> IntegerProgram:
        return make_program(self.windows, self.options.objective, self.options.resource_weight)

    @cached_property
    def bounds(self) -> LowerBounds:
        return LowerBounds(self.program, self.options, self.best)

    @cached_property
    def limits_alone(self) -> IntegerProgram:
        """The program without its cost."""
        is_plain = self.options.objective == "latency"
        return self.program if is_plain else make_program(self.windows, "latency", 0)

    def record(self, stage: str, cost: float = math.inf) -> None:
        """Notes where the search stands. `cost` is that of a schedule which is not offered yet."""
        if not self.is_recorded:
            return
        if self.best.sharing and self.best.start is not None:
            self._offer_best()
            bound = self.bounds.of_area(self.best.sharing)
            self.history.append(Milestone(stage, int(self.area), bound))
        elif (least := min(cost, self.best.cost)) < math.inf:
            self.history.append(Milestone(stage, int(least), self.best.bound))

    def outcome(self) -> tuple[Schedule, int, int]:
        """The best schedule, its cost and the bound."""
        assert self.best.start is not None
        if self.best.sharing is None:
            return self.windows.schedule(self.best.start), int(self.best.cost), self.best.bound
        self._offer_best()
        assert self.smallest
        return self.smallest, int(self.area), self.bounds.of_area(self.best.sharing)

    def _offer_best(self) -> None:
        if self.best.start is not None and self._offered is not self.best.start:
            self._offered = self.best.start
            self.offer_area(self.windows.schedule(self.best.start))

    def offer_area(self, schedule: Schedule) -> None:
        """A legal schedule, with any binding. The cycles of its hardware count first."""
        assert self.best.sharing
        end = self.best.sharing.end(schedule.start)
        end = end if self.options.max_latency is None else 0
        if (end, total := sum(area(self.windows.problem, schedule))) < (self._end, self.area):
            self.smallest, self.area, self._end = schedule, total, end
