"""Bounds a profile's peak by the time-indexed linear program, on a band of cycles.

For prices that sum to 1, the peak is at least the least priced load, and that is a minimum cut.
Primal-dual steps look for good prices; the cut, in integers, is the proof.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from gaus_pass.analysis.graph import ranges
from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.solver.bounds.time_indexed import implications, least_closure
from gaus_pass.solver.budget import Budget
from gaus_pass.support.jit import helper, kernel

_CALLS = 8
_STEPS_PER_CALL = 25
_OVER_RELAXATION = 1.8
_PRICE_TICKS = 100_000


class _Band(NamedTuple):
    """`premise` implies `conclusion`. load[cycle] = base[cycle] + Σ weight·node."""

    premise: NDArray[np.uint32]
    conclusion: NDArray[np.uint32]
    node: NDArray[np.uint32]
    cycle: NDArray[np.uint32]
    weight: Ints
    base: Ints


class _Iterate(NamedTuple):
    value: NDArray[float32]
    multiplier: NDArray[float32]
    price: Floats
    value_step: NDArray[float32]
    price_step: Floats
    per_weight: float


def band_bound(
    program: Program, profile: int, x: Ints, price: Floats, nodes: int, budget: Budget
) -> int:
    """A lower bound on the peak of `profile`, which must not be folded, from about `nodes` nodes.

    The point `x` and the prices are where the search starts. They need not be good.
    """
    if not price.any():  # The time limit left the relaxation no step.
        return 0
    price = price - 0.9 * price.min()
    first, last = _dearest_band(program, price, nodes)
    events = program.events.of(profile)
    low = np.clip(first - program.origin, 0, program.width)
    high = np.clip(last - program.origin, 0, program.width)
    np.minimum.at(low, events.variable, np.maximum(first - events.offset, 0))
    np.maximum.at(
        high, events.variable, np.minimum(last - events.offset, program.width[events.variable])
    )
    if not 0 < (high - low).sum() <= 4 * nodes:
        return 0
    band = _make_band(program, profile, (first, last), low, high)
    variable, threshold = ranges(low, high)
    iterate = _first_iterate(band, x[variable] <= threshold, price[first:last])
    mean_price = iterate.price.copy()
    for _ in budget.pace("bounding", _CALLS):
        mean_price *= 0.5
        _ascend(band, iterate, mean_price)
    return 0 if budget.expired() else _least_priced_load(band, len(variable), mean_price)


def _dearest_band(program: Program, price: Floats, nodes: int) -> tuple[int, int]:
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


def _make_band(
    program: Program, profile: int, cycles: tuple[int, int], low: Ints, high: Ints
) -> _Band:
    first, last = cycles
    node_zero, premise, conclusion = implications(program, low, high)
    events = program.events.of(profile)
    width = program.width[events.variable]
    event, time = ranges(
        np.maximum(first - events.offset, 0), np.minimum(last - events.offset, width)
    )
    return _Band(
        premise=premise,
        conclusion=conclusion,
        node=(node_zero[events.variable[event]] + time).astype(np.uint32),
        cycle=(time + events.offset[event] - first).astype(np.uint32),
        weight=events.weight[event],
        base=program.loads(program.width)[profile, first:last],
    )


def _first_iterate(band: _Band, value: NDArray[np.bool_], price: Floats) -> _Iterate:
    """Steps are the inverse row and column sums (Pock and Chambolle, 2011); prices are near 1."""
    size = np.abs(band.weight)
    per_weight = 1 / size.mean() if len(size) else 1.0
    degree = np.bincount(np.concatenate((band.premise, band.conclusion)), minlength=len(value))
    column = degree + np.bincount(band.node, size * per_weight, len(value))
    return _Iterate(
        value=value.astype(float32),
        multiplier=np.zeros(len(band.premise), float32),
        price=price * price.sum() / (price @ price),
        value_step=(1 / np.maximum(column, 1)).astype(float32),
        price_step=1 / np.maximum(np.bincount(band.cycle, size * per_weight, len(price)), 1),
        per_weight=per_weight,
    )


@kernel
def _ascend(band: _Band, iterate: _Iterate, price_sum: Floats) -> None:
    value, multiplier, over = iterate.value, iterate.multiplier, float32(_OVER_RELAXATION)
    gradient, ahead = np.zeros(len(value), float32), np.zeros(len(price_sum), np.float64)
    for _ in range(_STEPS_PER_CALL):
        _step_prices(band, iterate, ahead, price_sum)
        for term in range(len(band.node)):
            gradient[band.node[term]] += band.weight[term] * ahead[band.cycle[term]]
        for edge in range(len(multiplier)):
            premise, conclusion, old = band.premise[edge], band.conclusion[edge], multiplier[edge]
            change = max(float32(0.5) * (value[premise] - value[conclusion]), -old)
            multiplier[edge] = _flushed(old + over * change)
            gradient[premise] += old + change + change
            gradient[conclusion] -= old + change + change
        for node in range(len(value)):
            new = value[node] - iterate.value_step[node] * gradient[node]
            new = min(max(new, float32(0)), float32(1))
            value[node] = _flushed(value[node] + over * (new - value[node]))
            gradient[node] = 0


@helper
def _flushed(value: float32) -> float32:
    """Subnormal numbers are many times slower."""
    return value if abs(value) > float32(1e-20) else float32(0)


@helper
def _step_prices(band: _Band, iterate: _Iterate, ahead: Floats, price_sum: Floats) -> None:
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


def _least_priced_load(band: _Band, nodes: int, price: Floats) -> int:
    ticks = np.rint(price / price.sum() * _PRICE_TICKS).astype(np.int64)
    if _PRICE_TICKS * np.abs(band.weight).sum(dtype=float) > 2**60:
        return 0
    weight = np.zeros(nodes, np.int64)
    np.add.at(weight, band.node, band.weight * ticks[band.cycle])
    if (least := least_closure(band.premise, band.conclusion, weight)) is None:
        return 0
    fixed = sum(tick * base for tick, base in zip(ticks.tolist(), band.base.tolist(), strict=True))
    return -(-(fixed + least) // int(ticks.sum()))
