"""The Triton kernels of a round. They take `System` and `State` with tensors in place of arrays.

A round opens by measuring the loads, moving the prices, tabulating G and weighing the stairs. A
program owns a row of a member, or a block. Between its passes over a row stands a barrier, because
another of its threads may get the same cell in the next pass.

A primal-dual step is two kernels, since the primal half needs the whole gradient.
"""

from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from gaus_pass.solver.relax.families import TAPS_PER_SIDE
from gaus_pass.solver.relax.system import State, System
from gaus_pass.solver.relax.tensor import FIXED_POINT

ONE = tl.constexpr(FIXED_POINT)
# A program takes this many variables, edges, events or samples.
BLOCK = tl.constexpr(512)
# A program that walks through a whole row, or a whole graph, takes this many at a time.
STRIDE = tl.constexpr(1024)
# How each kind is launched. Fusion is named because Triton's default changes between releases.
BLOCKWISE = {"num_warps": 4, "enable_fp_fusion": True}
WALKING = {"num_warps": 8, "enable_fp_fusion": True}
_TAPS = tl.constexpr(2 * TAPS_PER_SIDE + 1)


class Round(NamedTuple):
    """The fields of `system.ROUND`, each by member."""

    spacing: Tensor
    stair_spacing: Tensor
    step: Tensor
    peak_integral: Tensor
    peak_proportional: Tensor
    limit_integral: Tensor
    limit_proportional: Tensor
    threshold: Tensor


class Sizes(NamedTuple):
    """Each lies on the device. Triton would compile a kernel anew for many an integer argument."""

    variables: Tensor
    edges: Tensor
    events: Tensor
    stairs: Tensor
    rows: Tensor
    cells: Tensor
    samples: Tensor  # the room for G in each row


class Scratch(NamedTuple):
    """By member. The kernel that reads a fixed-point sum leaves it at zero."""

    changes: Tensor  # of the load, by row and cell, in fixed point
    load: Tensor  # by row and cell
    total: Tensor  # by row: the sum of a peak's weights
    typical: Tensor  # by row: its part of `scale`
    scale: Tensor  # the size of a typical gradient
    through: Tensor  # by row and cell: the sum of the prices up to and including it
    smoothed: Tensor  # G, by row and sample
    gradient: Tensor  # by variable, without the slope, in fixed point
    stairs: Tensor  # their gradient by variable, in fixed point, for a whole round


@triton.jit
def _loaded(given: Sizes) -> Sizes:
    return Sizes(
        tl.load(given.variables),
        tl.load(given.edges),
        tl.load(given.events),
        tl.load(given.stairs),
        tl.load(given.rows),
        tl.load(given.cells),
        tl.load(given.samples),
    )


@triton.jit
def measure(
    system: System, given: Sizes, mean: tl.tensor, thresholds: tl.tensor, changes: tl.tensor
) -> None:
    """A histogram of the events. An event between two cells is shared by both."""
    sizes = _loaded(given)
    member = tl.program_id(1).to(tl.int64)
    event = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = event < sizes.events
    variable = tl.load(system.event_variable + event, live, 0)
    time = tl.load(mean + member * sizes.variables + variable).to(tl.float64)
    time += tl.load(system.event_offset + event, live, 0)
    threshold = tl.load(thresholds + member)
    time = tl.where(threshold >= 0, tl.floor(time + threshold), time)
    turns = tl.floor(time / sizes.cells)
    time -= turns * sizes.cells
    cell = tl.minimum(tl.maximum(time.to(tl.int32), 0), sizes.cells - 1)

    weight = tl.load(system.event_weight + event, live, 0).to(tl.float64) * ONE
    later = (weight * (time - cell)).to(tl.int64)
    row = (
        changes
        + (member * sizes.rows + tl.load(system.event_profile + event, live, 0)) * sizes.cells
    )
    tl.atomic_add(row, (-weight * turns).to(tl.int64), live & (turns != 0), "relaxed")
    tl.atomic_add(row + cell, weight.to(tl.int64) - later, live, "relaxed")
    tl.atomic_add(row + cell + 1, later, live & (later != 0) & (cell + 1 < sizes.cells), "relaxed")


