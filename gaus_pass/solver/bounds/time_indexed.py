"""Bounds by the time-indexed linear program: a cost under limits, and the peak of a profile.

Node (v, t) is 1 if x[v] ≤ t. Every constraint is then an implication between two nodes, and the
cost and all loads are linear in the nodes, so a minimum cut minimizes a priced cost. Primal-dual
steps look for good prices; the cut, in integers, is the proof.
"""

from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from gaus_pass.analysis.graph import ranges
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Bools, Floats, Indices, Ints, Singles
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.tuning import BOUNDS
from gaus_pass.support.jit import helper, kernel

_CALLS = 10
_OVER_RELAXATION = 1.8
_TICKS = 1024
_PRICE_TICKS = 100_000


class Implications(NamedTuple):
    """Variable v has the node `node_zero[v]` + t. Each `premise` implies its `conclusion`."""

    node_zero: Ints
    premise: Indices
    conclusion: Indices


def implications(program: IntegerProgram, low: Ints, high: Ints) -> Implications:
    """Variable v has the nodes low[v] ≤ t < high[v]. What would reach outside them is weakened."""
    node_zero = np.cumsum(high - low) - high
    source, target, lag = program.graph.edges()
    reach = np.where(high[source] > low[source], np.minimum(high[target], high[source] + lag), 0)
    edge, time = ranges(low[target], reach)
    premise = node_zero[target[edge]] + time
    conclusion = node_zero[source[edge]] + np.maximum(time - lag[edge], low[source[edge]])
    variable, time = ranges(low, high - 1)
    step = node_zero[variable] + time
    premise, conclusion = np.append(premise, step), np.append(conclusion, step + 1)
    return Implications(node_zero, premise.astype(np.uint32), conclusion.astype(np.uint32))


def least_closure(premise: Indices, conclusion: Indices, weight: Ints) -> int | None:
    """The least weight of a set of nodes that is closed under the implications (Picard, 1976)."""
    from ortools.graph.python.max_flow import SimpleMaxFlow

    gains, losses = np.flatnonzero(weight < 0), np.flatnonzero(weight > 0)
    source, sink, gain = len(weight), len(weight) + 1, -int(weight[gains].sum())
    network = SimpleMaxFlow()
    network.add_arc_with_capacity(source, sink, 0)
    for tail, head, capacity in (
        (premise, conclusion, np.full(len(premise), gain + 1)),
        (np.full_like(gains, source), gains, -weight[gains]),
        (losses, np.full_like(losses, sink), weight[losses]),
    ):
        network.add_arcs_with_capacity(tail.astype(np.int32), head.astype(np.int32), capacity)
    return network.optimal_flow() - gain if network.solve(source, sink) == network.OPTIMAL else None


class _Lp(NamedTuple):
    """load[cell] = base[cell] + Σ weight·node over the terms, and the cost is Σ cost·node."""

    premise: Indices
    conclusion: Indices
    node: Indices
    cell: Indices
    weight: NDArray[Any]
    base: NDArray[Any]
    cost: NDArray[Any]

    def least_priced(self, price: Ints, cost_factor: int) -> int | None:
        """The least of cost_factor·cost + price·load over all schedules, or a little less."""
        size = price[self.cell] @ np.abs(self.weight, dtype=float)
        if not size + cost_factor * np.abs(self.cost).sum(dtype=float) < 2**60:
            return None
        priced = self.cost * cost_factor
        np.add.at(priced, self.node, self.weight * price[self.cell])
        least = least_closure(self.premise, self.conclusion, priced)
        return least if least is None else least + sum(map(mul, price.tolist(), self.base.tolist()))


class _Iterate(NamedTuple):
    value: Singles
    multiplier: Singles
    price: Floats
    price_sum: Floats
    value_step: Singles
    price_step: Floats
    multiplier_step: float
    #: What the prices must sum to, or 0 if they are free.
    total: float


