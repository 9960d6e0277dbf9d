"""Simulated annealing on whole cycles, under an augmented Lagrangian of the peaks and limits.

A move shifts one operation, pushes what blocks it, and prices the result exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from gaus_pass.analysis.graph import Adjacency, group_by
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Floats, Indices, Int32s, Ints
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.tuning import POLISH, REPAIR
from gaus_pass.support.jit import helper, kernel

_MOST_PUSHED = 48
_MOST_SHIFTS = 4 * _MOST_PUSHED
_MOST_CHANGES = 512
_MOST_CELLS = 2**20
_SWEEPS_PER_CALL = 100
_TRIALS_IF_CROWDED = 4


class Edges(NamedTuple):
    """Variable u has the edges first[u] ≤ e < first[u + 1], sorted by neighbour."""

    first: Indices
    neighbour: Indices
    lag: Int32s


class AnnealingModel(NamedTuple):
    """An `IntegerProgram` in narrow types. An event's cycle d is cell `cell` + d mod `period`."""

    first_use: int
    period: int
    most_pushed: int
    only_peaks: bool
    width: Int32s
    slope: Floats
    successors: Edges
    predecessors: Edges
    first_event: Indices
    owner: Indices
    offset: Int32s
    cell: Indices
    weight: Int32s


class Cells(NamedTuple):
    """A cell's energy is price·load + stiffness/2 · max(0, load − knee)²."""

    load: Floats
    price: Floats
    knee: Floats
    stiffness: Floats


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
    journal: _Journal,
    temperature: float,
    trials: int,
    reach: int,
    seed: int,
) -> None:
    """Runs Metropolis trials in sweeps. Far below a peak, only one in eight is worth making."""
    state = np.uint64(seed)
    variable: Any = np.uint32(seed % model.first_use)
    for _ in range(trials):
        variable = np.uint32(variable + 1 if variable + 1 < model.first_use else 1)
        state = _next(state)
        event = model.first_event[variable]
        is_spared = model.only_peaks and state >> np.uint64(20) & np.uint64(7)
        if is_spared and event < len(model.cell):
            cell = _cell_of(model, x, event)
            if cells.load[cell] < cells.knee[cell]:
                continue
        _try_move(model, cells, x, journal, variable, temperature, reach, state)


@kernel
def mend(
    model: AnnealingModel,
    cells: Cells,
    x: Int32s,
    journal: _Journal,
    temperature: float,
    price_rate: float,
    price_decay: float,
    reach: int,
    trials: int,
    seed: int,
) -> bool:
    """Anneals while the price of each overused cell rises. Returns whether none is left.

    Few operations are in anyone's way, so those that begin in such a cell get trials of their own.
    """
    state, crowded = np.uint64(seed), np.empty(len(model.cell), np.uint32)
    for _ in range(_SWEEPS_PER_CALL):
        is_legal, count = True, 0
        for cell in range(len(cells.load)):
            excess = cells.load[cell] - cells.knee[cell]
            cells.price[cell] = max(price_decay * cells.price[cell] + price_rate * excess, 0.0)
            is_legal &= excess <= 0
        if is_legal:
            return True
        for event in range(model.first_event[1], len(model.cell)):
            if model.weight[event] > 0:
                cell = _cell_of(model, x, event)
                if cells.load[cell] > cells.knee[cell]:
                    crowded[count], count = model.owner[event], count + 1
        for trial in range(trials):
            state = _next(state)
            pick = np.int64(state >> np.uint64(40))
            variable: Any = np.uint32(1 + (pick * (model.first_use - 1) >> 24))
            if trial < _TRIALS_IF_CROWDED * count:
                variable = crowded[pick * count >> 24]
            state = _next(state)
            _try_move(model, cells, x, journal, variable, temperature, reach, state)
    return False


def _empty_journal() -> _Journal:
    return _Journal(
        np.zeros(_MOST_SHIFTS, np.uint32),
        np.zeros(_MOST_SHIFTS, np.int32),
        np.zeros(_MOST_SHIFTS, np.int32),
        np.zeros(_MOST_CHANGES, np.uint32),
        np.zeros(_MOST_CHANGES, np.int32),
    )


