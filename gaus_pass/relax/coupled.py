"""Anneals a population of coupled relaxations (`scheduler=gaus`)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.program import Program
from gaus_pass.budget import Budget
from gaus_pass.model.problem import Floats
from gaus_pass.options import Options
from gaus_pass.relax.devices import choose_device
from gaus_pass.relax.fused_cpu import CpuEngine
from gaus_pass.relax.system import (
    Engine,
    State,
    System,
    initial_state,
    make_system,
)
from gaus_pass.relax.tunings import member_tuning, plan_rounds, round_count
from gaus_pass.threads import Map

# The host looks at the clock, and takes Ctrl-C, after about this many visits to an edge.
_VISITS_PER_CALL = 5_000_000
_SNAPSHOTS = (0.55, 0.7, 0.85, 1.0)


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
    count = budget.steps(round_count(system))
    rounds = np.stack(
        [plan_rounds(system, member_tuning(member, random), count) for member in range(members)]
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


def _start(system: System, members: int, random: np.random.Generator) -> State:
    """The middle of the windows, with noise that tells identical operations apart."""
    noise = random.uniform(-0.5, 0.5, (members, len(system.width))) * np.minimum(system.width, 1)
    return initial_state(system, (system.width / 2 + noise).astype(np.float32))


def _in_cycles(system: System, state: State) -> list[Relaxed]:
    grain, unit = system.cycles_per_cell, system.cost_unit
    return [
        Relaxed(mean.astype(float) * grain, multiplier.astype(float) * unit / grain, price * unit)
        for mean, multiplier, price in zip(state.mean, state.multiplier, state.price, strict=True)
    ]
