"""The stages that raise an incumbent's lower bound."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gaus_pass.analysis.program import Program, make_program
from gaus_pass.model.costs import cost
from gaus_pass.model.objectives import MEMORY, REGISTERS, load_objective
from gaus_pass.model.problem import Floats
from gaus_pass.options import SolverOptions
from gaus_pass.solver.bounds.cost import least_peak, least_sum, linear_bound
from gaus_pass.solver.bounds.limits import limited_bound
from gaus_pass.solver.bounds.peak import band_bound
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.flow import minimize_slope
from gaus_pass.solver.discrete.incumbent import Incumbent
from gaus_pass.solver.relax.population import run_population
from gaus_pass.solver.tuning import BOUNDS


class LowerBounds:
    """The cost is at least the sum of bounds on its linear part and on each of its peaks.

    `memory` has no linear part. But its peak is at least its mean, which `registers` gives.
    """

    def __init__(self, program: Program, options: SolverOptions, best: Incumbent) -> None:
        self._program, self._options, self._best = program, options, best
        self._by_mean = load_objective(options.objective) == MEMORY
        self._cycles = program.windows.ii or max(program.windows.horizon, 1)
        self._least_linear = 0
        #: Whether `by_slots` has proved more than any bound can that ignores the limits.
        self.knows_limits = False
        self._least_peaks: dict[int, int] = {}

    @cached_property
    def _limited(self) -> Program:
        """The program whose slope is bounded."""
        return (
            make_program(self._program.windows, "registers", 0) if self._by_mean else self._program
        )

    @cached_property
    def _linear(self) -> Program:
        return replace(self._limited, profiles=(), period=1)

    def by_windows(self) -> None:
        program = self._program
        for index in np.flatnonzero(program.costs).tolist():
            self._prove_peak(index, least_peak(program, program.profiles[index]))
        self.by_multipliers(None)
        terms = REGISTERS if self._by_mean else load_objective(self._options.objective)
        self._prove_linear(least_sum(program.windows.problem, terms))

    def by_multipliers(self, multiplier: Floats | None) -> None:
        self._prove_sum(linear_bound(self._program, multiplier))

    def by_flow(self) -> None:
        """Solves the linear program exactly. Its optimum is a candidate too."""
        linear = self._linear
        if (x := minimize_slope(linear)) is not None:
            self._prove_linear(linear.constant + int(linear.slope @ x))
            self._best.legalize(linear.start(x))

    def by_duals(self, budget: Budget) -> None:
        """Nearly what `by_flow` proves, from a short relaxation of the linear program."""
        windows, start = self._program.windows, self._best.start
        assert start is not None
        if self._by_mean:
            registers = cost(windows.problem, windows.schedule(start), "registers")
            if registers <= self._best.bound * self._cycles:
                return
        elif not (self._program.profiles and self._program.slope.any()):
            return
        short = budget.scaled(1 if windows.ii else BOUNDS.dual_effort)
        for legal, member in run_population(self._linear, self._options, short, 1):
            self._best.offer(legal)
            self._prove_linear(linear_bound(self._linear, member.multiplier))

    def by_slots(self, budget: Budget) -> None:
        """Bounds the linear part with a price on each slot of each limited resource."""
        assert self._best.start is not None
        if bound := limited_bound(self._limited, self._limited.point(self._best.start), budget):
            self._prove_linear(bound)
            self.knows_limits = True

    def by_prices(self, prices: list[Floats], budget: Budget) -> None:
        """Bounds each peak on the cycles that the relaxations found dearest."""
        program = self._program
        if program.windows.ii is not None or not prices or prices[0].shape[1] != program.period:
            return
        assert self._best.start is not None
        x, price = program.point(self._best.start), np.mean(prices, axis=0)
        peaks, profiles = program.loads(x).max(axis=1), np.flatnonzero(program.costs).tolist()
        profiles = [
            profile for profile in profiles if peaks[profile] > self._least_peaks.get(profile, 0)
        ]
        nodes = budget.steps(
            np.clip(BOUNDS.nodes_per_variable * len(x), BOUNDS.least_nodes, BOUNDS.most_nodes)
        )
        for profile in profiles:
            bound = band_bound(program, profile, x, price[profile], nodes // len(profiles), budget)
            self._prove_peak(profile, bound)

    def _prove_linear(self, bound: int) -> None:
        if self._by_mean:
            self._best.prove(-(-bound // self._cycles))
        else:
            self._prove_sum(bound)

    def _prove_peak(self, profile: int, bound: int) -> None:
        self._least_peaks[profile] = max(self._least_peaks.get(profile, 0), bound)
        self._prove_sum(0)

    def _prove_sum(self, linear: int) -> None:
        self._least_linear = max(self._least_linear, linear)
        peaks = sum(
            self._program.profiles[profile].cost * peak
            for profile, peak in self._least_peaks.items()
        )
        self._best.prove(self._least_linear + peaks)
