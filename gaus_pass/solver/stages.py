"""The stages that `solve` chooses from. Each improves an incumbent's schedule."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from gaus_pass.analysis.constraints import Frame
from gaus_pass.analysis.program import Program, make_program
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.model.schedule import Milestone
from gaus_pass.options import Options
from gaus_pass.solver.bounds.proofs import Proofs
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.incumbent import Incumbent
from gaus_pass.solver.discrete.polish import COOLINGS, Annealer, make_landscape
from gaus_pass.solver.discrete.repair import repair
from gaus_pass.solver.relax.devices import choose_device, run_on
from gaus_pass.solver.relax.population import run_population
from gaus_pass.solver.relax.rounding import roundings
from gaus_pass.support.threads import thread_map

# A schedule that may break the limits, and the prices under which it was found.
Seed = tuple[Ints, Floats | None]

_SWEEPS = 300
_LEAST_SWEEPS = 30
_POLISH_TRIALS = 2_500_000
_REPAIR_SWEEPS = 500
_REPAIR_TRIALS = 1_000_000
_LEAST_TRIALS = 500
_TRIALS_PER_CALL = 500_000
# Over wider windows CP-SAT's propagation creeps for hours, and its work limit does not count that.
_MOST_EXACT_CYCLES = 1_000_000


class Stages:
    def __init__(self, frame: Frame, options: Options, start: Ints | None) -> None:
        self._frame, self._options = frame, options
        self.best = Incumbent(frame, options, start)
        self.history: list[Milestone] = []

    @cached_property
    def program(self) -> Program:
        return make_program(self._frame, self._options.objective, self._options.resource_weight)

    @cached_property
    def proofs(self) -> Proofs:
        return Proofs(self.program, self._options, self.best)

    @cached_property
    def _limits(self) -> Program:
        plain = self._options.objective == "latency"
        return self.program if plain else make_program(self._frame, "latency", 0)

    def record(self, stage: str, cost: float = math.inf) -> None:
        """Notes where the search stands. `cost` is that of a schedule which is not offered yet."""
        if (least := min(cost, self.best.cost)) < math.inf:
            self.history.append(Milestone(stage, int(least), self.best.bound))

    def try_extremes(self) -> None:
        """ASAP and ALAP, legalized."""
        for wish in (self._frame.earliest, self._frame.latest):
            self.best.offer_wish(wish)
        self.record("extremes")

    def relax(self, members: int, budget: Budget) -> list[Seed]:
        """Runs the coupled relaxation. Returns the best rounding of each member."""
        seeds: list[Seed] = []
        for start, member in run_population(self.program, self._options, budget, members):
            self.best.offer(start)
            self.proofs.by_multipliers(member.multiplier)
            # Legalizing may scatter operations, so every other seed leaves that to the polish.
            if start is None or (len(seeds) % 2 and self.program.limits.any()):
                start = next(roundings(self.program, member.mean))
            seeds.append((start, member.price))
        self.record("relaxation")
        return seeds

    def relax_as_published(self, budget: Budget) -> list[Seed]:
        from gaus_pass.solver.relax import paper

        device = choose_device(self._options.device, len(self.program.graph.forward.lag))
        best = Incumbent(self._frame, self._options, None)
        optimize = partial(paper.optimize, self._frame, self._options, budget)
        run_on(
            self._options.device,
            device,
            lambda chosen: optimize(chosen, best.offer_wish, paper.Settings()),
        )
        self.best.offer(best.start)
        self.record("relaxation")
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
                each(partial(Annealer.run, phases=phases, trials=trials), annealers)
                self.record("polish", least := min(annealer.cost for annealer in annealers))
                if self.best.would_do(least):
                    break
        for annealer in annealers:
            self.best.offer(annealer.best())
            if not (annealer.is_legal() or self.best.good_enough):
                self.repair(annealer.current(), budget)
        self.record("polish")

    def repair(self, wish: Ints, budget: Budget) -> None:
        """Anneals `wish` into the limits."""
        nominal = min(5 * len(wish), _REPAIR_TRIALS // len(wish))
        sweeps = budget.steps(np.clip(nominal, _LEAST_SWEEPS, _REPAIR_SWEEPS))
        self.best.offer(repair(self._limits, wish, sweeps, self._options.seed, budget))

    def solve_exactly(self, work: float, budget: Budget) -> bool:
        """Runs CP-SAT for `work` deterministic seconds. Returns False if there is no schedule."""
        if max(self.program.width.max(), self._frame.ii or 0) > _MOST_EXACT_CYCLES:
            return True
        from gaus_pass.solver.discrete.cpsat import Model

        budget.report("solving exactly", 0)
        outcome = Model(self.program).solve(
            work=work,
            seconds=budget.seconds_left(),
            seed=self._options.seed,
            hint=self.best.start,
            gap=self._options.gap,
        )
        self.best.offer(outcome.start)
        self.best.prove(outcome.bound)
        self.record("cpsat")
        return not outcome.infeasible


def _cooling(program: Program, trials: int, budget: Budget) -> Iterator[Floats]:
    # On a large graph the relaxation leaves little to gain, so the sweeps get fewer.
    nominal = min(3 * program.first_use, _POLISH_TRIALS // program.first_use)
    sweeps = budget.steps(np.clip(nominal, _LEAST_SWEEPS, _SWEEPS))
    calls = min(sweeps, max(10, sweeps * trials // _TRIALS_PER_CALL))
    chunks = np.array_split(np.linspace(1, 0, sweeps)[::-1], calls)
    return (chunks[call] for call in budget.pace("polishing", calls))
