"""Runs a population of coupled relaxations (`scheduler=gaus`), and rounds each member.

A member's tuning says how σ, the step and the price controllers change over a run.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.devices import Batch, Work, items_of, run_batch
from gaus_pass.solver.relax.families import TAPS_PER_SIGMA
from gaus_pass.solver.relax.fused_cpu import CpuEngine
from gaus_pass.solver.relax.rounding import Rounder
from gaus_pass.solver.relax.system import (
    LEAST_SIGMA,
    ROUND,
    STEPS_PER_ROUND,
    Engine,
    Ranker,
    State,
    System,
    initial_state,
    make_system,
)
from gaus_pass.solver.tuning import RELAXATION
from gaus_pass.support.jit import compile_in_time
from gaus_pass.support.threads import Map, thread_map

# The host looks at the clock, and takes Ctrl-C, after about this many visits to an edge.
_VISITS_PER_CALL = 5_000_000
_CURVED_STEP = 0.03  # Nothing is known of a user's own cost, so the last steps are short.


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
# For the multipliers alone, whose last iterate counts.
_DUAL = TUNINGS[0]._replace(step=0.1, last_step=5.0)


def round_count(program: IntegerProgram, is_curved: bool = False) -> int:
    """The rounds of a run at effort 1."""
    edges = max(len(program.graph.forward.lag), 1)
    wanted = min(
        (20 if is_curved else 3) * len(program.width), RELAXATION.most_edge_rounds // edges
    )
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
    least = LEAST_SIGMA / system.cycles_per_cell
    sigma = max(min(float(system.width.mean()), system.stair_period / 2), least)
    rounds["stair_spacing"] = sigma * (least / sigma) ** done / TAPS_PER_SIGMA
    step = tuning.step * max(float(system.width.mean()), 1)
    last_step = tuning.last_step * (_CURVED_STEP if system.is_curved else 1)
    rounds["step"] = step * (min(last_step, step) / step) ** done
    if system.is_linear:
        rounds["step"] *= tuning.linear_haste
    rounds["peak_integral"] = tuning.peak_integral
    rounds["peak_proportional"] = tuning.peak_proportional
    rounds["limit_integral"] = tuning.limit_integral
    rounds["limit_proportional"] = 3 * tuning.limit_integral
    whole_cycles = (done > tuning.rounds_from) & (system.cycles_per_cell == 1)
    rounds["threshold"] = np.where(whole_cycles, 0.5, -1)
    return rounds


class Relaxed(NamedTuple):
    """A member's μ, in cycles, and its multipliers, in units of the cost."""

    mean: Floats
    multiplier: Floats
    price: Floats


