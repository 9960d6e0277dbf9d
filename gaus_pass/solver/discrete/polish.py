"""Simulated annealing on whole cycles, under an augmented Lagrangian of the peaks and limits."""

from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.graph import Adjacency, group_by
from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.solver.discrete.moves import AnnealingModel, Cells, Edges, Int32s, anneal
from gaus_pass.solver.tuning import POLISH

_MOST_CELLS = 2**20


class Cooling(NamedTuple):
    """Temperatures are relative to a typical move, stiffnesses to a typical price."""

    first_temperature: float
    last_temperature: float
    first_stiffness: float
    last_stiffness: float
    price_rate: float = 0.1
    least_price: float = 0.02


COOLINGS = (Cooling(0.15, 0.02, 0.08, 0.5), Cooling(0.15, 0.02, 0.01, 0.2))


def make_annealing_model(program: Program) -> AnnealingModel | None:
    """None if the program has too many cycles to anneal on."""
    events = program.events
    if len(program.profiles) * program.period > _MOST_CELLS or program.width.max() >= 2**30:
        return None
    if np.abs(events.weight[events.variable > 0]).max(initial=0) >= 2**31:
        return None
    return AnnealingModel(
        first_use=program.first_use,
        period=program.period,
        width=program.width.astype(np.int32),
        slope=program.slope.astype(np.float64),
        successors=_narrow(program.graph.forward),
        predecessors=_narrow(program.graph.backward),
        first_event=group_by(events.variable, len(program.width))[0].astype(np.uint32),
        offset=(events.offset % program.period).astype(np.int32),
        cell=(events.profile * program.period).astype(np.uint32),
        weight=events.weight.astype(np.int32),
    )


class Annealer:
    """Walks from a schedule that may break limits, and remembers the best legal one it passes."""

    def __init__(
        self,
        program: Program,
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
        self._reach = (
            min(program.period, POLISH.limited_reach) if self._limited.any() else POLISH.reach
        )
        self.cost = np.inf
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
            self._penalty(
                scale
                * POLISH.first_penalty
                * (POLISH.last_penalty / POLISH.first_penalty) ** phase**2
            )
            temperature = scale * hot * (cold / hot) ** phase
            seed = int(self._random.integers(2**62))
            anneal(self._model, cells, self._x, temperature, trials, self._reach, seed)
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
            price = (
                POLISH.price_decay * cells.price[limited] + POLISH.price_rate * penalty * overuse
            )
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
    return Edges(
        edges.first.astype(np.uint32), edges.neighbour.astype(np.uint32), edges.lag.astype(np.int32)
    )
