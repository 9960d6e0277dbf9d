"""The annealer's inner loop: shift one operation, push what blocks it, price the result exactly."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.support.jit import helper, kernel

Int32s = NDArray[np.int32]
Indices = NDArray[np.uint32]
Float64s = NDArray[np.float64]

_MOST_PUSHED = 48
_MOST_SHIFTS = 4 * _MOST_PUSHED
_MOST_CHANGES = 512


class Edges(NamedTuple):
    """Variable u has the edges first[u] ≤ e < first[u + 1], sorted by neighbour."""

    first: Indices
    neighbour: Indices
    lag: Int32s


class AnnealingModel(NamedTuple):
    """A `Program` in narrow types. An event's cycle d is cell `cell` + d mod `period`."""

    first_use: int
    period: int
    width: Int32s
    slope: Float64s
    successors: Edges
    predecessors: Edges
    first_event: Indices
    offset: Int32s
    cell: Indices
    weight: Int32s


class Cells(NamedTuple):
    """A cell's energy is price·load + stiffness/2 · max(0, load − knee)²."""

    load: Float64s
    price: Float64s
    knee: Float64s
    stiffness: Float64s


class _Journal(NamedTuple):
    """What a trial move did to the variables and to the cells, so that it can be undone."""

    variable: Indices
    before: Int32s
    after: Int32s
    cell: Indices
    change: Int32s


@kernel
def anneal(
    model: AnnealingModel,
    cells: Cells,
    x: Int32s,
    temperature: float,
    trials: int,
    reach: int,
    seed: int,
) -> None:
    """Runs Metropolis trials in sweeps. One in four may jump by up to `reach` cycles."""
    journal = _Journal(
        np.zeros(_MOST_SHIFTS, np.uint32),
        np.zeros(_MOST_SHIFTS, np.int32),
        np.zeros(_MOST_SHIFTS, np.int32),
        np.zeros(_MOST_CHANGES, np.uint32),
        np.zeros(_MOST_CHANGES, np.int32),
    )
    state = np.uint64(seed)
    variable: Any = np.uint32(seed % model.first_use)
    up: Any = np.int64(1)  # a literal would have its helper compiled once more
    for _ in range(trials):
        variable = np.uint32(variable + 1 if variable + 1 < model.first_use else 1)
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        draw = np.int64(state >> np.uint64(24))
        stride = 1 if draw & 6 else 1 + ((draw >> 3 & 0xFFF) * reach >> 12)
        upwards = x[variable] == 0 or (x[variable] < model.width[variable] and draw & 1 == 1)
        if upwards:
            target = min(x[variable] + stride, model.width[variable])
            shifts, whole = _push(model, model.successors, up, x, journal, variable, target)
        else:
            target = max(x[variable] - stride, 0)
            shifts, whole = _push(model, model.predecessors, -up, x, journal, variable, target)
            if whole:
                shifts, whole = _release(model, x, journal, shifts)
        changes, energy = _reload(model, cells, journal, shifts) if whole else (0, np.inf)
        if energy <= 0 or (
            energy < 12 * temperature and (draw >> 16) < np.exp(-energy / temperature) * 2**24
        ):
            continue
        for index in range(changes):
            cells.load[journal.cell[index]] -= journal.change[index]
        for index in range(shifts - 1, -1, -1):
            x[journal.variable[index]] = journal.before[index]


@helper
def _shift(x: Int32s, journal: _Journal, shifts: int, variable: int, target: int) -> int:
    index = np.uint32(shifts)
    journal.variable[index], journal.before[index] = variable, x[variable]
    journal.after[index] = x[variable] = target
    return shifts + 1


@helper
def _push(
    model: AnnealingModel,
    edges: Edges,
    sign: int,
    x: Int32s,
    journal: _Journal,
    variable: int,
    target: int,
) -> tuple[int, bool]:
    """Moves `variable` and all that blocks it. Returns the shifts, and whether they suffice."""
    done = 0
    shifts = _shift(x, journal, done, variable, target)
    while done < shifts:
        moved = journal.variable[np.uint32(done)]
        done += 1
        for edge in range(edges.first[moved], edges.first[moved + 1]):
            other, needed = edges.neighbour[edge], x[moved] + sign * edges.lag[edge]
            if sign * (needed - x[other]) > 0:
                if shifts == _MOST_PUSHED:
                    return shifts, False
                shifts = _shift(x, journal, shifts, other, needed)
    return shifts, True


@helper
def _release(model: AnnealingModel, x: Int32s, journal: _Journal, shifts: int) -> tuple[int, bool]:
    """Lets last uses follow the users that moved earlier."""
    uses, users = model.successors, model.predecessors
    for index in range(shifts):
        moved = journal.variable[index]
        for edge in range(uses.first[moved], uses.first[moved + 1]):
            use = uses.neighbour[edge]
            if use < model.first_use or journal.before[index] + uses.lag[edge] != x[use]:
                continue
            last = 0
            for other in range(users.first[use], users.first[use + 1]):
                last = max(last, x[users.neighbour[other]] + users.lag[other])
                if last == x[use]:
                    break
            if last < x[use]:
                if shifts == _MOST_SHIFTS:
                    return shifts, False
                shifts = _shift(x, journal, shifts, use, last)
    return shifts, True


@helper
def _reload(
    model: AnnealingModel, cells: Cells, journal: _Journal, shifts: int
) -> tuple[int, float]:
    """Applies the shifts to the loads. Returns the number of changes, and the energy gained."""
    changes, energy, penalty = 0, 0.0, 0.0
    for index in range(shifts):
        moved, before, after = journal.variable[index], journal.before[index], journal.after[index]
        energy += model.slope[moved] * (after - before)
        for event in range(model.first_event[moved], model.first_event[moved + 1]):
            if changes + abs(after - before) > _MOST_CHANGES:
                return changes, np.inf
            change = model.weight[event] if after < before else -model.weight[event]
            for time in range(min(before, after), max(before, after)):
                cycle = np.uint32(time + model.offset[event])
                if cycle >= model.period:
                    cycle = np.uint32(cycle % np.uint32(model.period))
                cell = np.uint32(model.cell[event] + cycle)
                excess = cells.load[cell] - cells.knee[cell]
                growth = max(excess + change, 0.0) ** 2 - max(excess, 0.0) ** 2
                penalty += cells.stiffness[cell] * growth
                energy += cells.price[cell] * change
                cells.load[cell] += change
                journal.cell[np.uint32(changes)], journal.change[np.uint32(changes)] = cell, change
                changes += 1
    return changes, energy + penalty / 2
