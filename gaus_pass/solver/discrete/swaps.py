"""Simulated annealing for tight resource limits, where no slot is free to shift an operation into.

It minimizes the linear part of a program's cost. With none, it looks for any legal schedule.

A move shifts one operation, or exchanges the slots of two holders, so the reservation table never
overflows. Dependences may break instead, each at a penalty of its own for every cycle that is
missing. That penalty rises for as long as the dependence stays broken.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gaus_pass.analysis.graph import group_by
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Floats, Indices, Int32s, Ints, Singles
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.tuning import SwapCooling
from gaus_pass.support.jit import helper, kernel
from gaus_pass.support.threads import thread_map

NONE = 2**32 - 1
ONE: Any = np.int32(1)  # A literal would have its helper compiled once more.
_MOST_CELLS = 2**22
_MOST_CYCLES = 2**24
_MOST_OCCUPANCY = 256
_PHASES = 100
_MOVES_PER_CALL = 200_000  # between two looks at the clock
_MOVES_PER_VARIABLE = 200  # take about as long as the other kernels spend on one variable


class Links(NamedTuple):
    """Variable v has the links first[v] ≤ i < first[v + 1], each to `other` through an `edge`.

    A link has the value sign·x[v] + lag.
    """

    first: Indices
    other: Indices
    edge: Indices
    sign: Int32s
    lag: Int32s


class SlotHoldings(NamedTuple):
    """Variable v has the holdings first[v] ≤ h < first[v + 1].

    Holding h takes a unit in `cycles` cells from `base` + (x + `offset`) mod `period` on.
    """

    first: Indices
    variable: Indices
    base: Indices
    offset: Int32s
    cycles: Int32s
    period: int


class SwapModel(NamedTuple):
    """A follower, such as a value's last use, is not moved. It is the greatest of its links."""

    movable: Indices
    width: Int32s
    slope: Singles
    #: A link is broken by as much as its value exceeds sign·x[other].
    constraints: Links
    followers: Links
    leaders: Links
    least: Int32s
    holdings: SlotHoldings


class SwapState(NamedTuple):
    """`head` and `following` chain the holdings that begin in each cell into a ring."""

    x: Int32s
    free: Int32s
    head: Indices
    following: Indices
    preceding: Indices
    penalty: Singles
    best: Int32s
    #: The cost of `x`, the cycles by which it breaks constraints, and the cost of `best`.
    totals: Floats


class Phase(NamedTuple):
    temperature: float
    least_penalty: float
    growth: float
    decay: float
    reach: int
    sweeps: int
    seed: int
    #: The search returns once it has a legal schedule of this cost.
    goal: float


@kernel
def search(model: SwapModel, state: SwapState, phase: Phase) -> None:
    x, totals, held = state.x, state.totals, model.holdings
    random = np.uint64(phase.seed)
    for _ in range(phase.sweeps):
        for one in model.movable:
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            draw: Any = np.int64(random >> np.uint64(16))
            was = x[one]
            to = _propose(model, x, one, draw, phase.reach)
            if to == was or not 0 <= to <= model.width[one]:
                continue
            blocker = _blocker(held, state, one, was, to)
            other: Any = held.variable[blocker] if blocker != NONE else np.uint32(0)
            other_was = other_to = x[other]
            if blocker != NONE:
                vacated = other_was + was - to
                other_to = _nearest(vacated, other_was, held.period, model.width[other])
                if other_to < 0 or other == one:
                    continue
            cost, broken, penalty = _move(model, state, one, to)
            if blocker != NONE:
                more = _move(model, state, other, other_to)
                cost, broken, penalty = cost + more[0], broken + more[1], penalty + more[2]
            energy = (cost + penalty) / phase.temperature
            accepted = energy <= 0 or (energy < 12 and (draw >> 24) < np.exp(-energy) * 2**24)
            if accepted and _exchange(held, state, one, was, other, other_was):
                totals[0] += cost
                totals[1] += broken
                if totals[1] == 0 and totals[0] < totals[2]:
                    totals[2] = totals[0]
                    for variable in range(len(x)):
                        state.best[variable] = x[variable]
                    if totals[2] <= phase.goal:
                        return
            else:
                _set(model, x, one, was)
                if blocker != NONE:
                    _set(model, x, other, other_was)
        _adapt(model, state, phase)


@helper
def _propose(model: SwapModel, x: Int32s, variable: int, draw: int, reach: int) -> int:
    """A short step, a jump, or a cycle near the one in which a constraint would be tight."""
    kind, amount, links = draw >> 1 & 7, draw >> 4 & 0x3FF, model.constraints
    direction, count = 2 * (draw & 1) - 1, links.first[variable + 1] - links.first[variable]
    if kind < 3:
        return x[variable] + direction * (1 + (kind >> 1))
    if kind < 6 or count == 0:
        return x[variable] + direction * (1 + (amount * reach >> 10))
    link = np.uint32(links.first[variable] + (amount * count >> 10))
    slack = (draw >> 14 & 3) * (kind & 1)
    return x[links.other[link]] - links.sign[link] * (links.lag[link] + slack)


