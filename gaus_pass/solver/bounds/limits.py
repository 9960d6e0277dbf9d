"""Bounds a linear cost under resource limits, by the time-indexed linear program.

For any prices ≥ 0 on the slots, the cost is at least the least of cost + Σ price · (load − limit),
and that is a minimum cut. Primal-dual steps look for good prices, and the cut is the proof.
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
from gaus_pass.solver.tuning import BOUNDS
from gaus_pass.support.jit import helper, kernel

_CALLS = 16
_OVER_RELAXATION = 1.8
_TICKS = 1024


class _Lp(NamedTuple):
    """load[cell] − limit = excess[cell] + Σ weight·node, and the cost is Σ cost·node."""

    premise: NDArray[np.uint32]
    conclusion: NDArray[np.uint32]
    node: NDArray[np.uint32]
    cell: NDArray[np.uint32]
    weight: NDArray[float32]
    excess: NDArray[float32]
    cost: NDArray[float32]


class _Iterate(NamedTuple):
    value: NDArray[float32]
    multiplier: NDArray[float32]
    price: NDArray[float32]
    value_step: NDArray[float32]
    price_step: NDArray[float32]
    multiplier_step: float


def limited_bound(program: Program, x: Ints, budget: Budget) -> int:
    """A lower bound on constant + slope·x. The search starts from the legal point `x`."""
    nodes, cells = int(program.width.sum(dtype=float)), len(program.profiles) * program.period
    if not program.slope.any() or max(nodes, cells) > budget.steps(BOUNDS.limited_nodes):
        return 0
    zero, events = np.zeros_like(program.width), program.events
    node_zero, premise, conclusion = implications(program, zero, program.width)
    variable, time = ranges(zero, program.width)
    is_limit = program.limits > 0
    event, delay = ranges(
        0 * events.variable, program.width[events.variable] * is_limit[events.profile]
    )
    cell = events.profile[event] * program.period + (events.offset[event] + delay) % program.period
    node, weight = node_zero[events.variable[event]] + delay, events.weight[event]
    excess = ((program.loads(program.width) - program.limits[:, None]) * is_limit[:, None]).ravel()
    unit, cost = np.abs(program.slope).mean(), -program.slope[variable]
    singles = (each.astype(float32) for each in (weight, excess, cost / unit))
    lp = _Lp(premise, conclusion, node.astype(np.uint32), cell.astype(np.uint32), *singles)
    price = _good_prices(lp, x[variable] <= time, float(program.width.mean()), budget)
    ticks = np.rint(price * unit * _TICKS)
    if (
        budget.expired()
        or not (ticks[cell].sum() + _TICKS * np.abs(cost).sum(dtype=float) + ticks @ np.abs(excess))
        < 2**60
    ):
        return 0
    priced = cost * _TICKS
    np.add.at(priced, node, weight * ticks.astype(np.int64)[cell])
    if (least := least_closure(premise, conclusion, priced)) is None:
        return 0
    latest = program.constant + int(program.slope @ program.width)
    return latest - (-(least + int(ticks.astype(np.int64) @ excess)) // _TICKS)


def _good_prices(lp: _Lp, value: NDArray[np.bool_], window: float, budget: Budget) -> Floats:
    """Steps are the inverse row and column sums (Pock and Chambolle, 2011), with weighted rows."""
    size, dual = len(lp.premise) + len(lp.node), BOUNDS.dual_weight * window**0.5
    stress = BOUNDS.price_weight
    column = np.bincount(np.append(lp.premise, lp.conclusion), minlength=len(value))
    column = column + stress * np.bincount(lp.node, np.abs(lp.weight), len(value))
    row = np.bincount(lp.cell, np.abs(lp.weight), len(lp.excess))
    iterate = _Iterate(
        value=value.astype(float32),
        multiplier=np.zeros(len(lp.premise), float32),
        price=np.zeros(len(lp.excess), float32),
        value_step=(1 / dual / np.maximum(column, 1)).astype(float32),
        price_step=(dual * stress / np.maximum(row, 1)).astype(float32),
        multiplier_step=dual / 2,
    )
    steps = budget.steps(
        min(BOUNDS.steps_per_cycle * window, BOUNDS.most_visits / max(size, 1)) / _CALLS
    )
    total, count = np.zeros(len(lp.excess)), 0.0
    for _ in budget.pace("bounding", _CALLS):
        total, count = total / 2, count / 2 + steps
        _ascend(lp, iterate, total, steps)
    return total / max(count, 1)


@kernel
def _ascend(lp: _Lp, iterate: _Iterate, price_sum: Floats, steps: int) -> None:
    value, multiplier, price = iterate.value, iterate.multiplier, iterate.price
    over, edge_step = float32(_OVER_RELAXATION), float32(iterate.multiplier_step)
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
        for edge in range(len(multiplier)):
            premise, conclusion, old = lp.premise[edge], lp.conclusion[edge], multiplier[edge]
            change = max(edge_step * (value[premise] - value[conclusion]), -old)
            multiplier[edge] = _flushed(old + over * change)
            gradient[premise] += old + change + change
            gradient[conclusion] -= old + change + change
        for node in range(len(value)):
            new = value[node] - iterate.value_step[node] * (gradient[node] + lp.cost[node])
            new = min(max(new, float32(0)), float32(1))
            value[node] = _flushed(value[node] + over * (new - value[node]))
            gradient[node] = 0


@helper
def _flushed(value: float32) -> float32:
    """Subnormal numbers are many times slower."""
    return value if abs(value) > float32(1e-20) else float32(0)
