"""An `IntegerProgram` as a CP-SAT model. Importing this loads OR-Tools, in most of a second."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from gaus_pass.analysis.program import IntegerProgram, Profile, Times
from gaus_pass.model.problem import Ints

# An integer or a linear expression. OR-Tools' own alias does not type-check under arithmetic.
Expression = Any


class Outcome(NamedTuple):
    """The best schedule found, if any, and a lower bound on the cost."""

    start: Ints | None
    bound: int
    infeasible: bool


class Model:
    """Each profile is a cumulative constraint."""

    def __init__(self, program: IntegerProgram) -> None:
        self._program, self.model = program, cp_model.CpModel()
        self.x = [self.model.new_int_var(0, width, "") for width in program.width.tolist()]
        for source, target, lag in np.column_stack(program.graph.edges()).tolist():
            self.model.add(self.x[source] + lag <= self.x[target])
        self._folded: dict[tuple[int, int], tuple[Expression, Expression]] = {}
        peaks = [self._add_profile(profile) for profile in program.profiles]
        if program.slope.any() or program.costs.any():
            weights = program.slope.tolist() + program.costs.tolist()
            cost = cp_model.LinearExpr.weighted_sum(self.x + peaks, weights)
            self.model.minimize(cost + program.constant)

    def solve(
        self,
        *,
        work: float,
        seconds: float,
        seed: int,
        hint: Ints | None = None,
        gap: float = 0.0,
        workers: int = 1,
    ) -> Outcome:
        """`work` is in CP-SAT's deterministic seconds. One worker repeats exactly."""
        program, solver = self._program, cp_model.CpSolver()
        if hint is not None:
            for variable, value in zip(self.x, program.point(hint).tolist(), strict=True):
                self.model.add_hint(variable, value)
        solver.parameters.relative_gap_limit = gap
        solver.parameters.num_workers = workers
        solver.parameters.random_seed = seed % 2**31
        solver.parameters.max_deterministic_time = work
        solver.parameters.max_time_in_seconds = seconds
        # CP-SAT would take Ctrl-C for a time limit. From a thread, it leaves that to Python.
        solver.parameters.catch_sigint_signal = False
        with ThreadPoolExecutor(1) as pool:
            search = pool.submit(solver.solve, self.model)
            try:
                status = search.result()
            finally:
                while not search.done():
                    solver.stop_search()
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return Outcome(None, 0, status == cp_model.INFEASIBLE)
        x = np.array([solver.value(variable) for variable in self.x], np.int64)
        bound = program.constant + solver.response_proto.inner_objective_lower_bound
        return Outcome(program.start(x), bound, False)

    def _add_profile(self, profile: Profile) -> Expression:
        """Returns the profile's peak."""
        model, width, ii = self.model, self._program.width, self._program.windows.ii
        shortest = profile.end.offset - profile.begin.at(width)
        longest = profile.end.at(width) - profile.begin.offset
        rigid = profile.begin.variable == profile.end.variable
        shortest[rigid] = longest[rigid] = (profile.end.offset - profile.begin.offset)[rigid]
        most = int(profile.weight @ (longest > 0 if ii is None else -(-longest // ii)))
        peak = profile.limit or model.new_int_var(0, most, "")
        begins, ends, weights = _pairs(profile.begin), _pairs(profile.end), profile.weight.tolist()
        if ii is not None and profile.limit == 1 and rigid.all() and (longest == 1).all():
            model.add_all_different([self._fold(*begin)[1] for begin in begins])
            return peak
        intervals, demands, turns = [], [], []
        spans = zip(begins, ends, shortest.tolist(), longest.tolist(), weights, strict=True)
        for begin, end, least, most_cycles, weight in spans:
            if ii is None:
                pieces = [self._interval(self._time(*begin), self._time(*end), least, most_cycles)]
            elif least == most_cycles:
                # What runs past the last slot comes back through the copy one turn earlier.
                slot, (whole, rest) = self._fold(*begin)[1], divmod(least, ii)
                shifts = (0, ii) if rest > 1 else (0,)
                pieces = [self._interval(slot - by, slot - by + rest, rest, rest) for by in shifts]
                turns.append(weight * whole)
            else:
                # [begin % II ≤ d] − [end % II ≤ d] = [begin % II ≤ d] + [d < end % II] − 1
                (first_turn, first), (last_turn, last) = self._fold(*begin), self._fold(*end)
                pieces = [self._interval(first, ii, 0, ii), self._interval(0, last, 0, ii)]
                turns.append(weight * (last_turn - first_turn - 1))
            intervals += pieces
            demands += [weight] * len(pieces)
        capacity = peak - sum(turns)
        if not isinstance(capacity, int):
            capacity = model.new_int_var(0, most + int(profile.weight.sum()), "")
            model.add(capacity == peak - sum(turns))
        model.add_cumulative(intervals, demands, capacity)
        if ii is not None and profile.cost:
            # Redundant, but it gives the linear relaxation a bound: the peak is at least the mean.
            spent = zip(begins, ends, weights, strict=True)
            model.add(ii * peak >= sum(w * (self._time(*e) - self._time(*b)) for b, e, w in spent))
        return peak

    def _time(self, variable: int, offset: int) -> Expression:
        return self.x[variable] + offset if variable else offset

    def _interval(
        self, begin: Expression, end: Expression, least: int, most: int
    ) -> cp_model.IntervalVar:
        if least == most:
            return self.model.new_fixed_size_interval_var(begin, least, "")
        size = self.model.new_int_var(max(least, 0), most, "")
        return self.model.new_interval_var(begin, size, end, "")

    def _fold(self, variable: int, offset: int) -> tuple[Expression, Expression]:
        """(turn, slot), such that the time is turn·II + slot."""
        ii = self._program.period
        first, last = offset // ii, (offset + int(self._program.width[variable])) // ii
        if first == last:
            return first, self._time(variable, offset - first * ii)
        if (variable, offset) not in self._folded:
            turn = self.model.new_int_var(first, last, "")
            slot = self.model.new_int_var(0, ii - 1, "")
            self.model.add(self._time(variable, offset) == ii * turn + slot)
            self._folded[variable, offset] = turn, slot
        return self._folded[variable, offset]


def _pairs(times: Times) -> list[tuple[int, int]]:
    return list(zip(times.variable.tolist(), times.offset.tolist(), strict=True))
