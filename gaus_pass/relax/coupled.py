"""Anneals a population of coupled relaxations (`scheduler=gaus`)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.analysis.program import Program
from gaus_pass.budget import Budget
from gaus_pass.model.problem import Floats
from gaus_pass.options import Options
from gaus_pass.relax.devices import choose_device
from gaus_pass.relax.families import TAPS_PER_SIGMA
from gaus_pass.relax.fused_cpu import CpuEngine
from gaus_pass.relax.system import (
    LEAST_SIGMA,
    ROUND,
    Engine,
    State,
    System,
    initial_state,
    make_system,
)
from gaus_pass.threads import Map

_ROUNDS = 300
_LEAST_ROUNDS = 40
# The host looks at the clock, and takes Ctrl-C, after about this many visits to an edge.
_VISITS_PER_CALL = 5_000_000
_SNAPSHOTS = (0.55, 0.7, 0.85, 1.0)


class Tuning(NamedTuple):
    """How one member anneals."""

    step: float  # at first, for each cycle of the typical window
    last_step: float
    sigma: float  # at first, as a share of the period
    peak_integral: float
    peak_proportional: float
    limit_integral: float
    rounds_from: float  # the share of the run after which loads are measured on whole cycles


TUNINGS = (
    Tuning(0.3, 0.5, 0.02, 0.3, 6.0, 0.03, 0.6),
    Tuning(0.6, 1.0, 0.05, 0.6, 3.0, 0.1, 0.3),
)


class Relaxed(NamedTuple):
    """A member's μ, in cycles, and its multipliers, in units of the cost."""

    mean: Floats
    multiplier: Floats
    price: Floats


def relax(
    program: Program, options: Options, budget: Budget, members: int, thread_map: Map
) -> Iterator[list[Relaxed]]:
    """Yields every member a few times along the way, and at the end."""
    system = make_system(program, options.family)
    random = np.random.default_rng(options.seed)
    count = budget.steps(np.clip(3 * len(program.width), _LEAST_ROUNDS, _ROUNDS))
    rounds = np.stack(
        [plan_rounds(system, _tuning(member, random), count) for member in range(members)]
    )
    engine = _engine(system, _start(system, members, random), options.device, thread_map)
    size = len(system.lag) + len(system.width) + system.cells * len(system.cost)
    calls = min(count, max(20, count * size // _VISITS_PER_CALL))
    chunks, snapshots = np.array_split(rounds, calls, axis=1), list(_SNAPSHOTS)
    for call in budget.pace("relaxing", calls):
        engine.run(chunks[call])
        if snapshots[0] * calls <= call + 1 < calls:
            snapshots.pop(0)
            yield _in_cycles(system, engine.state())
    yield _in_cycles(system, engine.state())


def _engine(system: System, state: State, device: str, thread_map: Map) -> Engine:
    device = choose_device(device, len(system.lag))
    if device == "cpu":
        return CpuEngine(system, state, thread_map)
    from gaus_pass.relax.tensor import TorchEngine

    return TorchEngine(system, state, device)


def _tuning(member: int, random: np.random.Generator) -> Tuning:
    tuning = TUNINGS[member % len(TUNINGS)]
    if member < len(TUNINGS):
        return tuning
    return Tuning(*(tuning * random.lognormal(0, 0.5, len(tuning))))


def _start(system: System, members: int, random: np.random.Generator) -> State:
    """The middle of the windows, with noise that tells identical operations apart."""
    noise = random.uniform(-0.5, 0.5, (members, len(system.width))) * np.minimum(system.width, 1)
    return initial_state(system, (system.width / 2 + noise).astype(np.float32))


def plan_rounds(system: System, tuning: Tuning, count: int) -> NDArray[np.void]:
    done = np.linspace(1, 0, count)[::-1]
    rounds = np.zeros(count, ROUND)
    sigma = max(tuning.sigma * system.cells, LEAST_SIGMA)
    rounds["spacing"] = sigma * (LEAST_SIGMA / sigma) ** done / TAPS_PER_SIGMA
    step = tuning.step * max(float(system.width.mean()), 1)
    rounds["step"] = step * (min(tuning.last_step, step) / step) ** done
    rounds["peak_integral"] = tuning.peak_integral
    rounds["peak_proportional"] = tuning.peak_proportional
    rounds["limit_integral"] = tuning.limit_integral
    rounds["limit_proportional"] = 3 * tuning.limit_integral
    whole_cycles = (done > tuning.rounds_from) & (system.cycles_per_cell == 1)
    rounds["threshold"] = np.where(whole_cycles, 0.5, -1)
    return rounds


def _in_cycles(system: System, state: State) -> list[Relaxed]:
    grain, unit = system.cycles_per_cell, system.cost_unit
    return [
        Relaxed(mean.astype(float) * grain, multiplier.astype(float) * unit / grain, price * unit)
        for mean, multiplier, price in zip(state.mean, state.multiplier, state.price, strict=True)
    ]