@triton.jit
def weigh_peaks(system: System, given: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    """Sums up a row's load. For a peak, leaves multiplicative weights in place of the prices."""
    sizes = _loaded(given)
    line = tl.program_id(0).to(tl.int64)
    member, row, first = line // sizes.rows, line % sizes.rows, line * sizes.cells
    load, memory, price = scratch.load + first, state.memory + first, state.price + first
    peak = _sum_up(system, sizes, scratch.changes + first, tl.load(system.base_load + row), load)
    cost = tl.load(system.cost + row)
    if cost > 0:
        top = _integrate(system, sizes, load, peak, tl.load(this.peak_integral + member), memory)
        gain = tl.load(this.peak_proportional + member)
        total, square = tl.zeros((), tl.float64), tl.zeros((), tl.float64)
        for begin in range(0, sizes.cells, STRIDE):
            cell = begin + tl.arange(0, STRIDE)
            live = cell < sizes.cells
            kept = tl.maximum(tl.load(memory + cell, live, 0) - top, system.least_log_price)
            weight = tl.where(
                live,
                tl.exp(kept + gain * (tl.maximum(tl.load(load + cell, live, 0), 0) / peak - 1)),
                0,
            )
            tl.store(memory + cell, kept, live)
            tl.store(price + cell, weight, live)
            total += tl.sum(weight)
            square += tl.sum(weight * weight)
        tl.store(scratch.total + line, total)
        exposure = tl.load(system.exposure + row)
        tl.store(scratch.typical + line, exposure * cost * square / (total * total))


@triton.jit
def _sum_up(
    system: System, sizes: Sizes, changes: tl.tensor, base: tl.tensor, load: tl.tensor
) -> tl.tensor:
    """Returns the peak."""
    carry, peak = tl.zeros((), tl.int64), tl.full((), 1e-3, tl.float64)
    for begin in range(0, sizes.cells, STRIDE):
        cell = begin + tl.arange(0, STRIDE)
        live = cell < sizes.cells
        change = tl.load(changes + cell, live, 0)
        level = base + (carry + tl.cumsum(change, 0)).to(tl.float64) / ONE
        tl.store(load + cell, level, live)
        carry += tl.sum(change)
        peak = tl.maximum(peak, tl.max(level))
        tl.debug_barrier()
        tl.store(changes + cell, 0, live)
    return peak


@triton.jit
def _integrate(
    system: System,
    sizes: Sizes,
    load: tl.tensor,
    peak: tl.tensor,
    gain: tl.tensor,
    memory: tl.tensor,
) -> tl.tensor:
    """Returns the greatest entry of `memory`."""
    top = tl.full((), -1e30, tl.float64)
    for begin in range(0, sizes.cells, STRIDE):
        cell = begin + tl.arange(0, STRIDE)
        live = cell < sizes.cells
        kept = tl.load(memory + cell, live, -1e30) + gain * (
            tl.maximum(tl.load(load + cell, live, 0), 0) / peak - 1
        )
        tl.store(memory + cell, kept, live)
        top = tl.maximum(top, tl.max(kept))
    tl.debug_barrier()
    return top


@triton.jit
def set_scale(system: System, given: Sizes, scratch: Scratch) -> None:
    sizes = _loaded(given)
    member = tl.program_id(0).to(tl.int64)
    scale = tl.zeros((), tl.float64) + system.mean_slope
    for begin in range(0, sizes.rows, BLOCK):
        row = begin + tl.arange(0, BLOCK)
        scale += tl.sum(tl.load(scratch.typical + member * sizes.rows + row, row < sizes.rows, 0))
    tl.store(scratch.scale + member, tl.maximum(scale, 1e-3))


@triton.jit
def set_prices(system: System, given: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    """Scales a peak's weights to its cost, or prices a limit. Sums up the prices."""
    sizes = _loaded(given)
    line = tl.program_id(0).to(tl.int64)
    member, row, first = line // sizes.rows, line % sizes.rows, line * sizes.cells
    limit, carry = tl.load(system.limit + row), tl.zeros((), tl.float64)
    for begin in range(0, sizes.cells, STRIDE):
        cell = begin + tl.arange(0, STRIDE)
        at, live = first + cell, cell < sizes.cells
        if limit > 0:
            excess = tl.load(scratch.load + at, live, 0) / limit - 1
            kept = tl.load(state.memory + at, live, 0)
            kept += tl.load(this.limit_integral + member) * excess
            kept = tl.minimum(tl.maximum(kept, 0), system.most_limit_price)
            tl.store(state.memory + at, kept, live)
            price = kept + tl.load(this.limit_proportional + member) * tl.minimum(excess, 1)
            price = tl.load(scratch.scale + member) * tl.maximum(price, 0)
        else:
            factor = tl.load(system.cost + row) / tl.load(scratch.total + line)
            price = factor * tl.load(state.price + at, live, 0)
        tl.store(state.price + at, price, live)
        tl.store(scratch.through + at, carry + tl.cumsum(price, 0), live)
        carry += tl.sum(price)


@triton.jit
def smooth(system: System, given: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    """Samples G every `spacing`, from the integral of the price between the taps."""
    sizes = _loaded(given)
    line = tl.program_id(0).to(tl.int64)
    spacing = tl.load(this.spacing + line // sizes.rows)
    samples = (sizes.cells / spacing).to(tl.int32) + 3
    if tl.program_id(1) * BLOCK < samples:
        sample = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
        price, through = state.price + line * sizes.cells, scratch.through + line * sizes.cells
        point = sample.to(tl.float64) - _TAPS / 2
        left, total = (
            _integral(system, sizes, price, through, point * spacing),
            tl.zeros_like(point),
        )
        for tap in range(_TAPS):
            right = _integral(system, sizes, price, through, (point + tap + 1) * spacing)
            total += tl.load(system.taps + tap) * (right - left)
            left = right
        smoothed = scratch.smoothed + line * sizes.samples
        tl.store(smoothed + sample, (total / spacing).to(tl.float32), sample < samples)


@triton.jit
def _integral(
    system: System, sizes: Sizes, price: tl.tensor, through: tl.tensor, time: tl.tensor
) -> tl.tensor:
    """Of the price, from 0 to `time`."""
    turns = tl.zeros_like(time)
    if system.wraps:
        turns = tl.floor(time / sizes.cells)
    time -= turns * sizes.cells
    cell = tl.minimum(tl.maximum(time.to(tl.int32), 0), sizes.cells - 1)
    within = tl.load(through + cell) + tl.load(price + cell) * (time - cell - 1)
    return turns * tl.load(through + sizes.cells - 1) + within


@triton.jit
def clear_stairs(given: Sizes, scratch: Scratch) -> None:
    variables, variable = tl.load(given.variables), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    member = tl.program_id(1).to(tl.int64)
    tl.store(scratch.stairs + member * variables + variable, 0, variable < variables)


@triton.jit
def add_stairs(system: System, given: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    """The density of a life at the nearest step below it, and at the nearest above."""
    sizes, member = _loaded(given), tl.program_id(1).to(tl.int64)
    stair = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live, mean = stair < sizes.stairs, state.mean + member * sizes.variables
    begin = tl.load(system.stair_begin + stair, live, 0)
    end = tl.load(system.stair_end + stair, live, 0)
    life = (tl.load(mean + end) - tl.load(mean + begin)).to(tl.float64)
    life += tl.load(system.stair_offset + stair, live, 0)
    life -= tl.maximum(tl.floor(life / system.stair_period), 0) * system.stair_period
    spacing = tl.load(this.stair_spacing + member)
    pull = _density(system, life / spacing)
    pull += _density(system, (life - system.stair_period) / spacing)
    pull *= tl.load(system.stair_weight + stair, live, 0) / spacing
    _add(scratch.stairs + member * sizes.variables, end, pull)
    _add(scratch.stairs + member * sizes.variables, begin, -pull)


@triton.jit
def _density(system: System, taps: tl.tensor) -> tl.tensor:
    """That of Z at so many taps from its middle."""
    place = tl.minimum(tl.maximum(taps + (_TAPS + 1) // 2, 0), _TAPS + 1)
    tap = place.to(tl.int32)
    left = tl.load(system.taps + tap - 1, (tap > 0) & (tap <= _TAPS), 0)
    right = tl.load(system.taps + tap, tap < _TAPS, 0)
    return left + (place - tap) * (right - left)


@triton.jit
def dual_step(system: System, given: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    """Moves a block of multipliers, and adds them and a block of events to the gradient."""
    sizes = _loaded(given)
    member = tl.program_id(1).to(tl.int64)
    item = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    position = state.position + member * sizes.variables
    gradient = scratch.gradient + member * sizes.variables

    is_edge = item < sizes.edges
    source = tl.load(system.source + item, is_edge, 0)
    target = tl.load(system.target + item, is_edge, 0)
    multiplier = state.multiplier + member * sizes.edges + item
    old = tl.load(multiplier, is_edge, 0)
    violation = tl.load(position + source) + tl.load(system.lag + item, is_edge, 0)
    violation -= tl.load(position + target)
    change = tl.maximum(0.5 / _step(this, scratch, member) * violation, -old)

    is_event = item < sizes.events
    variable = tl.load(system.event_variable + item, is_event, 0)
    time = tl.load(position + variable) + tl.load(system.event_offset + item, is_event, 0)
    line = member * sizes.rows + tl.load(system.event_profile + item, is_event, 0)
    density = (1 / tl.load(this.spacing + member)).to(tl.float32)
    price = _look_up(
        system, sizes, scratch.smoothed + line * sizes.samples, time, density, is_event
    )
    pull = tl.load(system.event_weight + item, is_event, 0) * price

    tl.store(multiplier, old + system.over_relaxation * change, is_edge)
    _add(gradient, source, old + change + change)
    _add(gradient, target, -(old + change + change))
    _add(gradient, variable, -pull)


@triton.jit
def primal_step(system: System, given: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    sizes = _loaded(given)
    member = tl.program_id(1).to(tl.int64)
    variable = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at, live = member * sizes.variables + variable, variable < sizes.variables
    has_stairs = variable < sizes.variables * tl.minimum(sizes.stairs, 1)
    stairs = tl.load(scratch.stairs + at, has_stairs, 0)
    gradient = (tl.load(scratch.gradient + at, live, 0) + stairs).to(tl.float32) * (1 / ONE)
    gradient += tl.load(system.slope + variable, live, 0)
    old, mean = tl.load(state.position + at, live, 0), tl.load(state.mean + at, live, 0)
    step = _step(this, scratch, member) * tl.load(system.inverse_degree + variable, live, 0)
    new = tl.minimum(
        tl.maximum(old - step * gradient, 0), tl.load(system.width + variable, live, 0)
    )
    tl.store(state.mean + at, mean + system.averaging * (new - mean), live)
    tl.store(state.position + at, old + system.over_relaxation * (new - old), live)
    tl.debug_barrier()  # the thread that clears an entry need not be the one that read it
    tl.store(scratch.gradient + at, 0, live)


@triton.jit
def _step(this: Round, scratch: Scratch, member: tl.tensor) -> tl.tensor:
    return (tl.load(this.step + member) / tl.load(scratch.scale + member)).to(tl.float32)


@triton.jit
def _look_up(
    system: System,
    sizes: Sizes,
    smoothed: tl.tensor,
    time: tl.tensor,
    density: tl.tensor,
    live: tl.tensor,
) -> tl.tensor:
    """G at `time`, between two samples."""
    if system.wraps:
        time -= tl.floor(time / sizes.cells) * sizes.cells
    place = tl.minimum(tl.maximum(time, 0), sizes.cells) * density
    sample = place.to(tl.int32)
    left, right = tl.load(smoothed + sample, live, 0), tl.load(smoothed + sample + 1, live, 0)
    return left + (place - sample) * (right - left)


@triton.jit
def _add(gradient: tl.tensor, variable: tl.tensor, term: tl.tensor) -> None:
    """Variable 0 cannot move, and is what the lanes past the end have loaded."""
    fixed = (term * ONE).to(tl.int64)
    tl.atomic_add(gradient + variable, fixed, (variable > 0) & (fixed != 0), "relaxed")