def limited_bound(program: IntegerProgram, x: Ints, budget: Budget) -> int:
    """Bounds constant + slope·x under the limits. The search starts from the legal point `x`.

    For any prices ≥ 0 on the slots, the cost is at least the least of
    cost + Σ price · (load − limit).
    """
    nodes, cells = int(program.width.sum(dtype=float)), len(program.profiles) * program.period
    if not program.slope.any() or max(nodes, cells) > budget.steps(BOUNDS.limited_nodes):
        return 0
    zero, events = np.zeros_like(program.width), program.events
    node_zero, *rules = implications(program, zero, program.width)
    variable, time = ranges(zero, program.width)
    is_limit = program.limits > 0
    width = program.width[events.variable] * is_limit[events.profile]
    event, delay = ranges(np.zeros_like(width), width)
    cell = events.profile[event] * program.period + (events.offset[event] + delay) % program.period
    terms = node_zero[events.variable[event]] + delay, cell
    excess = ((program.loads(program.width) - program.limits[:, None]) * is_limit[:, None]).ravel()
    indices = (each.astype(np.uint32) for each in (*rules, *terms))
    lp = _Lp(*indices, events.weight[event], excess, -program.slope[variable])  # type: ignore[call-arg]
    unit, window = np.abs(program.slope).mean(), float(program.width.mean())
    most = BOUNDS.most_visits / max(len(lp.premise) + len(lp.node), 1)
    steps = budget.steps(min(BOUNDS.steps_per_cycle * window, most))
    balance = BOUNDS.dual_weight * window**0.5, BOUNDS.price_weight
    scaled, first = lp._replace(cost=lp.cost / unit), (x[variable] <= time, np.zeros(cells))
    ticks = _good_prices(scaled, *first, *balance, steps, budget) * unit * _TICKS
    if budget.expired() or not ticks.max() < 2**60:
        return 0
    if (least := lp.least_priced(np.rint(ticks).astype(np.int64), _TICKS)) is None:
        return 0
    return program.constant + int(program.slope @ program.width) - (-least // _TICKS)


def band_bound(
    program: IntegerProgram,
    profile: int,
    x: Ints,
    price: Floats,
    band: tuple[int, int],
    budget: Budget,
) -> int:
    """A lower bound on the peak of `profile`, which must not be folded, from the cycles of `band`.

    For prices that sum to 1 on those cycles, the peak is at least the least priced load. The point
    `x` and the prices are where the search starts. They need not be good.
    """
    (first, last), events = band, program.events.of(profile)
    low = np.clip(first - program.origin, 0, program.width)
    high = np.clip(last - program.origin, 0, program.width)
    # The delays at which each event falls into the band.
    enters = np.maximum(first - events.offset, 0)
    leaves = np.minimum(last - events.offset, program.width[events.variable])
    np.minimum.at(low, events.variable, enters)
    np.maximum.at(high, events.variable, leaves)
    if not 0 < (high - low).sum() <= 4 * budget.steps(BOUNDS.most_nodes):
        return 0
    node_zero, *rules = implications(program, low, high)
    event, time = ranges(enters, leaves)
    terms = node_zero[events.variable[event]] + time, time + events.offset[event] - first
    variable, threshold = ranges(low, high)
    base, price = program.loads(program.width)[profile, first:last], price[first:last]
    indices = (each.astype(np.uint32) for each in (*rules, *terms))
    lp = _Lp(*indices, events.weight[event], base, np.zeros_like(variable))  # type: ignore[call-arg]
    unit = np.abs(lp.weight).mean() if len(event) else 1.0
    scaled = lp._replace(weight=lp.weight / unit, base=base / unit)
    start = x[variable] <= threshold, price * price.sum() / (price @ price)  # Prices are near 1.
    steps = np.clip(BOUNDS.band_visits // (len(lp.premise) + len(event) + 1), *BOUNDS.band_steps)
    price = _good_prices(scaled, *start, 1.0, 1.0, int(steps), budget)
    if budget.expired():
        return 0
    ticks = np.rint(price / price.sum() * _PRICE_TICKS).astype(np.int64)
    return -(-(lp.least_priced(ticks, 0) or 0) // int(ticks.sum()))


def dearest_band(program: IntegerProgram, price: Floats, nodes: int) -> tuple[int, int]:
    """The cycles [first, last) of the greatest total price among those with few enough nodes."""
    period = program.period
    opened = np.bincount(np.minimum(program.origin, period), minlength=period + 1)
    closed = np.bincount(np.minimum(program.origin + program.width, period), minlength=period + 1)
    nodes_before = np.concatenate(([0], (opened - closed)[:period].cumsum().cumsum()))
    price_before = np.concatenate(([0], price.cumsum()))
    ends = np.searchsorted(nodes_before, nodes_before[:-1] + nodes, "right") - 1
    ends = np.maximum(ends, np.arange(period) + 1)
    first = int((price_before[ends] - price_before[:-1]).argmax())
    return first, int(ends[first])


def _good_prices(
    lp: _Lp,
    value: Bools,
    price: Floats,
    dual: float,
    stress: float,
    steps: int,
    budget: Budget,
) -> Floats:
    """The mean of the later iterates. Prices that start with a sum above 0 keep it.

    Steps are the inverse row and column sums (Pock and Chambolle, 2011). `dual` weighs those of
    the multipliers against those of the nodes, and `stress` those of the prices against both.
    """
    lp = _Lp(*lp[:4], *(each.astype(float32) for each in lp[4:]))
    column = np.bincount(np.append(lp.premise, lp.conclusion), minlength=len(value))
    column = column + stress * np.bincount(lp.node, np.abs(lp.weight), len(value))
    row = np.bincount(lp.cell, np.abs(lp.weight), len(price))
    iterate = _Iterate(
        value=value.astype(float32),
        multiplier=np.zeros(len(lp.premise), float32),
        price=price.copy(),
        price_sum=price.copy(),
        value_step=(1 / dual / np.maximum(column, 1)).astype(float32),
        price_step=dual * stress / np.maximum(row, 1),
        multiplier_step=dual / 2,
        total=float(price.sum()),
    )
    count, steps = 1.0, -(-steps // _CALLS)
    for _ in budget.pace("bounding", _CALLS):
        iterate.price_sum[:] /= 2
        count = count / 2 + steps
        _ascend(lp, iterate, steps)
    return iterate.price_sum / count


@kernel
def _ascend(lp: _Lp, iterate: _Iterate, steps: int) -> None:
    gradient, ahead = lp.cost.copy(), np.zeros(len(lp.base), float32)
    for _ in range(steps):
        _step_prices(lp, iterate, ahead)
        for term in range(len(lp.node)):
            gradient[lp.node[term]] += lp.weight[term] * ahead[lp.cell[term]]
        _step_nodes(lp, iterate, gradient)


@helper
def _step_prices(lp: _Lp, iterate: _Iterate, ahead: Singles) -> None:
    """Raises the prices by their loads, and leaves their extrapolation in `ahead`."""
    price, step = iterate.price, iterate.price_step
    for cell in range(len(price)):
        ahead[cell] = lp.base[cell]
    for term in range(len(lp.node)):
        ahead[lp.cell[term]] += lp.weight[term] * iterate.value[lp.node[term]]
    level = -1e30 if iterate.total else 0.0
    while iterate.total:  # Newton's method on Σ max(0, price + step·(load − level)) = total
        surplus, slope = -iterate.total, 1e-30
        for cell in range(len(price)):
            if price[cell] + step[cell] * (ahead[cell] - level) > 0:
                surplus += price[cell] + step[cell] * ahead[cell]
                slope += step[cell]
        if surplus / slope <= level:
            break
        level = surplus / slope
    for cell in range(len(price)):
        new = max(0.0, price[cell] + step[cell] * (ahead[cell] - level))
        ahead[cell] = _flushed(float32(2 * new - price[cell]))
        price[cell] = _flushed(float32(price[cell] + _OVER_RELAXATION * (new - price[cell])))
        iterate.price_sum[cell] += new


@helper
def _step_nodes(lp: _Lp, iterate: _Iterate, gradient: Singles) -> None:
    """Moves the multipliers of the implications, and then the nodes. It resets `gradient`."""
    value, multiplier, over = iterate.value, iterate.multiplier, float32(_OVER_RELAXATION)
    step = float32(iterate.multiplier_step)
    for edge in range(len(multiplier)):
        premise, conclusion, old = lp.premise[edge], lp.conclusion[edge], multiplier[edge]
        change = max(step * (value[premise] - value[conclusion]), -old)
        multiplier[edge] = _flushed(old + over * change)
        gradient[premise] += old + change + change
        gradient[conclusion] -= old + change + change
    for node in range(len(value)):
        new = value[node] - iterate.value_step[node] * gradient[node]
        new = min(max(new, float32(0)), float32(1))
        value[node] = _flushed(value[node] + over * (new - value[node]))
        gradient[node] = lp.cost[node]


@helper
def _flushed(value: float32) -> float32:
    """Subnormal numbers are many times slower."""
    return value if abs(value) > float32(1e-20) else float32(0)
