"""The coupled relaxation as fused kernels for the CPU.

Each member has a thread. Where cores are left over, a large member's blocks are shared among them.
A block writes nothing of another's, so the result does not depend on the number of threads.

The layout makes a step mostly vector loops, which scatter nothing.
Variables are taken in blocks that fit the first cache, and are sorted there by in-degree. A block's
k-th incoming edges then form a diagonal, whose targets are the block's first variables in order
(jagged diagonal storage; Saad, 1989). Outgoing edges have diagonals of their own.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import float32, uint32
from numpy.typing import NDArray

from gaus_pass.analysis.graph import group_by, owners, ranks
from gaus_pass.model.problem import Floats, Indices, Ints, Singles
from gaus_pass.solver.relax.system import EVERY_MEMBER, STEPS_PER_ROUND, State, System
from gaus_pass.support.jit import helper, kernel
from gaus_pass.support.threads import Map, core_count

BLOCK = 2048
# A thread needs this many blocks to pay for being woken twice in each step.
_LEAST_BLOCKS = 48
# Iterates that tend to 0 are cut off here, since subnormal numbers are many times slower.
_TINY = float32(1e-20)
_PRICES, _DUAL, _PRIMAL = 1, 2, 4


class Diagonals(NamedTuple):
    """Block b has the diagonals of_block[b] ≤ d < of_block[b + 1]; d begins at item first[d]."""

    of_block: Ints
    first: Ints


class JaggedLayout(NamedTuple):
    incoming: Diagonals  # of the edges, as the system now has them
    outgoing: Diagonals  # of `outgoing_edge`
    outgoing_edge: Indices
    outgoing_place: Indices  # each variable's place in the outgoing diagonals of its block
    #: Most variables have one event. The first of each is here, with a weight of 0 for none.
    event_offset: Singles
    event_profile: Indices
    event_weight: Singles
    #: The others, and where those of each block begin among them.
    other_event: Indices
    first_other: Ints


def lay_out(system: System) -> tuple[System, JaggedLayout, Ints, Ints]:
    """The renumbered system, its layout, and the former index of each variable and each edge."""
    count = len(system.width)
    variables, edges, incoming = _diagonals(system.target, count)
    new = ranks(variables).astype(np.uint32)
    source, event_variable = new[system.source[edges]], new[system.event_variable]
    by_degree, outgoing_edge, outgoing = _diagonals(source, count)
    first_event, events = group_by(event_variable, count)
    renumbered = system._replace(
        width=system.width[variables],
        slope=system.slope[variables],
        inverse_degree=system.inverse_degree[variables],
        source=source,
        target=source[:0],  # The diagonals imply it.
        lag=system.lag[edges],
        event_variable=event_variable[events],
        event_offset=system.event_offset[events],
        event_profile=system.event_profile[events],
        event_weight=system.event_weight[events],
        stair_begin=new[system.stair_begin],
        stair_end=new[system.stair_end],
    )
    leader, has_event = first_event[:-1], np.diff(first_event) > 0
    firsts = np.where(has_event, leader, -1)
    others = np.setdiff1d(np.arange(len(events)), leader[has_event], assume_unique=True)
    layout = JaggedLayout(
        incoming,
        outgoing,
        outgoing_edge.astype(np.uint32),
        (ranks(by_degree) % BLOCK).astype(np.uint32),
        np.append(renumbered.event_offset, float32(0))[firsts],
        np.append(renumbered.event_profile, uint32(0))[firsts],
        np.append(renumbered.event_weight, float32(0))[firsts],
        others.astype(np.uint32),
        np.searchsorted(others, np.append(first_event[:-1:BLOCK], first_event[-1])),
    )
    return renumbered, layout, variables, edges


def _diagonals(owner: Indices, count: int) -> tuple[Ints, Ints, Diagonals]:
    """The variables by falling degree within their blocks, and the items in diagonals."""
    first, items = group_by(owner, count)
    degree = np.diff(first)
    variables = np.lexsort((-degree, np.arange(count) // BLOCK))
    of_block = np.append(0, degree[variables[::BLOCK]].cumsum())
    variable = owners(first)
    diagonal = of_block[variable // BLOCK] + np.arange(len(items)) - first[variable]
    begin = np.append(0, np.bincount(diagonal, minlength=of_block[-1]).cumsum())
    ordered = np.empty_like(items)
    ordered[begin[diagonal] + ranks(variables)[variable] % BLOCK] = items
    return variables, ordered, Diagonals(of_block, begin)


class _Buffers(NamedTuple):
    load: Floats
    grid: Floats
    smoothed: Singles
    table: Singles  # the same, in one row
    slope: Singles
    gradient: Singles
    extrapolated: Singles
    step: Floats


class CpuEngine:
    def __init__(self, system: System, state: State, thread_map: Map) -> None:
        self._system, self._layout, variables, edges = lay_out(system)
        self._state, self._map = _gathered(state, variables, edges), thread_map
        self._places = ranks(variables).astype(uint32), ranks(edges).astype(uint32)
        blocks = len(self._layout.first_other) - 1
        threads = max(1, min(core_count() // len(state.mean), blocks // _LEAST_BLOCKS))
        self._shares = list(pairwise((np.arange(threads + 1) * blocks // threads).tolist()))

    def run(self, rounds: NDArray[np.void]) -> None:
        samples = int(self._system.cells / rounds["spacing"].min()) + 3
        members = [
            (State(*(part[member] for part in self._state)), _scratch(self._system, samples), plan)
            for member, plan in enumerate(np.ascontiguousarray(rounds))
        ]

        def run(phases: int, steps: int, span: slice, shares: list[tuple[int, int]]) -> None:
            def run_share(job: tuple[State, _Buffers, NDArray[np.void], int, int]) -> None:
                state, scratch, plan, first, last = job
                work = (phases, steps, first, last)
                _run(self._system, self._layout, state, scratch, plan[span], work)

            self._map(run_share, [(*member, *share) for member in members for share in shares])

        if len(self._shares) == 1:
            run(_PRICES | _DUAL | _PRIMAL, STEPS_PER_ROUND, slice(None), self._shares)
            return
        for index in range(rounds.shape[1]):
            run(_PRICES, 0, slice(index, index + 1), self._shares[:1])
            for _ in range(STEPS_PER_ROUND):
                for phase in (_DUAL, _PRIMAL):
                    run(phase, 1, slice(index, index + 1), self._shares)

    def state(self, members: Ints | slice = EVERY_MEMBER) -> State:
        return _gathered(State._make(part[members] for part in self._state), *self._places)


def _gathered(state: State, variables: NDArray[np.integer], edges: NDArray[np.integer]) -> State:
    return state._replace(
        position=state.position.take(variables, axis=1),
        mean=state.mean.take(variables, axis=1),
        multiplier=state.multiplier.take(edges, axis=1),
    )


def _scratch(system: System, samples: int) -> _Buffers:
    return _Buffers(
        load=np.zeros((len(system.cost), system.cells + 1)),
        grid=np.zeros(samples + len(system.taps)),
        smoothed=(smoothed := np.zeros((len(system.cost), samples), float32)),
        table=smoothed.reshape(-1),
        slope=system.slope.copy() if len(system.stair_end) else system.slope,
        gradient=np.empty_like(system.width),
        extrapolated=np.empty_like(system.lag),
        step=np.zeros(1),
    )


@kernel
def _run(
    system: System,
    layout: JaggedLayout,
    state: State,
    scratch: _Buffers,
    rounds: NDArray[np.void],
    work: tuple[int, int, int, int],
) -> None:
    phases, steps, first_block, last_block = work
    load, smoothed, local = scratch.load, scratch.smoothed, np.zeros(BLOCK, float32)
    samples = np.zeros(BLOCK, uint32)
    for index in range(len(rounds)):
        this = rounds[index]
        if phases & _PRICES:
            _measure(system, state.mean, this["threshold"], load)
            scratch.step[0] = this["step"] / _reprice(system, state, this, load)
            for profile in range(len(system.cost)):
                price, before = state.price[profile], load[profile]
                _smooth(system, price, this["spacing"], before, scratch.grid, smoothed[profile])
            if len(system.stair_end):
                _add_stairs(system, state.mean, this["stair_spacing"], scratch.slope)
        step, density = float32(scratch.step[0]), float32(1 / this["spacing"])
        for _ in range(steps):
            for block in range(first_block, last_block if phases & _DUAL else 0):
                _look_up_prices(system, layout, state, scratch, density, samples, local, block)
                _dual_step(system, layout, state, scratch, float32(0.5) / step, block)
            for block in range(first_block, last_block if phases & _PRIMAL else 0):
                _add_outgoing(layout, scratch, local, block)
                _primal_step(system, state, scratch.gradient, step, block)


@helper
def _measure(system: System, mean: Singles, threshold: float, load: Floats) -> None:
    """A histogram of the events, summed up. An event between two cells is shared by both."""
    for profile in range(len(load)):
        load[profile, 0] = system.base_load[profile]
        for cell in range(1, system.cells + 1):
            load[profile, cell] = 0
    for event in range(len(system.event_profile)):
        time = np.float64(mean[system.event_variable[event]]) + system.event_offset[event]
        if threshold >= 0:
            time = np.floor(time + threshold)
        profile, weight = system.event_profile[event], system.event_weight[event]
        if not 0 <= time < system.cells:
            turns = np.floor(time / system.cells)
            load[profile, 0] -= weight * turns
            time -= turns * system.cells
        cell = min(int(time), system.cells - 1)
        load[profile, cell] += weight * (cell + 1 - time)
        load[profile, cell + 1] += weight * (time - cell)
    for profile in range(len(load)):
        for cell in range(1, system.cells):
            load[profile, cell] += load[profile, cell - 1]


@helper
def _reprice(system: System, state: State, this: np.void, load: Floats) -> float:
    """Moves the prices towards the loads. Returns the size of a typical gradient."""
    scale = system.mean_slope
    for profile in range(len(load)):
        if system.cost[profile] > 0:
            share = state.price[profile]
            square = _price_peak(system, state.memory[profile], share, this, load[profile])
            for cell in range(system.cells):
                share[cell] *= system.cost[profile]
            scale += system.exposure[profile] * system.cost[profile] * square
    scale = max(scale, 1e-3)
    for profile in range(len(load)):
        if system.limit[profile] > 0:
            for cell in range(system.cells):
                excess = load[profile, cell] / system.limit[profile] - 1
                memory = state.memory[profile, cell] + this["limit_integral"] * excess
                memory = min(max(memory, 0.0), system.most_limit_price)
                state.memory[profile, cell] = memory
                price = memory + this["limit_proportional"] * min(excess, 1.0)
                state.price[profile, cell] = scale * max(price, 0.0)
    return scale


@helper
def _price_peak(
    system: System, memory: Floats, price: Floats, this: np.void, load: Floats
) -> float:
    """Multiplicative weights that sum to 1. Returns the sum of their squares."""
    peak, top, total, square = 1e-3, -1e30, 0.0, 0.0
    for cell in range(system.cells):
        load[cell] = max(load[cell], 0.0)  # μ may put a last use far before its value's birth
        peak = max(peak, load[cell])
    for cell in range(system.cells):
        memory[cell] += this["peak_integral"] * (load[cell] / peak - 1)
        top = max(top, memory[cell])
    for cell in range(system.cells):
        memory[cell] = max(memory[cell] - top, system.least_log_price)
        price[cell] = np.exp(memory[cell] + this["peak_proportional"] * (load[cell] / peak - 1))
        total += price[cell]
    for cell in range(system.cells):
        price[cell] /= total
        square += price[cell] ** 2
    return square


@helper
def _smooth(
    system: System, price: Floats, spacing: float, before: Floats, grid: Floats, smoothed: Singles
) -> None:
    """Samples G every `spacing`, from the integral of the price between the taps."""
    cells, taps = system.cells, len(system.taps)
    before[0] = 0
    for cell in range(cells):
        before[cell + 1] = before[cell] + price[cell]
    samples = int(cells / spacing) + 3
    for point in range(samples + taps):
        time = (point - taps / 2) * spacing
        turns = np.floor(time / cells) if system.wraps else 0.0
        time -= turns * cells
        cell = min(max(int(time), 0), cells - 1)
        grid[point] = turns * before[cells] + before[cell] + price[cell] * (time - cell)
    for point in range(samples + taps - 1):
        grid[point] = (grid[point + 1] - grid[point]) / spacing
    for sample in range(samples):
        smoothed[sample] = 0
    for tap in range(taps):
        for sample in range(samples):
            smoothed[sample] += system.taps[tap] * grid[uint32(sample + tap)]


@helper
def _add_stairs(system: System, mean: Singles, spacing: float, slope: Singles) -> None:
    """The density of a life at the nearest step below it, and at the nearest above."""
    taps, period = system.taps, system.stair_period
    _copy(system.slope, slope)
    for stair in range(len(system.stair_end)):
        begin, end = system.stair_begin[stair], system.stair_end[stair]
        life, pull = np.float64(mean[end] - mean[begin]) + system.stair_offset[stair], 0.0
        life -= max(np.floor(life / period), 0.0) * period
        for edge in (0.0, period):
            place = (life - edge) / spacing + (len(taps) + 1) // 2
            if 0 < place < len(taps) + 1:
                tap = int(place)
                left, right = taps[tap - 1] if tap else 0.0, taps[tap] if tap < len(taps) else 0.0
                pull += left + (place - tap) * (right - left)
        slope[end] += system.stair_weight[stair] * pull / spacing
        slope[begin] -= system.stair_weight[stair] * pull / spacing


@helper
def _look_up_prices(
    system: System,
    layout: JaggedLayout,
    state: State,
    scratch: _Buffers,
    density: float32,
    sample: Indices,
    share: Singles,
    block: int,
) -> None:
    """Starts a block's gradient with that of the cost and of the prices."""
    span, row = slice(block * BLOCK, (block + 1) * BLOCK), uint32(scratch.smoothed.shape[1])
    position, gradient, slope = state.position[span], scratch.gradient[span], scratch.slope[span]
    offset, profile = layout.event_offset[span], layout.event_profile[span]
    weight, table = layout.event_weight[span], scratch.table
    if not len(system.cost):
        _copy(slope, gradient)
        return
    for each in range(len(position)):
        place = _place(system, position[each] + offset[each]) * density
        sample[each] = uint32(np.int32(place)) + profile[each] * row
        share[each] = place - float32(np.int32(place))
    for each in range(len(position)):
        left, right = table[sample[each]], table[uint32(sample[each] + 1)]
        gradient[each] = slope[each] - weight[each] * (left + share[each] * (right - left))
    for event in layout.other_event[layout.first_other[block] : layout.first_other[block + 1]]:
        variable = system.event_variable[event]
        place = _place(system, state.position[variable] + system.event_offset[event]) * density
        index = uint32(np.int32(place)) + system.event_profile[event] * row
        left, right = table[uint32(index)], table[uint32(index + 1)]
        price = left + (place - float32(np.int32(place))) * (right - left)
        scratch.gradient[variable] -= system.event_weight[event] * price


