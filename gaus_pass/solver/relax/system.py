"""The coupled relaxation of an `IntegerProgram`, as its engines see it.

All variables share one quantile: X = ⌊μ + σZ + θ⌋, with θ uniform on [0, 1). Every draw then keeps
the difference constraints if μ does, and the Lagrangian is

    slope·μ + Σ_e y_e·(μ[u] + lag − μ[v]) + Σ_r Σ_d price_r(d)·E[load_r(d)].

An event of weight w at time t adds −w·G_r(t) to the gradient, where G_r is the profile's price
smoothed by the density of σZ. A round measures the loads, moves the prices, tabulates G, and takes
`STEPS_PER_ROUND` over-relaxed primal-dual steps (Chambolle and Pock, 2011) in μ and y.

A stair costs weight·⌈life / II⌉. One quantile would leave a life as sharp as it was, so it gets a
σ of its own: the expectation is weight·Σ_k P(life + σZ > k·II + ½). Each round adds the gradient of
that to the slope.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Floats, Indices, Ints, Singles
from gaus_pass.options import Family
from gaus_pass.solver.relax.families import taps
from gaus_pass.solver.tuning import DEVICES

STEPS_PER_ROUND = 10
LEAST_SIGMA = 0.4
EVERY_MEMBER = slice(None)
_MOST_CELLS_PER_PROFILE = 2**16  # Past it, a cell stands for several cycles.
_NEVER = 2**30  # the II of what is not pipelined

# What changes from round to round, and from member to member of a population.
ROUND = np.dtype(
    [
        ("spacing", np.float64),  # σ / TAPS_PER_SIGMA: the distance between taps, and samples of G
        ("stair_spacing", np.float64),  # the same for the σ of a life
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
    #: The life of a stair, less half a cycle, is x[end] − x[begin] + offset.
    stair_begin: Indices
    stair_end: Indices
    stair_offset: Singles
    stair_weight: Singles
    stair_period: float
    base_load: Floats
    cost: Floats
    limit: Floats
    exposure: Floats
    taps: Floats
    cells: int
    wraps: bool
    is_linear: bool
    is_curved: bool  # by a user's own cost
    mean_slope: float
    cycles_per_cell: float
    cost_unit: float
    over_relaxation: float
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


class Engine(Protocol):
    def run(self, rounds: NDArray[np.void]) -> None:
        """Advances every member. `rounds` is of type `ROUND`, by member and round."""

    def state(self, members: Ints | slice = EVERY_MEMBER) -> State:
        """The state of `members`, on the host."""


class Ranker(Protocol):
    """Rounds and costs an engine's members where they are."""

    def rank(self) -> Ints:
        """The members, by how far their best rounding exceeds the limits, and then by its cost."""

    def best(self) -> Ints:
        """The program's variables in the best rounding that `rank` has seen."""


def make_system(program: IntegerProgram, family: Family, other_slope: float = 0.0) -> System:
    """`other_slope` is the mean size of the gradient of a cost that the program lacks."""
    source, target, lag = program.graph.edges()
    events, profiles = program.events, len(program.profiles)
    most = max(1, DEVICES.most_cells // max(profiles, 1))
    cells = min(program.period, _MOST_CELLS_PER_PROFILE, most)
    grain = program.period / cells
    turns, offset = np.divmod(events.offset, program.period)
    degree = np.bincount(np.concatenate((source, target)), minlength=len(program.width))
    slope = program.slope * grain
    begin, end, weight = program.stairs[:3]
    moves = begin.variable != end.variable
    begin, end, weight = begin.take(moves), end.take(moves), weight[moves]
    stair_period = min(program.windows.ii or _NEVER, _NEVER)
    stair_slope = 2 * weight.sum() / len(slope) / min(stair_period, 1 + program.width.mean())
    steepness = np.abs(slope).mean() + grain * (stair_slope + other_slope)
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
        stair_begin=begin.variable.astype(np.uint32),
        stair_end=end.variable.astype(np.uint32),
        stair_offset=((end.offset - begin.offset - 0.5) / grain).astype(np.float32),
        stair_weight=(weight / unit).astype(np.float32),
        stair_period=stair_period / grain,
        base_load=np.bincount(events.profile, -events.weight * turns, profiles).astype(np.float64),
        cost=program.costs / unit,
        limit=program.limits.astype(np.float64),
        exposure=program.exposure,
        taps=taps(family),
        cells=cells,
        wraps=program.windows.ii is not None,
        is_linear=not (profiles or len(weight) or other_slope),
        is_curved=bool(other_slope),
        mean_slope=float(steepness / unit) if program.costs.any() or steepness else 1.0,
        cycles_per_cell=grain,
        cost_unit=unit,
        over_relaxation=1.0 if other_slope else 1.8,  # A curved cost would make it diverge.
    )


def initial_state(system: System, position: Singles) -> State:
    members = len(position)
    memory = np.zeros((members, len(system.cost), system.cells))
    multiplier = np.zeros((members, len(system.lag)), np.float32)
    return State(position.copy(), position.copy(), multiplier, memory, memory.copy())
