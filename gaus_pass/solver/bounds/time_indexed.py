"""Bounds by the time-indexed linear program: a cost under limits, and the peak of a profile.

Node (v, t) is 1 if x[v] ≤ t. Every constraint is then an implication between two nodes, and the
cost and all loads are linear in the nodes, so a minimum cut minimizes a priced cost. Primal-dual
steps look for good prices; the cut, in integers, is the proof.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from gaus_pass.analysis.graph import ranges
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Floats, Indices, Ints, Singles
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.tuning import BOUNDS
from gaus_pass.support.jit import helper, kernel

_LIMIT_CALLS = 16
_OVER_RELAXATION = 1.8
_TICKS = 1024
_BAND_CALLS = 8
_STEPS_PER_CALL = 25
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


class _LimitLp(NamedTuple):
    """load[cell] − limit = excess[cell] + Σ weight·node, and the cost is Σ cost·node."""

    premise: Indices
    conclusion: Indices
    node: Indices
    cell: Indices
    weight: Singles
    excess: Singles
    cost: Singles


class _LimitIterate(NamedTuple):
    value: Singles
    multiplier: Singles
    price: Singles
    value_step: Singles
    price_step: Singles
    multiplier_step: float


def limited_bound(program: IntegerProgram, x: Ints, budget: Budget) -> int:
    """Bounds constant + slope·x under the limits. The search starts from the legal point `x`.

    For any prices ≥ 0 on the slots, the cost is at least the least of
    cost + Σ price · (load − limit).
    """
    nodes, cells = int(program.width.sum(dtype=float)), len(program.profiles) * program.period
    if not program.slope.any() or max(nodes, cells) > budget.steps(BOUNDS.limited_nodes):
        return 0
    zero, events = np.zeros_like(program.width), program.events
    node_zero, premise, conclusion = implications(program, zero, program.width)
    variable, time = ranges(zero, program.width)
    is_limit = program.limits > 0
    width = program.width[events.variable] * is_limit[events.profile]
    event, delay = ranges(np.zeros_like(width), width)
    cell = events.profile[event] * program.period + (events.offset[event] + delay) % program.period
    node, weight = node_zero[events.variable[event]] + delay, events.weight[event]
    excess = ((program.loads(program.width) - program.limits[:, None]) * is_limit[:, None]).ravel()
    unit, cost = np.abs(program.slope).mean(), -program.slope[variable]
    singles = (each.astype(float32) for each in (weight, excess, cost / unit))
    lp = _LimitLp(premise, conclusion, node.astype(np.uint32), cell.astype(np.uint32), *singles)
    price = _good_prices(lp, x[variable] <= time, float(program.width.mean()), budget)
    ticks = np.rint(price * unit * _TICKS)
    total = ticks[cell].sum() + _TICKS * np.abs(cost).sum(dtype=float) + ticks @ np.abs(excess)
    if budget.expired() or not total < 2**60:
        return 0
    priced = cost * _TICKS
    np.add.at(priced, node, weight * ticks.astype(np.int64)[cell])
    if (least := least_closure(premise, conclusion, priced)) is None:
        return 0
    latest = program.constant + int(program.slope @ program.width)
    return latest - (-(least + int(ticks.astype(np.int64) @ excess)) // _TICKS)


def _good_prices(lp: _LimitLp, value: NDArray[np.bool_], window: float, budget: Budget) -> Floats:
    """Steps are the inverse row and column sums (Pock and Chambolle, 2011), with weighted rows."""
    size, dual = len(lp.premise) + len(lp.node), BOUNDS.dual_weight * window**0.5
    stress = BOUNDS.price_weight
    column = np.bincount(np.append(lp.premise, lp.conclusion), minlength=len(value))
    column = column + stress * np.bincount(lp.node, np.abs(lp.weight), len(value))
    row = np.bincount(lp.cell, np.abs(lp.weight), len(lp.excess))
    iterate = _LimitIterate(
        value=value.astype(float32),
        multiplier=np.zeros(len(lp.premise), float32),
        price=np.zeros(len(lp.excess), float32),
        value_step=(1 / dual / np.maximum(column, 1)).astype(float32),
        price_step=(dual * stress / np.maximum(row, 1)).astype(float32),
        multiplier_step=dual / 2,
    )
    nominal = min(BOUNDS.steps_per_cycle * window, BOUNDS.most_visits / max(size, 1))
    steps = budget.steps(nominal / _LIMIT_CALLS)
    total, count = np.zeros(len(lp.excess)), 0.0
    for _ in budget.pace("bounding", _LIMIT_CALLS):
        total, count = total / 2, count / 2 + steps
        _ascend_limits(lp, iterate, total, steps)
    return total / max(count, 1)


@kernel
def _ascend_limits(lp: _LimitLp, iterate: _LimitIterate, price_sum: Floats, steps: int) -> None:
    value, price, over = iterate.value, iterate.price, float32(_OVER_RELAXATION)
    gradient, ahead = np.zeros(len(value), float32), np.zeros(len(price), float32)
    for _ in range(steps):
        for cell in range(len(price)):
            ahead[cell] = lp.excess[cell]
        for term in range(len(lp.node)):
            ahead[lp.cell[term]] += lp.weight[term] * value[lp.node[term]]
        for cell in range(len(price)):
            change = max(iterate.price_step[cell] * ahead[cell], -price[cell])
            price_sum[cell] += price[cell] + change
            ahead[cell] = price[cell] + change + change
            price[cell] = _flushed(price[cell] + over * change)
        for term in range(len(lp.node)):
            gradient[lp.node[term]] += lp.weight[term] * ahead[lp.cell[term]]
        _step_nodes(lp, iterate, gradient, float32(iterate.multiplier_step), lp.cost)


@helper
def _step_nodes(lp: Any, iterate: Any, gradient: Singles, step: float32, cost: Singles) -> None:
    """Moves the multipliers of the implications, and then the nodes. It clears `gradient`."""
    value, multiplier, over = iterate.value, iterate.multiplier, float32(_OVER_RELAXATION)
    for edge in range(len(multiplier)):
        premise, conclusion, old = lp.premise[edge], lp.conclusion[edge], multiplier[edge]
        change = max(step * (value[premise] - value[conclusion]), -old)
        multiplier[edge] = _flushed(old + over * change)
        gradient[premise] += old + change + change
        gradient[conclusion] -= old + change + change
    for node in range(len(value)):
        new = value[node] - iterate.value_step[node] * (gradient[node] + cost[node])
        new = min(max(new, float32(0)), float32(1))
        value[node] = _flushed(value[node] + over * (new - value[node]))
        gradient[node] = 0


@helper
def _flushed(value: float32) -> float32:
    """Subnormal numbers are many times slower."""
    return value if abs(value) > float32(1e-20) else float32(0)


class _BandLp(NamedTuple):
    """`premise` implies `conclusion`. load[cycle] = base[cycle] + Σ weight·node."""

    premise: Indices
    conclusion: Indices
    node: Indices
    cycle: Indices
    weight: Ints
    base: Ints


class _BandIterate(NamedTuple):
    value: Singles
    multiplier: Singles
    price: Floats
    value_step: Singles
    price_step: Floats
    per_weight: float


def band_bound(
    program: IntegerProgram, profile: int, x: Ints, price: Floats, nodes: int, budget: Budget
) -> int:
    """A lower bound on the peak of `profile`, which must not be folded, from about `nodes` nodes.

    For prices that sum to 1 on a band of cycles, the peak is at least the least priced load.
    The point `x` and the prices are where the search starts. They need not be good.
    """
    if not price.any():  # The time limit left the relaxation no step.
        return 0
    price = price - 0.9 * price.min()
    first, last = _dearest_band(program, price, nodes)
    events = program.events.of(profile)
    low = np.clip(first - program.origin, 0, program.width)
    high = np.clip(last - program.origin, 0, program.width)
    # The delays at which each event falls into the band.
    enters = np.maximum(first - events.offset, 0)
    leaves = np.minimum(last - events.offset, program.width[events.variable])
    np.minimum.at(low, events.variable, enters)
    np.maximum.at(high, events.variable, leaves)
    if not 0 < (high - low).sum() <= 4 * nodes:
        return 0
    node_zero, premise, conclusion = implications(program, low, high)
    event, time = ranges(enters, leaves)
    node = (node_zero[events.variable[event]] + time).astype(np.uint32)
    cycle = (time + events.offset[event] - first).astype(np.uint32)
    base = program.loads(program.width)[profile, first:last]
    band = _BandLp(premise, conclusion, node, cycle, events.weight[event], base)
    variable, threshold = ranges(low, high)
    iterate = _first_iterate(band, x[variable] <= threshold, price[first:last])
    mean_price = iterate.price.copy()
    for _ in budget.pace("bounding", _BAND_CALLS):
        mean_price *= 0.5
        _ascend_band(band, iterate, mean_price)
    return 0 if budget.expired() else _least_priced_load(band, len(variable), mean_price)


def _dearest_band(program: IntegerProgram, price: Floats, nodes: int) -> tuple[int, int]:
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


def _first_iterate(band: _BandLp, value: NDArray[np.bool_], price: Floats) -> _BandIterate:
    """Steps are the inverse row and column sums (Pock and Chambolle, 2011); prices are near 1."""
    size = np.abs(band.weight)
    per_weight = 1 / size.mean() if len(size) else 1.0
    degree = np.bincount(np.concatenate((band.premise, band.conclusion)), minlength=len(value))
    column = degree + np.bincount(band.node, size * per_weight, len(value))
    return _BandIterate(
        value=value.astype(float32),
        multiplier=np.zeros(len(band.premise), float32),
        price=price * price.sum() / (price @ price),
        value_step=(1 / np.maximum(column, 1)).astype(float32),
        price_step=1 / np.maximum(np.bincount(band.cycle, size * per_weight, len(price)), 1),
        per_weight=per_weight,
    )


@kernel
def _ascend_band(band: _BandLp, iterate: _BandIterate, price_sum: Floats) -> None:
    gradient, ahead = np.zeros(len(iterate.value), float32), np.zeros(len(price_sum), np.float64)
    no_cost = np.zeros(len(gradient), float32)
    for _ in range(_STEPS_PER_CALL):
        _step_prices(band, iterate, ahead, price_sum)
        for term in range(len(band.node)):
            gradient[band.node[term]] += band.weight[term] * ahead[band.cycle[term]]
        _step_nodes(band, iterate, gradient, float32(0.5), no_cost)


@helper
def _step_prices(band: _BandLp, iterate: _BandIterate, ahead: Floats, price_sum: Floats) -> None:
    """Raises prices by their loads, keeps their sum, and leaves their extrapolation in `ahead`."""
    price, step, total = iterate.price, iterate.price_step, 0.0
    for cycle in range(len(price)):
        ahead[cycle] = band.base[cycle]
    for term in range(len(band.node)):
        ahead[band.cycle[term]] += band.weight[term] * iterate.value[band.node[term]]
    for cycle in range(len(price)):
        total += price[cycle]
        ahead[cycle] = price[cycle] + step[cycle] * ahead[cycle] * iterate.per_weight
    level = -1e30
    while True:  # Newton's method on Σ max(0, ahead − step·level) = total
        surplus, slope = -total, 1e-30
        for cycle in range(len(price)):
            if ahead[cycle] > step[cycle] * level:
                surplus, slope = surplus + ahead[cycle], slope + step[cycle]
        if surplus / slope <= level:
            break
        level = surplus / slope
    for cycle in range(len(price)):
        new = max(0.0, ahead[cycle] - step[cycle] * level)
        ahead[cycle] = (2 * new - price[cycle]) * iterate.per_weight
        price[cycle] += _OVER_RELAXATION * (new - price[cycle])
        price_sum[cycle] += new


def _least_priced_load(band: _BandLp, nodes: int, price: Floats) -> int:
    ticks = np.rint(price / price.sum() * _PRICE_TICKS).astype(np.int64)
    if _PRICE_TICKS * np.abs(band.weight).sum(dtype=float) > 2**60:
        return 0
    weight = np.zeros(nodes, np.int64)
    np.add.at(weight, band.node, band.weight * ticks[band.cycle])
    if (least := least_closure(band.premise, band.conclusion, weight)) is None:
        return 0
    fixed = sum(tick * base for tick, base in zip(ticks.tolist(), band.base.tolist(), strict=True))
    return -(-(fixed + least) // int(ticks.sum()))
