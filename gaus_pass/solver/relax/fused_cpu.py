"""The coupled relaxation as one fused kernel for the CPU, with a thread to each member."""

import numpy as np
from numpy import float32, uint32
from numpy.typing import NDArray

from gaus_pass.model.problem import Floats, Ints
from gaus_pass.solver.relax.system import (
    EVERY_MEMBER,
    STEPS_PER_ROUND,
    Offspring,
    Singles,
    State,
    System,
)
from gaus_pass.support.jit import helper, kernel
from gaus_pass.support.threads import Map


class CpuEngine:
    def __init__(self, system: System, state: State, thread_map: Map) -> None:
        self._system, self._state, self._map = system, state, thread_map

    def run(self, rounds: NDArray[np.void]) -> None:
        samples = int(self._system.cells / rounds["spacing"].min()) + 3

        def run_member(member: int) -> None:
            state = State(*(part[member] for part in self._state))
            _run(self._system, state, np.ascontiguousarray(rounds[member]), samples)

        self._map(run_member, range(len(rounds)))

    def state(self, members: Ints | slice = EVERY_MEMBER) -> State:
        return State._make(part[members] for part in self._state)

    def recombine(self, offspring: Offspring) -> None:
        for child, first, second, share in zip(*offspring, strict=True):
            for part in self._state:
                part[child] = part[first] + float(share) * (part[second] - part[first])


@kernel
def _run(system: System, state: State, rounds: NDArray[np.void], samples: int) -> None:
    load = np.zeros((len(system.cost), system.cells + 1), np.float64)
    grid = np.zeros((1, samples + len(system.taps)), np.float64)[0]
    smoothed = np.zeros((len(system.cost), samples), float32)
    gradient = np.zeros((1, len(system.width)), float32)[0]
    for index in range(len(rounds)):
        this = rounds[index]
        _measure(system, state.mean, this["threshold"], load)
        scale = _reprice(system, state, this, load)
        for profile in range(len(system.cost)):
            _smooth(
                system,
                state.price[profile],
                this["spacing"],
                load[profile],
                grid,
                smoothed[profile],
            )
        step = this["step"] / scale
        for _ in range(STEPS_PER_ROUND):
            _dual_step(system, state, float32(0.5 / step), gradient)
            _add_prices(system, state.position, smoothed, float32(1 / this["spacing"]), gradient)
            _primal_step(system, state, float32(step), gradient)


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
            square = _price_peak(
                system, state.memory[profile], state.price[profile], this, load[profile]
            )
            for cell in range(system.cells):
                state.price[profile, cell] *= system.cost[profile]
            scale += system.exposure[profile] * system.cost[profile] * square
    scale = max(scale, 1e-3)
    for profile in range(len(load)):
        if system.limit[profile] > 0:
            for cell in range(system.cells):
                excess = load[profile, cell] / system.limit[profile] - 1
                memory = state.memory[profile, cell] + this["limit_integral"] * excess
                memory = state.memory[profile, cell] = min(
                    max(memory, 0.0), system.most_limit_price
                )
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
def _dual_step(system: System, state: State, step: float32, gradient: Singles) -> None:
    position, over = state.position, float32(system.over_relaxation)
    for variable in range(len(gradient)):
        gradient[variable] = system.slope[variable]
    for edge in range(len(system.lag)):
        source, target, old = system.source[edge], system.target[edge], state.multiplier[edge]
        change = max(step * (position[source] + system.lag[edge] - position[target]), -old)
        state.multiplier[edge] = old + over * change
        extrapolated = old + change + change
        gradient[source] += extrapolated
        gradient[target] -= extrapolated


@helper
def _add_prices(
    system: System, position: Singles, smoothed: Singles, density: float32, gradient: Singles
) -> None:
    cells, per_cell = float32(system.cells), float32(1 / system.cells)
    for event in range(len(system.event_profile)):
        variable, profile = system.event_variable[event], system.event_profile[event]
        time = position[variable] + system.event_offset[event]
        if system.wraps:
            time -= np.floor(time * per_cell) * cells
        place = min(max(time, float32(0)), cells) * density
        sample = uint32(place)
        left, right = smoothed[profile, sample], smoothed[profile, uint32(sample + 1)]
        price = left + (place - float32(sample)) * (right - left)
        gradient[variable] -= system.event_weight[event] * price


@helper
def _primal_step(system: System, state: State, step: float32, gradient: Singles) -> None:
    over, averaging = float32(system.over_relaxation), float32(system.averaging)
    for variable in range(len(gradient)):
        old = state.position[variable]
        new = old - step * system.inverse_degree[variable] * gradient[variable]
        new = min(max(new, float32(0)), system.width[variable])
        state.mean[variable] += averaging * (new - state.mean[variable])
        state.position[variable] = old + over * (new - old)