class Relaxation:
    """The members of a batch, each with its tuning and its plan of rounds."""

    def __init__(
        self,
        program: IntegerProgram,
        options: SolverOptions,
        budget: Budget,
        batch: Batch,
        thread_map: Map,
        tuning: Tuning | None = None,
    ) -> None:
        self._system, self._engine, self.ranker = _engine(program, options, batch, thread_map)
        system, random = self._system, np.random.default_rng([options.seed, 1])
        count, self._budget = budget.steps(round_count(program, system.is_curved)), budget
        tunings = [tuning or member_tuning(system, each, random) for each in range(batch.size)]
        self._rounds = np.stack([plan_rounds(system, tuning, count) for tuning in tunings])

    def anneal(self, pauses: tuple[float, ...]) -> Iterator[bool]:
        """Yields False when each of these shares of the run is done, and True at its end."""
        system, count = self._system, self._rounds.shape[1]
        size = len(system.lag) + len(system.width) + system.cells * len(system.cost)
        calls = min(count, max(20, count * size // _VISITS_PER_CALL))
        ends, done = np.arange(calls + 1) * count // calls, 0
        for call in self._budget.pace("relaxing", calls):
            self._engine.run(self._rounds[:, ends[call] : ends[call + 1]])
            before, done = done, int(ends[call + 1])
            if any(before < round(pause * count) <= done < count for pause in pauses):
                yield False
        yield True

    def members(self, members: Ints) -> list[Relaxed]:
        grain, unit = self._system.cycles_per_cell, self._system.cost_unit
        state = self._engine.state(members)
        return [
            Relaxed(mean.astype(float) * grain, flow.astype(float) * unit / grain, price * unit)
            for mean, flow, price in zip(state.mean, state.multiplier, state.price, strict=True)
        ]


def _engine(
    program: IntegerProgram, options: SolverOptions, batch: Batch, thread_map: Map
) -> tuple[System, Engine, Ranker | None]:
    own, random = None, np.random.default_rng(options.seed)
    if expected := load_objective(options.objective).expected:
        from gaus_pass.solver.relax.tensor import OwnCost

        own = OwnCost(program, expected, options.seed)
    system = make_system(program, options.family, own.typical_slope() if own else 0)
    state = _start(system, batch.size, random)
    if batch.engine == "numba":
        return system, CpuEngine(system, state, thread_map), None
    if batch.engine == "torch":
        from gaus_pass.solver.relax.tensor import TorchEngine

        return system, TorchEngine(system, state, batch.device, own), None
    from gaus_pass.solver.relax.cuda.engine import TritonEngine
    from gaus_pass.solver.relax.cuda.loading import load_kernels
    from gaus_pass.solver.relax.cuda.ranker import TritonRanker

    compile_in_time(batch.device, partial(load_kernels, batch.device))
    engine = TritonEngine(system, state, batch.device)
    return system, engine, TritonRanker(program, engine)


def _start(system: System, members: int, random: np.random.Generator) -> State:
    """The middle of the windows, with noise that tells identical operations apart."""
    noise = random.uniform(-0.5, 0.5, (members, len(system.width))) * np.minimum(system.width, 1)
    return initial_state(system, (system.width / 2 + noise).astype(np.float32))


# A legal schedule if one was found, and the final relaxation.
Result = tuple[Ints | None, Relaxed]


def run_population(
    program: IntegerProgram, options: SolverOptions, budget: Budget, members: int
) -> list[Result]:
    """One result for each of `members`, however many the device ran."""

    def run(batch: Batch) -> list[Result]:
        return run_members(program, options, budget, batch, min(members, batch.size))

    work = Work(budget.steps(round_count(program)) * STEPS_PER_ROUND, items_of(program), members)
    return list(islice(cycle(run_batch(options, work, budget, run)), members))


def multipliers(program: IntegerProgram, options: SolverOptions, budget: Budget) -> Floats:
    """Those of the edges of a linear program, from one member that is never rounded."""

    def run(batch: Batch) -> Floats:
        with thread_map(len(program.width)) as each:
            relaxation = Relaxation(program, options, budget, batch._replace(size=1), each, _DUAL)
            deque(relaxation.anneal(()), 0)
            return relaxation.members(np.arange(1))[0].multiplier

    options = replace(options, objective="registers")
    work = Work(budget.steps(round_count(program)) * STEPS_PER_ROUND, items_of(program))
    return run_batch(options, work, budget, run)


def run_members(
    program: IntegerProgram, options: SolverOptions, budget: Budget, batch: Batch, members: int
) -> list[Result]:
    """Runs the whole batch, of which the host sees only the `members` that lead."""
    rounders = [Rounder(program, options) for _ in range(members)]
    with thread_map(len(program.width)) as each:
        relaxation = Relaxation(program, options, budget, batch, each)
        ranker = relaxation.ranker
        for finished in relaxation.anneal(RELAXATION.pauses):
            ranking = np.arange(batch.size) if ranker is None else ranker.rank()
            # Only the host can legalize, so under limits it has the last word on the leaders.
            if finished or ranker is None or program.limits.any():
                leaders = relaxation.members(ranking[:members])
                each(lambda pair: pair[0].offer(pair[1].mean), zip(rounders, leaders, strict=True))
    if ranker is not None:
        rounders[0].best.legalize(program.start(ranker.best()))
    return [(rounder.best.start, leader) for rounder, leader in zip(rounders, leaders, strict=True)]