@helper
def _nearest(x: int, near: int, period: int, width: int) -> int:
    """The value in [0, width] that is `x` modulo `period` and nearest to `near`; or negative."""
    if 2 * abs(x - near) > period:
        x = near + (x - near + period // 2) % period - period // 2
    if x > width:
        return x - period if x - period <= width else -1
    return x + period if x < 0 and x + period <= width else x


@helper
def _cell(held: SlotHoldings, holding: int, x: int) -> Any:
    slot = np.uint32(x + held.offset[holding])
    folded = slot if slot < held.period else slot % np.uint32(held.period)
    return np.uint32(held.base[holding] + folded)


@helper
def _blocker(held: SlotHoldings, state: SwapState, variable: int, was: int, to: int) -> Any:
    """A holding that begins in a full cell in which `variable` would begin. They take turns."""
    for holding in range(held.first[variable], held.first[variable + 1]):
        cell = _cell(held, holding, to)
        if state.free[cell] <= 0 and state.head[cell] != NONE and abs(to - was) != held.period:
            state.head[cell] = state.following[state.head[cell]]
            return state.head[cell]
    return np.uint32(NONE)


@helper
def _move(model: SwapModel, state: SwapState, variable: int, to: int) -> tuple[float, int, Any]:
    """Sets x. Returns the change in cost, in missing cycles, and in penalties."""
    x, links, was = state.x, model.constraints, state.x[variable]
    broken, penalty = 0, np.float32(0)
    for link in range(links.first[variable], links.first[variable + 1]):
        sign = links.sign[link]
        rest = links.lag[link] - sign * x[links.other[link]]
        change = max(sign * to + rest, 0) - max(sign * was + rest, 0)
        broken += change
        penalty += np.float32(change) * state.penalty[links.edge[link]]
    return _set(model, x, variable, to), broken, penalty


@helper
def _set(model: SwapModel, x: Int32s, variable: int, to: int) -> float:
    """Moves `variable` and its followers. Returns the change in cost."""
    links, leaders, was = model.followers, model.leaders, x[variable]
    x[variable] = to
    cost = np.float64(model.slope[variable]) * (to - was)
    for link in range(links.first[variable], links.first[variable + 1]):
        follower, sign, lag = links.other[link], links.sign[link], links.lag[link]
        value = sign * to + lag
        if value < x[follower]:
            if sign * was + lag < x[follower]:
                continue
            value = model.least[follower]
            for each in range(leaders.first[follower], leaders.first[follower + 1]):
                value = max(value, sign * x[leaders.other[each]] + leaders.lag[each])
        cost += np.float64(model.slope[follower]) * (value - x[follower])
        x[follower] = value
    return cost


@helper
def _exchange(
    held: SlotHoldings, state: SwapState, one: int, was: int, other: int, other_was: int
) -> bool:
    """Enters both moves into the reservation table, unless it would overflow. `other` may be 0."""
    pair, before = (one, other), (was, other_was)
    for side in range(2):
        _take(held, state, pair[side], before[side], -ONE)
    least = 0
    for side in range(2):
        least = min(least, _take(held, state, pair[side], state.x[pair[side]], ONE))
    for side in range(2):
        variable = pair[side]
        if least < 0:
            _take(held, state, variable, state.x[variable], -ONE)
            _take(held, state, variable, before[side], ONE)
            continue
        for holding in range(held.first[variable], held.first[variable + 1]):
            _unlink(state, holding, _cell(held, holding, before[side]))
            _link(state, holding, _cell(held, holding, state.x[variable]))
    return least >= 0


@helper
def _take(held: SlotHoldings, state: SwapState, variable: int, x: int, units: int) -> int:
    """Returns the fewest units that stay free, or 0 if that is less."""
    least = 0
    for holding in range(held.first[variable], held.first[variable + 1]):
        for cycle in range(held.cycles[holding]):
            cell = _cell(held, holding, x + cycle)
            state.free[cell] -= units
            least = min(least, state.free[cell])
    return least


@helper
def _link(state: SwapState, holding: int, cell: int) -> None:
    if state.head[cell] == NONE:
        state.head[cell] = state.following[holding] = state.preceding[holding] = holding
        return
    after = state.head[cell]
    before = state.preceding[after]
    state.following[holding], state.preceding[holding] = after, before
    state.following[before] = state.preceding[after] = holding


@helper
def _unlink(state: SwapState, holding: int, cell: int) -> None:
    before, after = state.preceding[holding], state.following[holding]
    state.following[before], state.preceding[after] = after, before
    state.head[cell] = NONE if after == holding else after


@helper
def _adapt(model: SwapModel, state: SwapState, phase: Phase) -> None:
    links, x = model.constraints, state.x
    for edge in range(len(state.penalty)):
        state.penalty[edge] = max(state.penalty[edge] * phase.decay, phase.least_penalty)
    for variable in range(len(x) if state.totals[1] else 0):
        for link in range(links.first[variable], links.first[variable + 1]):
            if links.sign[link] > 0 and x[variable] + links.lag[link] > x[links.other[link]]:
                state.penalty[links.edge[link]] += phase.growth


@kernel
def enter(held: SlotHoldings, state: SwapState, order: Indices, low: Int32s, high: Int32s) -> bool:
    """Gives each variable in turn the free cycle in [low, high] that is nearest to its x."""
    for variable in order:
        wanted, found = state.x[variable], False
        for attempt in range(2 * min(held.period, high[variable] - low[variable]) + 1):
            x = wanted + (attempt + 1) // 2 * (1 if attempt & 1 else -1)
            if low[variable] <= x <= high[variable]:
                found = _take(held, state, variable, x, ONE) >= 0
                if found:
                    state.x[variable] = x
                    break
                _take(held, state, variable, x, -ONE)
        if not found:
            return False
        for holding in range(held.first[variable], held.first[variable + 1]):
            _link(state, holding, _cell(held, holding, state.x[variable]))
    return True


class SwapProblem:
    """A program as the swap search sees it. Variable 0 stands for all that cannot move."""

    def __init__(self, program: IntegerProgram) -> None:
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
        to_late = (late & (program.slope > 0))[target]
        to_early = (early & (program.slope < 0))[source] & ~late[target]
        leader = np.concatenate((source[to_late], target[to_early]))
        follower = np.concatenate((target[to_late], source[to_early]))
        lags = np.concatenate((lag[to_late], lag[to_early]))
        self._followers = _links(count, leader, follower, self._sign[follower], lags)
        self._leaders = _links(count, follower, leader, self._sign[follower], lags)
        self._led = leader, follower, lags
        self._late, self._early = late, early
        kept = ~(late[target] | early[source])
        self._edges = source[kept], target[kept], lag[kept]
        self.longest_occupancy = int(self.holdings.cycles.max(initial=1))
        self.movable = np.flatnonzero(~(late | early))[1:].astype(np.uint32)
        slopes = np.abs(program.slope[program.slope != 0])
        self.scale = float(slopes.mean()) if len(slopes) else 1.0

    @staticmethod
    def fits(program: IntegerProgram) -> bool:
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
        x = program.point(start)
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
        outside = np.flatnonzero((x < 0) | (x > program.width))
        self._model, (source, target, lag) = problem.model(outside)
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
        x = self._state.best.astype(np.int64)
        return self._problem.start(x) if self.cost < np.inf else None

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


def run_side_by_side(
    problem: SwapProblem,
    starts: Sequence[tuple[Ints, SwapCooling]],
    random: np.random.Generator,
    sweeps: int,
    goal: float,
    budget: Budget,
) -> list[SwapSearch]:
    """Cools a run from each of `starts` over about `sweeps`, until one reaches the cost `goal`."""
    runs = [SwapSearch(problem, *start, random.spawn(1)[0]) for start in starts]
    moves, phases = sweeps * len(problem.movable), min(sweeps, _PHASES)
    calls = int(np.clip(moves // _MOVES_PER_CALL, 1, phases))
    chunks = np.array_split(np.linspace(1, 0, phases)[::-1], calls)
    cool = partial(SwapSearch.run, sweeps=sweeps // phases, goal=goal)
    with thread_map(moves // _MOVES_PER_VARIABLE) as each:
        for call in budget.pace("swapping", calls):
            each(partial(cool, phases=chunks[call]), runs)
            if min(run.cost for run in runs) <= goal:
                break
    return runs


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
    window = low.astype(np.int32), np.maximum(high, program.width).astype(np.int32)
    return bool(problem.free.min() >= 0) and enter(problem.holdings, state, holders, *window)


def _holdings(program: IntegerProgram) -> tuple[SlotHoldings, np.ndarray]:
    """The holdings of the variables that can move, and the units that all else leaves free."""
    period, limited = program.period, [each for each in program.profiles if each.limit]
    variable = np.concatenate([each.begin.variable for each in limited])
    offset = np.concatenate([each.begin.offset for each in limited])
    end = np.concatenate([each.end.offset for each in limited])
    turns, cycles = np.divmod(end - offset, period)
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
    holdings = SlotHoldings(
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
