"""Simulated annealing for tight resource limits, where no slot is free to shift an operation into.

It minimizes the linear part of a program's cost. With none, it looks for any legal schedule.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gaus_pass.analysis.graph import group_by
from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.swap_moves import (
    NONE,
    Holdings,
    Links,
    Phase,
    SwapModel,
    SwapState,
    enter,
    search,
)
from gaus_pass.solver.tuning import SwapCooling
from gaus_pass.support.threads import thread_map

_MOST_CELLS = 2**22
_MOST_CYCLES = 2**24
_MOST_OCCUPANCY = 256
_PHASES = 100
_MOVES_PER_CALL = 200_000  # between two looks at the clock
_MOVES_PER_VARIABLE = 200  # take about as long as the other kernels spend on one variable


class SwapProblem:
    """A program as the swap search sees it. Variable 0 stands for all that cannot move."""

    def __init__(self, program: Program) -> None:
        self.program, count = program, len(program.width)
        source, target, lag = program.graph.edges()
        self.holdings, self.free = _holdings(program)
        self.is_holder = np.diff(self.holdings.first) > 0
        loose = ~self.is_holder & (np.arange(count) > 0)
        # A variable that its cost presses against its neighbours on one side simply follows them.
        late = loose & (np.bincount(source, minlength=count) == 0) & (program.slope >= 0)
        early = loose & ~late & (np.bincount(target, minlength=count) == 0) & (program.slope <= 0)
        early[source[late[target] & (program.slope[target] > 0)]] = False
        self._sign = np.where(early, -1, 1)  # An early follower is stored negated.
        to_late, to_early = (
            (late & (program.slope > 0))[target],
            (early & (program.slope < 0))[source] & ~late[target],
        )
        leader = np.concatenate((source[to_late], target[to_early]))
        follower = np.concatenate((target[to_late], source[to_early]))
        lags = np.concatenate((lag[to_late], lag[to_early]))
        self._followers = _links(count, leader, follower, self._sign[follower], lags)
        self._leaders = _links(count, follower, leader, self._sign[follower], lags)
        self._led = leader, follower, lags
        self._late, self._early = late, early
        self._is_kept = ~(late[target] | early[source])
        self._edges = source[self._is_kept], target[self._is_kept], lag[self._is_kept]
        self.longest_occupancy = int(self.holdings.cycles.max(initial=1))
        self.movable = np.flatnonzero(~(late | early))[1:].astype(np.uint32)
        slopes = np.abs(program.slope[program.slope != 0])
        weights = np.concatenate((slopes, [1] * (not len(slopes))))
        self.scale = float(weights.mean())

    @staticmethod
    def fits(program: Program) -> bool:
        cycles = max(program.period, int(program.width.max()))
        return (
            bool(program.limits.any())
            and len(program.width) > 1
            and program.windows.problem.occupancy.max() <= _MOST_OCCUPANCY
            and cycles <= _MOST_CYCLES
            and len(program.profiles) * program.period <= _MOST_CELLS
        )

    def model(self, outside: Ints) -> tuple[SwapModel, tuple[Ints, Ints, Ints]]:
        """With its edges. The variables `outside` their windows get edges that lead them back."""
        program, zero = self.program, np.zeros_like(outside)
        added = (zero, outside), (outside, zero), (zero, -program.width[outside])
        source, target, lag = (
            np.concatenate((kept, *more)) for kept, more in zip(self._edges, added, strict=True)
        )
        constraints = _links(
            len(program.width),
            np.concatenate((source, target)),
            np.concatenate((target, source)),
            np.repeat((1, -1), len(lag)),
            np.tile(lag, 2),
            np.tile(np.arange(len(lag)), 2),
        )
        model = SwapModel(
            movable=self.movable,
            width=program.width.astype(np.int32),
            slope=(program.slope * self._sign).astype(np.float32),
            constraints=constraints,
            followers=self._followers,
            leaders=self._leaders,
            least=np.where(self._early, -program.width, 0).astype(np.int32),
            holdings=self.holdings,
        )
        return model, (source, target, lag)

    def with_followers(self, x: Ints) -> Ints:
        leader, follower, lag = self._led
        x = np.where(self._late, 0, np.where(self._early, -self.program.width, x))
        np.maximum.at(x, follower, self._sign[follower] * x[leader] + lag)
        return x

    def start(self, x: Ints) -> Ints:
        """The schedule of a legal state. Followers without a cost were left out of the search."""
        program = self.program
        x = np.where(self._early & (program.slope == 0), 0, x * self._sign)
        return program.start(program.graph.raised(x))


class SwapSearch:
    """Starts from the free slots nearest to `start`. `is_ready` is false if some found none."""

    def __init__(
        self, problem: SwapProblem, start: Ints, cooling: SwapCooling, random: np.random.Generator
    ) -> None:
        self._problem, self._cooling, self._random = problem, cooling, random
        program, held = problem.program, problem.holdings
        x, self.variables = program.point(start), len(problem.movable)
        state = SwapState(
            x=x.astype(np.int32),
            free=problem.free.copy(),
            head=np.full(len(problem.free), NONE, np.uint32),
            following=np.zeros_like(held.base),
            preceding=np.zeros_like(held.base),
            penalty=np.zeros(0, np.float32),
            best=x.astype(np.int32),
            totals=(totals := np.array([0, 0, np.inf])),
        )
        self.is_ready = _enter(problem, state)
        x = state.x.astype(np.int64)
        self._model, (source, target, lag) = problem.model(
            np.flatnonzero((x < 0) | (x > program.width))
        )
        state.x[:] = x = problem.with_followers(x)
        self._state = state._replace(penalty=np.zeros(len(lag), np.float32))
        totals[0] = program.constant + self._model.slope.astype(float) @ x
        totals[1] = np.maximum(x[source] + lag - x[target], 0).sum()
        #: The fewest cycles by which it was seen to break the constraints.
        self.nearest_miss = float(totals[1]) if self.is_ready else np.inf
        if totals[1] == 0 and self.is_ready:
            state.best[:], totals[2] = x, totals[0]

    @property
    def cost(self) -> float:
        """That of the best legal schedule so far."""
        return float(self._state.totals[2])

    def best(self) -> Ints | None:
        return (
            self._problem.start(self._state.best.astype(np.int64)) if self.cost < np.inf else None
        )

    def run(self, phases: Floats, sweeps: int, goal: float) -> None:
        """Makes `sweeps` at each phase of the cooling, which goes from 0 to 1."""
        cooling, scale = self._cooling, self._problem.scale
        for done in phases.tolist():
            if self.cost <= goal or not self.is_ready:
                return

            def between(first: float, last: float, done: float = done) -> float:
                return float(scale * first * (last / first) ** done)

            phase = Phase(
                between(cooling.first_temperature, cooling.last_temperature),
                between(cooling.first_penalty, cooling.last_penalty),
                between(cooling.first_growth, cooling.last_growth),
                cooling.decay,
                max(cooling.reach, self._problem.longest_occupancy),
                sweeps,
                int(self._random.integers(2**62)),
                float(goal),
            )
            search(self._model, self._state, phase)
            self.nearest_miss = min(self.nearest_miss, float(self._state.totals[1]))


def run_side_by_side(runs: Sequence[SwapSearch], sweeps: int, goal: float, budget: Budget) -> None:
    """Cools each of `runs` over about `sweeps`, until one of them reaches the cost `goal`."""
    variables, phases = runs[0].variables, min(sweeps, _PHASES)
    calls = int(np.clip(sweeps * variables // _MOVES_PER_CALL, 1, phases))
    chunks = np.array_split(np.linspace(1, 0, phases)[::-1], calls)
    with thread_map(sweeps * variables // _MOVES_PER_VARIABLE) as each:
        for call in budget.pace("swapping", calls):
            each(
                partial(SwapSearch.run, phases=chunks[call], sweeps=sweeps // phases, goal=goal),
                runs,
            )
            if min(run.cost for run in runs) <= goal:
                return


def _enter(problem: SwapProblem, state: SwapState) -> bool:
    """Those with the least slack choose first. In a pipeline, any may leave its window."""
    program = problem.program
    order = np.argsort(program.width, kind="stable")
    holders = order[problem.is_holder[order]].astype(np.uint32)
    longest = np.zeros_like(program.width)
    np.maximum.at(longest, problem.holdings.variable, problem.holdings.cycles)
    low, high = -program.origin, program.period - 1 - longest - program.origin
    if program.windows.ii is not None:
        low, high = np.full_like(low, -program.period), program.width + program.period
    high = np.maximum(high, program.width)
    return bool(problem.free.min() >= 0) and enter(
        problem.holdings, state, holders, low.astype(np.int32), high.astype(np.int32)
    )


def _holdings(program: Program) -> tuple[Holdings, np.ndarray]:
    """The holdings of the variables that can move, and the units that all else leaves free."""
    period, limited = program.period, [each for each in program.profiles if each.limit]
    variable = np.concatenate([each.begin.variable for each in limited])
    offset = np.concatenate([each.begin.offset for each in limited])
    turns, cycles = np.divmod(
        np.concatenate([each.end.offset for each in limited]) - offset, period
    )
    profile = np.repeat(np.arange(len(limited)), [len(each.weight) for each in limited])
    free = np.array([each.limit for each in limited]) - np.bincount(profile, turns).astype(np.int64)
    fixed = variable == 0
    change = np.zeros((len(limited), 2 * period + 1), np.int64)
    np.add.at(change, (profile[fixed], offset[fixed] % period), 1)
    np.subtract.at(change, (profile[fixed], offset[fixed] % period + cycles[fixed]), 1)
    taken = change.cumsum(1)[:, :-1].reshape(-1, 2, period).sum(1)
    kept = np.flatnonzero(~fixed & (cycles > 0))
    first, order = group_by(variable[kept], len(program.width))
    kept = kept[order]
    # In a pipeline, one more turn keeps the time of a variable outside its window positive.
    offset = offset % period + (program.windows.ii or 0)
    holdings = Holdings(
        first=first.astype(np.uint32),
        variable=variable[kept].astype(np.uint32),
        base=(profile[kept] * period).astype(np.uint32),
        offset=offset[kept].astype(np.int32),
        cycles=cycles[kept].astype(np.int32),
        period=period,
    )
    return holdings, (free[:, None] - taken).astype(np.int32).ravel()


def _links(
    count: int, own: Ints, other: Ints, sign: Ints, lag: Ints, edge: Ints | None = None
) -> Links:
    first, order = group_by(own, count)
    edge = order if edge is None else edge[order]
    return Links(
        first=first.astype(np.uint32),
        other=other[order].astype(np.uint32),
        edge=edge.astype(np.uint32),
        sign=sign[order].astype(np.int32),
        lag=lag[order].astype(np.int32),
    )