@helper
def _place(system: System, time: float32) -> float32:
    cells = float32(system.cells)
    turns = np.floor(time * float32(1 / system.cells)) if system.wraps else float32(0)
    return min(max(time - turns * cells, float32(0)), cells)


@helper
def _dual_step(
    system: System, layout: JaggedLayout, state: State, scratch: _Buffers, step: float32, block: int
) -> None:
    """Moves the multipliers of a block's incoming edges, and adds them to its gradient."""
    (of_block, first), over = layout.incoming, float32(system.over_relaxation)
    span = slice(block * BLOCK, (block + 1) * BLOCK)
    position, gradient = state.position[span], scratch.gradient[span]
    for diagonal in range(of_block[block], of_block[block + 1]):
        edges = slice(first[diagonal], first[diagonal + 1])
        source, lag, multiplier = system.source[edges], system.lag[edges], state.multiplier[edges]
        extrapolated = scratch.extrapolated[edges]
        for edge in range(len(source)):
            extrapolated[edge] = state.position[source[edge]]
        for edge in range(len(source)):
            old = multiplier[edge]
            change = max(step * (extrapolated[edge] + lag[edge] - position[edge]), -old)
            multiplier[edge] = _flushed(old + over * change)
            extrapolated[edge] = ahead = old + change + change
            gradient[edge] -= ahead


