"""The inner loop of the swap search: move one operation, or exchange the slots of two holders.

The reservation table never overflows. Dependences may break instead, each at a penalty of its own
for every cycle that is missing. That penalty rises for as long as the dependence stays broken.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.support.jit import helper, kernel

Int32s = NDArray[np.int32]
Indices = NDArray[np.uint32]
Singles = NDArray[np.float32]
NONE = 2**32 - 1
ONE: Any = np.int32(1)  # A literal would have its helper compiled once more.


class Links(NamedTuple):
    """Variable v has the links first[v] ≤ i < first[v + 1], each to `other` through an `edge`.

    A link has the value sign·x[v] + lag.
    """

    first: Indices
    other: Indices
    edge: Indices
    sign: Int32s
    lag: Int32s


class Holdings(NamedTuple):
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
    holdings: Holdings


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
    totals: NDArray[np.float64]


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
                other_to = _nearest(
                    other_was + was - to, other_was, held.period, model.width[other]
                )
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
    return x[links.other[link]] - links.sign[link] * (
        links.lag[link] + (draw >> 14 & 3) * (kind & 1)
    )


@helper
def _nearest(x: int, near: int, period: int, width: int) -> int:
    """The value in [0, width] that is `x` modulo `period` and nearest to `near`; or negative."""
    if 2 * abs(x - near) > period:
        x = near + (x - near + period // 2) % period - period // 2
    if x > width:
        return x - period if x - period <= width else -1
    return x + period if x < 0 and x + period <= width else x


@helper
def _cell(held: Holdings, holding: int, x: int) -> Any:
    slot = np.uint32(x + held.offset[holding])
    return np.uint32(
        held.base[holding] + (slot if slot < held.period else slot % np.uint32(held.period))
    )


@helper
def _blocker(held: Holdings, state: SwapState, variable: int, was: int, to: int) -> Any:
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
    held: Holdings, state: SwapState, one: int, was: int, other: int, other_was: int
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
def _take(held: Holdings, state: SwapState, variable: int, x: int, units: int) -> int:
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
def enter(held: Holdings, state: SwapState, order: Indices, low: Int32s, high: Int32s) -> bool:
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
