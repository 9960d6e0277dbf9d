"""The stages that `solve` chooses from. Each improves an incumbent's schedule, or its bound."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gaus_pass.analysis.constraints import Frame
from gaus_pass.analysis.cost_bounds import linear_bound, peaks_bound
from gaus_pass.analysis.program import Program, make_program
from gaus_pass.budget import Budget
from gaus_pass.discrete.flow import minimize_slope
from gaus_pass.discrete.incumbent import Incumbent
from gaus_pass.discrete.polish import COOLINGS, Annealer, make_landscape
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.options import Options
from gaus_pass.relax.devices import choose_device
from gaus_pass.relax.population import run_population
from gaus_pass.threads import thread_map

# A legal schedule, and the prices under which it was found.
Seed = tuple[Ints, Floats | None]

_SWEEPS = 300
_LEAST_SWEEPS = 30
_LEAST_TRIALS = 1_000
_TRIALS_PER_CALL = 500_000


class Stages:
    def __init__(self, frame: Frame, options: Options, start: Ints | None) -> None:
        self._frame, self._options = frame, options
        self.best = Incumbent(frame, options, start)

    @cached_property
    def program(self) -> Program:
        return make_program(self._frame, self._options.objective, self._options.resource_weight)

    @cached_property
    def _peaks_bound(self) -> int:
        return peaks_bound(self.program)

    def bound_by_windows(self) -> None:
        self.best.prove(linear_bound(self.program) + self._peaks_bound)

    def try_extremes(self) -> None:
        """ASAP and ALAP, legalized."""
        for wish in (self._frame.earliest, self._frame.latest):
            self.best.offer_wish(wish)

    def solve_flow(self) -> None:
        """The optimum of the cost's linear part; for `memory`, of the mean in place of the peak."""
        program, by_mean = self.program, self._options.objective == "memory"
        linear = make_program(self._frame, "registers", 0) if by_mean else program
        if (x := minimize_slope(linear)) is not None:
            least = linear.constant + int(linear.slope @ x)
            cycles = self._frame.ii or max(self._frame.horizon, 1)
            self.best.prove(-(-least // cycles) if by_mean else least + self._peaks_bound)
            self.best.offer_wish(linear.start(x))

    def relax(self, members: int, budget: Budget) -> list[Seed]:
        """Runs the coupled relaxation. Returns the best legal rounding of each member."""
        seeds = []
        for start, member in run_population(self.program, self._options, budget, members):
            self.best.offer(start)
            self.best.prove(linear_bound(self.program, member.multiplier) + self._peaks_bound)
            seeds.append((self.best.start if start is None else start, member.price))
        return [(start, price) for start, price in seeds if start is not None]

    def relax_as_published(self, budget: Budget) -> list[Seed]:
        from gaus_pass.relax import paper

        device = choose_device(self._options.device, len(self.program.graph.forward.lag))
        best = Incumbent(self._frame, self._options, None)
        paper.optimize(
            self._frame, self._options, budget, device, best.offer_wish, paper.Settings()
        )
        self.best.offer(best.start)
        return [(start, None) for start in (best.start, self.best.start) if start is not None]

    def polish(self, seeds: list[Seed], budget: Budget) -> None:
        program = self.program
        if (landscape := make_landscape(program)) is None:
            return
        streams = np.random.default_rng(self._options.seed).spawn(len(seeds))
        annealers = [
            Annealer(program, landscape, *seed, COOLINGS[index % len(COOLINGS)], streams[index])
            for index, seed in enumerate(seeds)
        ]
        trials = max(program.first_use, _LEAST_TRIALS)
        with thread_map(len(program.width)) as each:
            for phases in _cooling(program, trials, budget):
                each(lambda annealer, phases=phases: annealer.run(phases, trials), annealers)  # type: ignore[misc]
                if min(annealer.cost for annealer in annealers) <= self.best.bound:
                    break
        for annealer in annealers:
            self.best.offer(annealer.best())

    def solve_exactly(self, work: float, budget: Budget) -> bool:
        """Runs CP-SAT for `work` deterministic seconds. Returns False if there is no schedule."""
        from gaus_pass.discrete.cpsat import Model

        budget.report("solving exactly", 0)
        outcome = Model(self.program).solve(
            work=work, seconds=budget.seconds_left(), seed=self._options.seed, hint=self.best.start
        )
        self.best.offer(outcome.start)
        self.best.prove(outcome.bound)
        return not outcome.infeasible


def _cooling(program: Program, trials: int, budget: Budget) -> Iterator[Floats]:
    sweeps = budget.steps(np.clip(3 * program.first_use, _LEAST_SWEEPS, _SWEEPS))
    calls = min(sweeps, max(10, sweeps * trials // _TRIALS_PER_CALL))
    chunks = np.array_split(np.linspace(1, 0, sweeps)[::-1], calls)
    return (chunks[call] for call in budget.pace("polishing", calls))