@helper
def _cell_of(model: AnnealingModel, x: Int32s, event: int) -> Any:
    time = np.uint32(x[model.owner[event]] + model.offset[event])
    return model.cell[event] + time % np.uint32(model.period)


@helper
def _next(state: np.uint64) -> np.uint64:
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@helper
def _try_move(
    model: AnnealingModel,
    cells: Cells,
    x: Int32s,
    journal: _Journal,
    variable: int,
    temperature: float,
    reach: int,
    state: np.uint64,
) -> None:
    """One in four may jump by up to `reach` cycles."""
    up: Any = np.int64(1)  # a literal would have its helper compiled once more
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
        return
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
                if shifts == model.most_pushed:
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


class Cooling(NamedTuple):
    """Temperatures are relative to a typical move, stiffnesses to a typical price."""

    first_temperature: float
    last_temperature: float
    first_stiffness: float
    last_stiffness: float
    price_rate: float = 0.1
    least_price: float = 0.02


# A pair of members gets the first two, whose prices settle within few sweeps.
COOLINGS = (
    Cooling(0.12, 0.04, 0.15, 0.8, 0.3),
    Cooling(0.12, 0.04, 0.04, 0.4, 0.3),
    Cooling(0.15, 0.02, 0.08, 0.5),
    Cooling(0.15, 0.02, 0.01, 0.2),
)


def make_annealing_model(program: IntegerProgram) -> AnnealingModel | None:
    """None if the program has too many cycles to anneal on."""
    events = program.events
    if len(program.profiles) * program.period > _MOST_CELLS or program.width.max() >= 2**30:
        return None
    if np.abs(events.weight[events.variable > 0]).max(initial=0) >= 2**31:
        return None
    has_only_peaks = not (program.slope.any() or program.limits.any())
    return AnnealingModel(
        first_use=program.first_use,
        period=program.period,
        most_pushed=_MOST_PUSHED if program.limits.any() else POLISH.most_pushed,
        only_peaks=has_only_peaks and program.first_use > POLISH.sparing_variables,
        width=program.width.astype(np.int32),
        slope=program.slope.astype(np.float64),
        successors=_narrow(program.graph.forward),
        predecessors=_narrow(program.graph.backward),
        first_event=group_by(events.variable, len(program.width))[0].astype(np.uint32),
        owner=events.variable.astype(np.uint32),
        offset=(events.offset % program.period).astype(np.int32),
        cell=(events.profile * program.period).astype(np.uint32),
        weight=events.weight.astype(np.int32),
    )


