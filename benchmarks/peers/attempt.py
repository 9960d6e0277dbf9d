"""One scheduler's run on one problem: its clock, and the referee of what it finds."""

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from gaus_pass import Options, Problem, Schedule, cost, verify
from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.program import IntegerProgram, make_program
from gaus_pass.model.problem import Ints
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.incumbent import Incumbent
from gaus_pass.solver.discrete.list_scheduling import ListScheduler


class Improvement(NamedTuple):
    """`ii` is 0 unless the problem is pipelined. `bound` is a proved lower bound on the cost."""

    seconds: float
    ii: int
    cost: int
    bound: int = 0

    @property
    def rank(self) -> tuple[int, int]:
        return self.ii, self.cost


class TooLargeError(Exception):
    """The model's size alone shows that it cannot be built in the time or the memory."""


class Attempt:
    """The clock starts here, so analysis and model building count, as they do for `solve`."""

    def __init__(
        self,
        problem: Problem,
        options: Options,
        seconds: float = math.inf,
        *,
        cores: int = 1,
        memory: float = math.inf,
        listener: Callable[[Improvement], None] = lambda _: None,
    ) -> None:
        self.problem, self.options, self.cores = problem, options, cores
        self.budget = Budget(seconds=seconds)
        self.best: Improvement | None = None
        self._memory, self._listener, self._began = memory, listener, time.monotonic()

    @cached_property
    def windows(self) -> Windows:
        """At the II and the latency limit that the options give."""
        options = self.options
        return Constraints(self.problem, options.cycle_time).windows(
            options.ii, options.max_latency
        )

    @cached_property
    def program(self) -> IntegerProgram:
        return make_program(self.windows, self.options.objective, self.options.resource_weight)

    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def offer(self, schedule: Schedule, bound: int = 0) -> None:
        """Raises `IllegalScheduleError`, or tells the listener if the schedule is the best yet."""
        seconds, options = self.elapsed(), self.options
        verify(
            self.problem, schedule, cycle_time=options.cycle_time, max_latency=options.max_latency
        )
        value = cost(self.problem, schedule, options.objective, options.resource_weight)
        found = Improvement(seconds, schedule.ii or 0, value, bound)
        if self.best is None or found.rank < self.best.rank:
            self.best = found
            self._listener(found)

    def offer_start(self, start: Ints | None) -> None:
        if start is not None:
            self.offer(self.windows.schedule(start))

    def legalize(self, wish: Ints) -> Ints | None:
        """Offers, and returns, a legal schedule near one that may break the resource limits."""
        start = wish if self._legalizer is None else self._legalizer.legalize(wish)
        self.offer_start(start)
        return start

    def offer_plain(self) -> Ints | None:
        """Offers, and returns, the better of ASAP and ALAP: where the searches start."""
        plain = Incumbent(self.windows, self.options, None)
        for wish in (self.windows.earliest, self.windows.latest):
            plain.legalize(wish)
        self.offer_start(plain.start)
        return plain.start

    def check_size(self, terms: int, *, bytes_each: float, seconds_each: float) -> None:
        """The rates must be ones that no run achieves, so that nothing is refused unfairly."""
        if terms * bytes_each > self._memory or terms * seconds_each > self.budget.seconds_left():
            raise TooLargeError(f"{terms:,} terms")

    @cached_property
    def _legalizer(self) -> ListScheduler | None:
        limited = any(resource.limit for resource in self.problem.resources)
        return ListScheduler(self.windows, self.options.seed) if limited else None


class Peer(NamedTuple):
    """`run` returns True if more time would not help it. Peers "a/x" and "a/y" are models of "a".

    One that is not `seeded` runs once.
    """

    name: str
    run: Callable[[Attempt], bool]
    cores: int = 1
    seeded: bool = False
