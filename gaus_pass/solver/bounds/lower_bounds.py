"""Lower bounds on the cost of an `IntegerProgram`, and the stages that raise an incumbent's."""

import math
from dataclasses import replace
from functools import cached_property
from operator import mul

import numpy as np

from gaus_pass.analysis.program import IntegerProgram, Profile, load_between, make_program
from gaus_pass.model.area import SharingModel
from gaus_pass.model.costs import cost, peak
from gaus_pass.model.objectives import MEMORY, REGISTERS, Objective, load_objective
from gaus_pass.model.problem import Floats, Ints, Problem
from gaus_pass.options import SolverOptions
from gaus_pass.solver.bounds.time_indexed import band_bound, dearest_band, limited_bound
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.flow import minimize_slope
from gaus_pass.solver.discrete.incumbent import Incumbent
from gaus_pass.solver.relax.population import multipliers
from gaus_pass.solver.tuning import BOUNDS, RELAXATION

_MOST_THRESHOLDS = 32


class LowerBounds:
    """The cost is at least the sum of bounds on its linear part and on each of its peaks.

    `memory` has no linear part. But its peak is at least its mean, which `registers` gives.
    """

    def __init__(self, program: IntegerProgram, options: SolverOptions, best: Incumbent) -> None:
        self._program, self._options, self._best = program, options, best
        self._by_mean = load_objective(options.objective) == MEMORY
        self._cycles = program.windows.ii or max(program.windows.horizon, 1)
        self._least_linear = 0
        #: Whether `by_slots` has proved more than any bound can that ignores the limits.
        self.knows_limits = False
        self._knows_mean = False
        self._least_peaks: dict[int, int] = {}

    @cached_property
    def _limited(self) -> IntegerProgram:
        """The program whose slope is bounded."""
        program = self._program
        return make_program(program.windows, "registers", 0) if self._by_mean else program

    @cached_property
    def _linear(self) -> IntegerProgram:
        return replace(self._limited, profiles=(), period=1)

    def by_windows(self) -> None:
        program = self._program
        for index in np.flatnonzero(program.costs).tolist():
            self._prove_peak(index, least_peak(program, program.profiles[index]))
        self.by_multipliers(None)
        terms = REGISTERS if self._by_mean else load_objective(self._options.objective)
        self._prove_linear(least_sum(program.windows.problem, terms))

    def of_area(self, sharing: SharingModel) -> int:
        """A register holds one result at a time, and a unit or a piece of logic runs one operation.

        The program's linear part is at most the bits that wait, summed over the cycles.
        """
        windows, (width, luts, kind, is_private, *_) = self._program.windows, sharing.datapath
        cycles = windows.ii or windows.horizon + 1
        life = sharing.lives(windows.earliest, windows.latest)
        own = int((width * sharing.stages(life))[is_private].sum())
        waiting = sum(map(mul, width[~is_private].tolist(), life[~is_private].tolist()))
        widest = int(width[~is_private & (life > 0)].max(initial=0))
        registers = max(own + max(-(-waiting // cycles), widest), -(-self._least_linear // cycles))
        is_shared = sharing.is_logic | (sharing.pool >= 0)
        _, first, count = np.unique(kind[is_shared], return_index=True, return_counts=True)
        return registers + int(
            luts[~is_shared].sum() + luts[is_shared][first] @ -(-count // cycles)
        )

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
        if not (self._by_mean and self._knows_mean):
            self._prove_linear(self._by_relaxation(self._linear, budget))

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
        loads, profiles = program.loads(x), np.flatnonzero(program.costs).tolist()
        profiles = [each for each in profiles if loads[each].max() > self._least_peaks.get(each, 0)]
        wanted = BOUNDS.nodes_per_variable * len(x)
        nodes = budget.steps(np.clip(wanted, BOUNDS.least_nodes, BOUNDS.most_nodes))
        for profile in (each for each in profiles if price[each].any()):
            own = price[profile] - 0.9 * price[profile].min()
            band = dearest_band(program, own, nodes // len(profiles))
            covers = own[slice(*band)].sum() >= BOUNDS.least_cover * own.sum()
            if covers or band[1] - band[0] >= BOUNDS.long_band or not self._by_mean:
                self._prove_peak(profile, band_bound(program, profile, x, own, band, budget))
            else:
                self._by_mean_near_peak(profile, loads[profile], budget)

    def _by_mean_near_peak(self, profile: int, load: Ints, budget: Budget) -> None:
        """A peak is at least the mean of any cycles. Those at one end of a schedule lose least."""
        hot, cycles = np.flatnonzero(load >= BOUNDS.near_peak * load.max()), len(load)
        first, last = min((0, hot[-1] + 1), (hot[0], cycles), key=lambda ends: ends[1] - ends[0])
        first, last = (0, cycles) if last - first > BOUNDS.near_peak * cycles else (first, last)
        linear = load_between(self._program, self._program.profiles[profile], first, last)
        self._prove_peak(profile, -(-self._by_relaxation(linear, budget) // int(last - first)))
        self._knows_mean = True

    def _by_relaxation(self, linear: IntegerProgram, budget: Budget) -> int:
        windows = linear.windows
        is_deep = windows.ii is not None or windows.horizon > RELAXATION.deep_cycles
        short = budget.scaled(BOUNDS.dual_efforts[is_deep])
        found = multipliers(linear, self._options, short) if len(linear.width) > 1 else None
        return linear_bound(linear, found)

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
        profiles = self._program.profiles
        peaks = sum(profiles[index].cost * peak for index, peak in self._least_peaks.items())
        self._best.prove(self._least_linear + peaks)


def linear_bound(program: IntegerProgram, multiplier: Floats | None = None) -> int:
    """Bounds constant + slope·x by weak duality, for any multipliers of the edges."""
    if multiplier is None:
        return max(0, program.constant + int(np.minimum(program.slope, 0) @ program.width))
    source, target, lag = program.graph.edges()
    flow, count = np.maximum(multiplier, 0), len(program.width)
    reduced = program.slope + np.bincount(source, flow, count) - np.bincount(target, flow, count)
    value = flow @ lag + np.minimum(reduced, 0) @ program.width
    rounding = 1e-12 * (flow @ (program.width[source] + program.width[target]) + abs(value))
    return max(0, program.constant + math.ceil(value - rounding - 1e-6))


def least_sum(problem: Problem, terms: Objective) -> int:
    """Bounds the terms that are sums, by each result being used as soon as it is there."""
    source = problem.dependences.values().source
    total = int(terms.wires(problem) @ problem.latency[source]) if terms.wires else 0
    if terms.storage == "sum":
        total += int(terms.bits(problem)[np.unique(source[problem.latency[source] > 0])].sum())
    return total


def least_peak(program: IntegerProgram, profile: Profile) -> int:
    """Bounds a profile's peak by what the windows alone force."""
    ii = program.windows.ii
    begin, end = profile.begin.at(program.width), profile.end.offset
    certain = np.maximum(end - begin, 0)
    bound = peak(begin, begin + certain, profile.weight, ii)[0]
    rigid = profile.begin.variable == profile.end.variable
    area = profile.weight * np.where(rigid, end - profile.begin.offset, certain)
    if ii is not None:
        bound = max(bound, -(-int(area.sum()) // ii))
    # The spans that lie wholly between two cycles share the cycles between.
    last = profile.end.at(program.width)
    by_end = np.argsort(last, kind="stable")
    first, last, area = profile.begin.offset[by_end], last[by_end], area[by_end]
    thresholds = np.unique(first)
    for threshold in thresholds[:: -(-len(thresholds) // _MOST_THRESHOLDS)]:
        inside = first >= threshold
        cycles = np.maximum(last[inside] - threshold, 1)
        bound = max(bound, int((-(-area[inside].cumsum() // cycles)).max()))
    return bound