class Annealer:
    """Walks from a schedule that may break limits, and remembers the best legal one it passes."""

    def __init__(
        self,
        program: IntegerProgram,
        model: AnnealingModel,
        start: Ints,
        price: Floats | None,
        cooling: Cooling,
        random: np.random.Generator,
    ) -> None:
        self._program, self._model = program, model
        self._cooling, self._random = cooling, random
        point = program.point(start)
        self._x = point.astype(np.int32)
        self._load = program.loads(point).astype(np.float64)
        self._peaks, self._limited = program.costs > 0, program.limits > 0
        self._cost = program.costs[self._peaks, None].astype(np.float64)
        if price is None or price.shape != self._load.shape or not price[self._peaks].all():
            price = np.ones_like(self._load)
        self._price = self._cost * price[self._peaks] / price[self._peaks].sum(1, keepdims=True)
        self._cells = Cells(self._load, *np.zeros((3, *self._load.shape)))
        self._cells.knee[self._limited] = program.limits[self._limited, None]
        weights = [profile.weight.mean() for profile in program.profiles if profile.cost]
        self._weight = np.array(weights).reshape(-1, 1)
        self._mean_slope = float(np.abs(program.slope).mean())
        limited_reach = min(program.period, POLISH.limited_reach)
        self._reach = limited_reach if self._limited.any() else POLISH.reach
        self._journal, self.cost = _empty_journal(), np.inf
        self._best: Int32s | None = None
        self._remember()

    def best(self) -> Ints | None:
        return None if self._best is None else self._program.start(self._best.astype(np.int64))

    def current(self) -> Ints:
        return self._program.start(self._x.astype(np.int64))

    def is_legal(self) -> bool:
        return bool((self._load <= self._cells.knee)[self._limited].all())

    def run(self, phases: Floats, trials: int) -> None:
        """Makes `trials` moves at each phase of the cooling, which goes from 0 to 1."""
        hot, cold, soft, stiff = self._cooling[:4]
        cells = Cells(*(part.reshape(-1) for part in self._cells))
        for phase in phases:
            scale = self._reprice(soft * (stiff / soft) ** phase)
            growth = (POLISH.last_penalty / POLISH.first_penalty) ** phase**2
            self._penalty(scale * POLISH.first_penalty * growth)
            temperature = scale * hot * (cold / hot) ** phase
            seed = int(self._random.integers(2**62))
            anneal(
                self._model, cells, self._x, self._journal, temperature, trials, self._reach, seed
            )
            self._remember()

    def _remember(self) -> None:
        program = self._program
        cost = float(program.constant + program.slope @ self._x + program.costs @ self._load.max(1))
        if cost < self.cost and self.is_legal():
            self.cost, self._best = cost, self._x.copy()

    def _penalty(self, penalty: float) -> None:
        """Charges `penalty` for one holder too many, and moves each price by the overuse."""
        cells, limited = self._cells, self._limited
        if limited.any():
            overuse = np.clip(cells.load[limited] - cells.knee[limited], -2, 2)
            price = POLISH.price_decay * cells.price[limited]
            price += POLISH.price_rate * penalty * overuse
            cells.price[limited], cells.stiffness[limited] = np.maximum(price, 0), 2 * penalty

    def _reprice(self, stiffness: float) -> float:
        """One step of the method of multipliers. Returns the cost of a typical move.

        The marginal price is max(floor, price + ρ·(load − level)), where the level makes the
        marginal prices of a profile sum to its cost.
        """
        cooling, cost, price = self._cooling, self._cost, self._price
        load, period = self._load[self._peaks], self._program.period
        typical = (price * price).sum(1, keepdims=True) / cost
        exposure = self._program.exposure[self._peaks]
        rho = stiffness * typical / self._weight
        floor = np.minimum(cooling.least_price * typical, cost / (2 * period))
        height = load + (price - floor) / rho
        surplus = np.sort(height, axis=1)[:, ::-1].cumsum(1) - (cost - period * floor) / rho
        level = (surplus / np.arange(1, period + 1)).max(1, keepdims=True)
        price += cooling.price_rate * (floor + rho * np.maximum(height - level, 0) - price)
        scale = self._mean_slope + float(typical[:, 0] @ exposure)
        self._cells.price[self._peaks] = floor
        self._cells.knee[self._peaks] = level - (price - floor) / rho
        self._cells.stiffness[self._peaks] = rho
        return scale or 1.0


def _narrow(edges: Adjacency) -> Edges:
    first, neighbour, lag, _ = edges
    return Edges(first.astype(np.uint32), neighbour.astype(np.uint32), lag.astype(np.int32))


def repair(
    program: IntegerProgram, preferred: Ints, sweeps: int, seed: int, budget: Budget
) -> Ints | None:
    """`program` has limits and no cost. A cycle's price rises while it is overused."""
    if len(program.width) == 1 or (model := make_annealing_model(program)) is None:
        return None
    point = program.point(preferred)
    x, load = point.astype(np.int32), program.loads(point).astype(np.float64).ravel()
    limit = program.limits.repeat(program.period).astype(np.float64)
    cells = Cells(load, np.zeros_like(load), limit, np.full_like(load, 2))
    random, journal = np.random.default_rng(seed), _empty_journal()
    trials = round(REPAIR.least_trials + REPAIR.trials_per_variable * program.first_use)
    for _ in budget.pace("repairing", -(-sweeps // _SWEEPS_PER_CALL)):
        if mend(model, cells, x, journal, *REPAIR.mending, trials, int(random.integers(2**62))):
            return program.start(x.astype(np.int64))
    return None
