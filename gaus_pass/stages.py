"""The stages that `solve` chooses from. Each improves an incumbent's schedule, or its bound."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gaus_pass.analysis.constraints import Frame
from gaus_pass.analysis.cost_bounds import least_peak, linear_bound
from gaus_pass.analysis.peak_bound import band_bound
from gaus_pass.analysis.program import Program, make_program
from gaus_pass.budget import Budget
from gaus_pass.discrete.flow import minimize_slope
from gaus_pass.discrete.incumbent import Incumbent
from gaus_pass.discrete.polish import COOLINGS, Annealer, make_landscape
from gaus_pass.discrete.repair import repair
from gaus_pass.model.costs import cost
from gaus_pass.model.problem import Floats, Ints
from gaus_pass.model.schedule import Milestone
from gaus_pass.options import Options
from gaus_pass.relax.devices import choose_device
from gaus_pass.relax.population import run_population
from gaus_pass.relax.rounding import roundings
from gaus_pass.threads import thread_map

# A schedule that may break the limits, and the prices under which it was found.
Seed = tuple[Ints, Floats | None]

_SWEEPS = 300
_LEAST_SWEEPS = 30
_POLISH_TRIALS = 2_500_000
_REPAIR_SWEEPS = 500
_REPAIR_TRIALS = 1_000_000
_LEAST_TRIALS = 500
_TRIALS_PER_CALL = 500_000
# The size of the time-indexed bound: for each variable, at least and at most.
_BAND_NODES = 6
_LEAST_BAND_NODES = 100_000
_MOST_BAND_NODES = 400_000
_DUAL_BOUND_EFFORT = 0.4
# Over wider windows CP-SAT's propagation creeps for hours, and its work limit does not count that.
_MOST_EXACT_CYCLES = 1_000_000


class Stages:
    def __init__(self, frame: Frame, options: Options, start: Ints | None) -> None:
        self._frame, self._options = frame, options
        self.best = Incumbent(frame, options, start)
        self._by_mean = options.objective == "memory"
        self.history: list[Milestone] = []
        # The cost is at least the sum of the bounds on its linear part and on each of its peaks.
        self._least_linear = 0
        self._least_peaks: dict[int, int] = {}

    @cached_property
    def program(self) -> Program:
        return make_program(self._frame, self._options.objective, self._options.resource_weight)

    @cached_property
    def _linear(self) -> Program:
        """The program without its rows. For `memory` that of `registers`: peak ≥ mean."""
        program = make_program(self._frame, "registers", 0) if self._by_mean else self.program
        return replace(program, rows=(), period=1)

    @cached_property
    def _limits(self) -> Program:
        return make_program(self._frame, "latency", 0)

    def record(self, stage: str, cost: float = math.inf) -> None:
        """Notes where the search stands. `cost` is that of a schedule which is not offered yet."""
        if (least := min(cost, self.best.cost)) < math.inf:
            self.history.append(Milestone(stage, int(least), self.best.bound))

    def bound_by_windows(self) -> None:
        program = self.program
        self._prove_linear(linear_bound(program))
        for index in np.flatnonzero(program.costs).tolist():
            self._prove_peak(index, least_peak(program, program.rows[index]))

    def try_extremes(self) -> None:
        """ASAP and ALAP, legalized."""
        for wish in (self._frame.earliest, self._frame.latest):
            self.best.offer_wish(wish)
        self.record("extremes")

    def solve_flow(self) -> None:
        """The optimum of the linear program: a bound, and a candidate."""
        linear = self._linear
        if (x := minimize_slope(linear)) is not None:
            self._prove_by_linear(linear.constant + int(linear.slope @ x))
            self.best.offer_wish(linear.start(x))
        self.record("flow")

    def relax(self, members: int, budget: Budget) -> list[Seed]:
        """Runs the coupled relaxation. Returns the best rounding of each member."""
        seeds = []
        for start, member in run_population(self.program, self._options, budget, members):
            self.best.offer(start)
            self._prove_linear(linear_bound(self.program, member.multiplier))
            # Legalizing may scatter operations, so every other seed leaves that to the polish.
            if start is None or (len(seeds) % 2 and self.program.limits.any()):
                start = next(roundings(self.program, member.mean))
            seeds.append((start, member.price))
        self.record("relaxation")
        return seeds

    def relax_as_published(self, budget: Budget) -> list[Seed]:
        from gaus_pass.relax import paper

        device = choose_device(self._options.device, len(self.program.graph.forward.lag))
        best = Incumbent(self._frame, self._options, None)
        paper.optimize(
            self._frame, self._options, budget, device, best.offer_wish, paper.Settings()
        )
        self.best.offer(best.start)
        self.record("relaxation")
        return [(start, None) for start in (best.start, self.best.start) if start is not None]

    def bound_by_prices(self, seeds: list[Seed], budget: Budget) -> None:
        """Bounds each peak on the cycles that the relaxation found dearest."""
        program, prices = self.program, [price for _, price in seeds if price is not None]
        if self._frame.ii is not None or not prices or prices[0].shape[1] != program.period:
            return
        assert self.best.start is not None
        x, price = program.point(self.best.start), np.mean(prices, axis=0)
        peaks, rows = program.loads(x).max(axis=1), np.flatnonzero(program.costs).tolist()
        rows = [row for row in rows if peaks[row] > self._least_peaks.get(row, 0)]
        nodes = budget.steps(np.clip(_BAND_NODES * len(x), _LEAST_BAND_NODES, _MOST_BAND_NODES))
        for row in rows:
            self._prove_peak(
                row, band_bound(program, row, x, price[row], nodes // len(rows), budget)
            )

    def bound_by_duals(self, budget: Budget) -> None:
        """What `solve_flow` proves, nearly, from a short relaxation with no peaks or limits."""
        frame, start = self._frame, self.best.start
        assert start is not None
        if self._by_mean:
            registers = cost(frame.problem, frame.schedule(start), "registers")
            if registers <= self.best.bound * self._cycles():
                return
        elif not (self.program.rows and self.program.slope.any()):
            return
        short = budget.scaled(1 if frame.ii else _DUAL_BOUND_EFFORT)
        for legal, member in run_population(self._linear, self._options, short, 1):
            self.best.offer(legal)
            self._prove_by_linear(linear_bound(self._linear, member.multiplier))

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
                if least <= self.best.bound:
                    break
        for annealer in annealers:
            self.best.offer(annealer.best())
            if not (annealer.is_legal() or self.best.optimal):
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
        from gaus_pass.discrete.cpsat import Model

        budget.report("solving exactly", 0)
        outcome = Model(self.program).solve(
            work=work, seconds=budget.seconds_left(), seed=self._options.seed, hint=self.best.start
        )
        self.best.offer(outcome.start)
        self.best.prove(outcome.bound)
        self.record("cpsat")
        return not outcome.infeasible

    def _prove_linear(self, bound: int) -> None:
        self._least_linear = max(self._least_linear, bound)
        peaks = sum(self.program.rows[row].cost * peak for row, peak in self._least_peaks.items())
        self.best.prove(self._least_linear + peaks)

    def _prove_peak(self, row: int, bound: int) -> None:
        self._least_peaks[row] = max(self._least_peaks.get(row, 0), bound)
        self._prove_linear(0)

    def _prove_by_linear(self, bound: int) -> None:
        if self._by_mean:
            self.best.prove(-(-bound // self._cycles()))
        else:
            self._prove_linear(bound)

    def _cycles(self) -> int:
        """In how many cycles a value can be held."""
        return self._frame.ii or max(self._frame.horizon, 1)


def _cooling(program: Program, trials: int, budget: Budget) -> Iterator[Floats]:
    # On a large graph the relaxation leaves little to gain, so the sweeps get fewer.
    nominal = min(3 * program.first_use, _POLISH_TRIALS // program.first_use)
    sweeps = budget.steps(np.clip(nominal, _LEAST_SWEEPS, _SWEEPS))
    calls = min(sweeps, max(10, sweeps * trials // _TRIALS_PER_CALL))
    chunks = np.array_split(np.linspace(1, 0, sweeps)[::-1], calls)
    return (chunks[call] for call in budget.pace("polishing", calls))