@helper
def _add_outgoing(layout: JaggedLayout, scratch: _Buffers, total: Singles, block: int) -> None:
    (of_block, first), span = layout.outgoing, slice(block * BLOCK, (block + 1) * BLOCK)
    gradient, place = scratch.gradient[span], layout.outgoing_place[span]
    for variable in range(len(gradient)):
        total[variable] = 0
    for diagonal in range(of_block[block], of_block[block + 1]):
        edges = layout.outgoing_edge[first[diagonal] : first[diagonal + 1]]
        for variable in range(len(edges)):
            total[variable] += scratch.extrapolated[edges[variable]]
    for variable in range(len(gradient)):
        gradient[variable] += total[place[variable]]


@helper
def _primal_step(system: System, state: State, every: Singles, step: float32, block: int) -> None:
    over, averaging = float32(system.over_relaxation), float32(system.averaging)
    span = slice(block * BLOCK, (block + 1) * BLOCK)
    position, mean, gradient = state.position[span], state.mean[span], every[span]
    inverse_degree, width = system.inverse_degree[span], system.width[span]
    for variable in range(len(gradient)):
        old = position[variable]
        new = old - step * inverse_degree[variable] * gradient[variable]
        new = min(max(new, float32(0)), width[variable])
        mean[variable] = _flushed(mean[variable] + averaging * (new - mean[variable]))
        position[variable] = _flushed(old + over * (new - old))


@helper
def _copy(source: Singles, target: Singles) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@helper
def _flushed(value: float32) -> float32:
    return value if abs(value) > _TINY else float32(0)
