"""The coupled relaxation of an `IntegerProgram`, as its engines see it.

All variables share one quantile: X = ⌊μ + σZ + θ⌋, with θ uniform on [0, 1). Every draw then keeps
the difference constraints if μ does, and the Lagrangian is

    slope·μ + Σ_e y_e·(μ[u] + lag − μ[v]) + Σ_r Σ_d price_r(d)·E[load_r(d)].

An event of weight w at time t adds −w·G_r(t) to the gradient, where G_r is the profile's price
smoothed by the density of σZ. A round measures the loads, moves the prices, tabulates G, and takes
`STEPS_PER_ROUND` over-relaxed primal-dual steps (Chambolle and Pock, 2011) in μ and y.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Floats, Indices, Ints, Singles
from gaus_pass.options import Family
from gaus_pass.solver.relax.families import taps

STEPS_PER_ROUND = 10
LEAST_SIGMA = 0.4
EVERY_MEMBER = slice(None)
# Past these, a cell stands for several cycles.
_MOST_CELLS_PER_PROFILE = 2**16
_MOST_CELLS = 2**20

# What changes from round to round, and from member to member of a population.
ROUND = np.dtype(
    [
        ("spacing", np.float64),  # σ / TAPS_PER_SIGMA: the distance between taps, and samples of G
        ("step", np.float64),  # η: the primal step is η / degree, the dual one 1 / 2η
        ("peak_integral", np.float64),  # gains of the controller that sets the prices of peaks
        ("peak_proportional", np.float64),
        ("limit_integral", np.float64),  # and of limits
        ("limit_proportional", np.float64),
        ("threshold", np.float64),  # the θ at which loads are measured; negative: their mean over θ
    ]
)


class System(NamedTuple):
    """Time is in cells, and costs are scaled so that a typical gradient is near 1."""

    width: Singles
    slope: Singles
    inverse_degree: Singles
    source: Indices
    target: Indices
    lag: Singles
    event_variable: Indices
    event_offset: Singles
    event_profile: Indices
    event_weight: Singles
    base_load: Floats
    cost: Floats
    limit: Floats
    exposure: Floats
    taps: Floats
    cells: int
    wraps: bool
    mean_slope: float
    cycles_per_cell: float
    cost_unit: float
    over_relaxation: float = 1.8
    averaging: float = 0.1  # of μ, step by step: the iterates circle around the mean
    least_log_price: float = -3.0  # a cycle far below the peak must be able to come back
    most_limit_price: float = 30.0


class State(NamedTuple):
    """One row for each member. `memory` is the integral term of each price."""

    position: Singles
    mean: Singles
    multiplier: Singles
    memory: Floats
    price: Floats


class Offspring(NamedTuple):
    """Each child becomes first + share·(second − first), which keeps the dependences if both do."""

    child: Ints
    first: Ints
    second: Ints
    share: Floats


class Engine(Protocol):
    def run(self, rounds: NDArray[np.void]) -> None:
        """Advances every member. `rounds` is of type `ROUND`, by member and round."""

    def state(self, members: Ints | slice = EVERY_MEMBER) -> State:
        """The state of `members`, on the host."""

    def recombine(self, offspring: Offspring) -> None:
        """Overwrites the state of the children, of which none is a parent."""


class Ranker(Protocol):
    """Rounds and costs an engine's members where they are."""

    def rank(self) -> Ints:
        """The members, by how far their best rounding exceeds the limits, and then by its cost."""

    def best(self) -> Ints:
        """The program's variables in the best rounding that `rank` has seen."""


def make_system(program: IntegerProgram, family: Family) -> System:
    source, target, lag = program.graph.edges()
    events, profiles = program.events, len(program.profiles)
    cells = min(program.period, _MOST_CELLS_PER_PROFILE, max(1, _MOST_CELLS // max(profiles, 1)))
    grain = program.period / cells
    turns, offset = np.divmod(events.offset, program.period)
    degree = np.bincount(np.concatenate((source, target)), minlength=len(program.width))
    slope = program.slope * grain
    steepness = np.abs(slope).mean()
    unit = float(steepness + program.costs @ program.exposure / cells) or 1.0
    return System(
        width=(program.width / grain).astype(np.float32),
        slope=(slope / unit).astype(np.float32),
        inverse_degree=(1 / np.maximum(degree, 1)).astype(np.float32),
        source=source.astype(np.uint32),
        target=target.astype(np.uint32),
        lag=(lag / grain).astype(np.float32),
        event_variable=events.variable.astype(np.uint32),
        event_offset=(offset / grain).astype(np.float32),
        event_profile=events.profile.astype(np.uint32),
        event_weight=events.weight.astype(np.float32),
        base_load=np.bincount(events.profile, -events.weight * turns, profiles).astype(np.float64),
        cost=program.costs / unit,
        limit=program.limits.astype(np.float64),
        exposure=program.exposure,
        taps=taps(family),
        cells=cells,
        wraps=program.windows.ii is not None,
        mean_slope=float(steepness / unit) if program.costs.any() or slope.any() else 1.0,
        cycles_per_cell=grain,
        cost_unit=unit,
    )


def initial_state(system: System, position: Singles) -> State:
    members = len(position)
    memory = np.zeros((members, len(system.cost), system.cells))
    multiplier = np.zeros((members, len(system.lag)), np.float32)
    return State(position.copy(), position.copy(), multiplier, memory, memory.copy())
