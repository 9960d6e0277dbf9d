"""How σ, the step and the price controllers change over a run."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.solver.relax.families import TAPS_PER_SIGMA
from gaus_pass.solver.relax.system import LEAST_SIGMA, ROUND, System
from gaus_pass.solver.tuning import RELAXATION


class Tuning(NamedTuple):
    """How one member anneals."""

    step: float  # at first, for each cycle of the typical window
    last_step: float
    sigma: float  # at first, as a share of the period
    least_sigma: float  # at first, in cycles: on a shallow graph a wide σ finds other optima
    peak_integral: float
    peak_proportional: float
    limit_integral: float
    rounds_from: float  # the share of the run after which loads are measured on whole cycles
    linear_haste: float  # scales the steps of a linear program: deep graphs and bounds want more


TUNINGS = (
    Tuning(0.3, 0.5, 0.02, 0.0, 0.3, 6.0, 0.03, 0.6, 10.0),
    Tuning(0.6, 1.0, 0.05, 2.5, 0.6, 3.0, 0.1, 0.3, 0.5),
    Tuning(0.3, 0.5, 0.02, 0.0, 0.1, 1.0, 0.03, 0.6, 1.0),
    Tuning(0.3, 0.5, 0.15, 0.0, 0.3, 6.0, 0.1, 0.0, 3.0),
)
# Where peaks are the whole cost, nothing but the prices moves μ, and it pays to go on moving.
PEAK_TUNINGS = (
    Tuning(0.3, 2.0, 0.02, 0.0, 0.3, 5.0, 0.03, 1.0, 1.0),
    Tuning(0.3, 1.0, 0.05, 1.5, 0.15, 6.0, 0.1, 0.3, 1.0),
    Tuning(0.6, 1.0, 0.05, 2.5, 0.3, 4.0, 0.1, 0.3, 1.0),
    Tuning(0.3, 0.5, 0.02, 0.0, 0.15, 4.0, 0.03, 0.6, 1.0),
)


def round_count(system: System) -> int:
    """The rounds of a run at effort 1."""
    wanted = min(3 * len(system.width), RELAXATION.most_edge_rounds // max(len(system.lag), 1))
    return int(np.clip(wanted, RELAXATION.least_rounds, RELAXATION.rounds))


def member_tuning(system: System, member: int, random: np.random.Generator) -> Tuning:
    tunings = PEAK_TUNINGS if system.cost.any() and not system.slope.any() else TUNINGS
    tuning = tunings[member % len(tunings)]
    if tunings is PEAK_TUNINGS:
        # The prices of a shallow graph should react twice as hard as a deep one can bear.
        gain = 1 + RELAXATION.deep_cycles / (RELAXATION.deep_cycles + system.cells)
        tuning = tuning._replace(
            peak_integral=gain * tuning.peak_integral,
            peak_proportional=gain * tuning.peak_proportional,
        )
    if member < len(tunings):
        return tuning
    return Tuning(*(tuning * random.lognormal(0, 0.5, len(tuning))))


def plan_rounds(system: System, tuning: Tuning, count: int) -> NDArray[np.void]:
    done = np.linspace(1, 0, count)[::-1]
    rounds = np.zeros(count, ROUND)
    sigma = max(tuning.sigma * system.cells, tuning.least_sigma, LEAST_SIGMA)
    rounds["spacing"] = sigma * (LEAST_SIGMA / sigma) ** done / TAPS_PER_SIGMA
    step = tuning.step * max(float(system.width.mean()), 1)
    rounds["step"] = step * (min(tuning.last_step, step) / step) ** done
    if not len(system.cost):
        rounds["step"] *= tuning.linear_haste
    rounds["peak_integral"] = tuning.peak_integral
    rounds["peak_proportional"] = tuning.peak_proportional
    rounds["limit_integral"] = tuning.limit_integral
    rounds["limit_proportional"] = 3 * tuning.limit_integral
    whole_cycles = (done > tuning.rounds_from) & (system.cycles_per_cell == 1)
    rounds["threshold"] = np.where(whole_cycles, 0.5, -1)
    return rounds
