"""Anneals a batch of coupled relaxations (`scheduler=gaus`)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.devices import Batch
from gaus_pass.solver.relax.fused_cpu import CpuEngine
from gaus_pass.solver.relax.system import (
    Engine,
    Judge,
    Offspring,
    State,
    System,
    initial_state,
    make_system,
)
from gaus_pass.solver.relax.tunings import Tuning, member_tuning, plan_rounds, round_count
from gaus_pass.solver.tuning import RELAXATION
from gaus_pass.support.threads import Map

# The host looks at the clock, and takes Ctrl-C, after about this many visits to an edge.
_VISITS_PER_CALL = 5_000_000


class Relaxed(NamedTuple):
    """A member's μ, in cycles, and its multipliers, in units of the cost."""

    mean: Floats
    multiplier: Floats
    price: Floats


class Relaxation:
    """The members of a batch, each with its tuning and its plan of rounds."""

    def __init__(
        self,
        program: Program,
        options: SolverOptions,
        budget: Budget,
        batch: Batch,
        thread_map: Map,
    ) -> None:
        self._system = system = make_system(program, options.family)
        self._budget, self._random = budget, np.random.default_rng(options.seed)
        count = budget.steps(round_count(system))
        self._tunings = [member_tuning(system, each, self._random) for each in range(batch.size)]
        self._rounds = np.stack([plan_rounds(system, tuning, count) for tuning in self._tunings])
        self._done = 0
        state = _start(system, batch.size, self._random)
        self._engine, self.judge = _engine(program, system, state, batch, thread_map)

    def anneal(self, pauses: tuple[float, ...]) -> Iterator[bool]:
        """Yields False when each of these shares of the run is done, and True at its end."""
        system, count = self._system, self._rounds.shape[1]
        size = len(system.lag) + len(system.width) + system.cells * len(system.cost)
        calls = min(count, max(20, count * size // _VISITS_PER_CALL))
        ends = np.arange(calls + 1) * count // calls
        for call in self._budget.pace("relaxing", calls):
            self._engine.run(self._rounds[:, ends[call] : ends[call + 1]])
            before, self._done = self._done, int(ends[call + 1])
            if any(before < round(pause * count) <= self._done < count for pause in pauses):
                yield False
        yield True

    def members(self, members: Ints) -> list[Relaxed]:
        grain, unit = self._system.cycles_per_cell, self._system.cost_unit
        state = self._engine.state(members)
        return [
            Relaxed(mean.astype(float) * grain, flow.astype(float) * unit / grain, price * unit)
            for mean, flow, price in zip(state.mean, state.multiplier, state.price, strict=True)
        ]

    def breed(self, ranking: Ints) -> None:
        """Replaces the worse half by reheated children of the better half."""
        parents, children = np.array_split(ranking, 2)
        draws = self._random.integers(len(parents), size=(3, len(children)))
        share = self._random.uniform(0, 0.5, len(children))
        offspring = Offspring(children, parents[draws[:2].min(axis=0)], parents[draws[2]], share)
        self._engine.recombine(offspring)
        count = self._rounds.shape[1]
        left = count - self._done
        for child, first, second, share in zip(*offspring, strict=True):
            mean = np.dot((1 - share, share), (self._tunings[first], self._tunings[second]))
            tuning = Tuning(*(mean * self._random.lognormal(0, RELAXATION.mutation, len(mean))))
            # The tail of a shorter run starts hotter, and still ends cold.
            shorter = round(left / min(left / count + RELAXATION.reheat, 1))
            self._rounds[child, -left:] = plan_rounds(self._system, tuning, shorter)[-left:]
            self._tunings[child] = tuning


def _engine(
    program: Program, system: System, state: State, batch: Batch, thread_map: Map
) -> tuple[Engine, Judge | None]:
    if batch.engine == "numba":
        return CpuEngine(system, state, thread_map), None
    if batch.engine == "torch":
        from gaus_pass.solver.relax.tensor import TorchEngine

        return TorchEngine(system, state, batch.device), None
    from gaus_pass.solver.relax.cuda.engine import TritonEngine
    from gaus_pass.solver.relax.cuda.judge import TritonJudge

    engine = TritonEngine(system, state, batch.device)
    return engine, TritonJudge(program, engine)


def _start(system: System, members: int, random: np.random.Generator) -> State:
    """The middle of the windows, with noise that tells identical operations apart."""
    noise = random.uniform(-0.5, 0.5, (members, len(system.width))) * np.minimum(system.width, 1)
    return initial_state(system, (system.width / 2 + noise).astype(np.float32))
