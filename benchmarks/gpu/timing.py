"""The time to a cost, and the memory traffic of a step."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from gaus_pass import Options, Problem, cost, verify
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.cuda.engine import TritonEngine
from gaus_pass.solver.relax.devices import Batch, gpu_batch_size, items_of
from gaus_pass.solver.relax.population import TUNINGS, plan_rounds, round_count, run_members
from gaus_pass.solver.relax.system import STEPS_PER_ROUND, initial_state, make_system
from tests.generated import program_of

_MEMBERS = 2
_EFFORTS = (0.25, 0.5, 1, 2, 4)  # times the CPU's
_WARM_UP_EFFORT = 0.01
_TIMED_ROUNDS = 20
_COPIED_BYTES = 2**28  # well past the cache


class TimedCost(NamedTuple):
    cost: int
    seconds: float


class Race:
    """Times the relaxation from its program to legal schedules, with the code loaded."""

    on_cpu = Batch("numba", "cpu", _MEMBERS)

    def __init__(self, problem: Problem, options: Options) -> None:
        self._options, self.program = options, program_of(problem, options)
        self._warm: set[Batch] = set()

    def on(self, device: str) -> Batch:
        # The interpreter takes its members one by one.
        size = _MEMBERS if device == "cpu" else gpu_batch_size(items_of(self.program), _MEMBERS)
        return Batch("triton", device, size)

    def run(self, batch: Batch, effort: float) -> TimedCost:
        if batch not in self._warm:
            self._warm.add(batch)
            self.run(batch, _WARM_UP_EFFORT)
        windows, began = self.program.windows, time.perf_counter()
        results = run_members(self.program, self._options, Budget(effort), batch, _MEMBERS)
        seconds = time.perf_counter() - began
        schedules = [windows.schedule(start) for start, _ in results if start is not None]
        for schedule in schedules:
            verify(windows.problem, schedule, max_latency=windows.horizon)
        costs = [cost(windows.problem, schedule, self._options.objective) for schedule in schedules]
        return TimedCost(min(costs), seconds)

    def chase(self, target: int, batch: Batch) -> Iterator[tuple[float, TimedCost]]:
        """Separate runs of growing effort, up to the first that reaches `target`."""
        for factor in _EFFORTS:
            effort = factor * self._options.effort
            yield effort, (result := self.run(batch, effort))
            if result.cost <= target:
                return


def step_traffic(program: IntegerProgram, batch: Batch) -> tuple[float, int]:
    """The seconds of a step, with its share of a round's opening, and the least bytes it moves."""
    system = make_system(program, "gaussian")
    state = initial_state(system, np.tile(system.width / 2, (batch.size, 1)))
    engine = TritonEngine(system, state, batch.device)
    count = 1 if batch.device == "cpu" else _TIMED_ROUNDS
    rounds = np.tile(plan_rounds(system, TUNINGS[0], count), (batch.size, 1))
    seconds = _median_seconds(lambda: engine.run(rounds), batch.device)
    variables, edges, events = len(system.width), len(system.lag), len(system.event_profile)
    # Each array counts once for each kernel that reads it, and once for each that writes it.
    shared = 4 * (3 * variables + 3 * edges + 4 * events)
    position, mean, multiplier, gradient = 3 * 4, 2 * 4, 2 * 4, 4 * 8
    own = (position + mean + gradient) * variables + multiplier * edges
    return seconds / (count * STEPS_PER_ROUND), shared + batch.size * own


def time_model(small: Race, large: Race, batch: Batch, effort: float) -> tuple[float, float]:
    """The seconds of a step, and of an item in a step, as `tuning.DEVICES` states them."""
    points = []
    for race in (small, large):
        steps = Budget(effort).steps(round_count(race.program)) * STEPS_PER_ROUND
        points.append(
            (items_of(race.program) * batch.size, race.run(batch, effort).seconds / steps)
        )
    (few, quick), (many, slow) = points
    per_item = (slow - quick) / max(many - few, 1)
    return quick - per_item * few, per_item


def copy_bandwidth(device: str) -> float:
    """Bytes read and written in a second."""
    source = torch.rand(_COPIED_BYTES // 4, device=device)
    target, copies = torch.empty_like(source), 1 if device == "cpu" else 20
    seconds = _median_seconds(lambda: [target.copy_(source) for _ in range(copies)], device)
    return 2 * copies * _COPIED_BYTES / seconds


def _median_seconds(work: Callable[[], object], device: str) -> float:
    """The first of its runs warms up, and does not count."""
    ends = []
    for _ in range(4):
        work()
        if device != "cpu":
            torch.cuda.synchronize(device)
        ends.append(time.perf_counter())
    return statistics.median(np.diff(ends))
