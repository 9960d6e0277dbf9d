"""CP-SAT on loops: it finds and proves the least II, and then the least length."""

from dataclasses import replace
from itertools import count

import numpy as np
from ortools.sat.python import cp_model

from benchmarks.peers.attempt import Attempt
from benchmarks.peers.cpsat import reader, search
from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.program import Profile, make_program
from gaus_pass.analysis.timing_bounds import res_mii
from gaus_pass.solver.discrete.cpsat import Model

# In its favour, an II counts as refuted if no schedule ends within this many IIs of the critical
# path. With a horizon that is sure to be enough, proofs that take 0.1 s do not end in a second.
_SPARE_TURNS = 3


def least_ii(attempt: Attempt, *, slots: bool) -> bool:
    """Goes up from the recurrence and resource bound. `slots` chooses the time-indexed model."""
    constraints = Constraints(attempt.problem, attempt.options.cycle_time)
    for ii in count(constraints.rec_mii(res_mii(attempt.problem))):
        windows = constraints.windows(ii, attempt.options.max_latency)
        horizon = min(windows.horizon, windows.length(windows.earliest) + _SPARE_TURNS * ii)
        if (
            status := _least_length(attempt, windows.within(horizon), slots)
        ) != cp_model.INFEASIBLE:
            break
    return status == cp_model.OPTIMAL


def _least_length(attempt: Attempt, windows: Windows, slots: bool) -> cp_model.CpSolverStatus:
    problem, program = windows.problem, make_program(windows, "latency", 0)
    model = Model(replace(program, profiles=()) if slots else program)
    for row in program.profiles if slots else ():
        _add_reservation_table(model, row, program.period, windows.horizon)
    length = model.model.new_int_var(windows.length(windows.earliest), windows.horizon, "")
    ends, (source, _, distance, _) = windows.earliest + problem.latency, problem.dependences
    for op in np.setdiff1d(np.arange(len(problem)), source[distance == 0]):
        model.model.add(model.x[program.variable_of[op]] + int(ends[op]) <= length)
    model.model.minimize(length)
    return search(attempt, program, model.model, reader(model))


def _add_reservation_table(model: Model, row: Profile, ii: int, horizon: int) -> None:
    """start = turn·II + slot, with a Boolean for each slot."""
    sat = model.model
    holders: list[list[cp_model.IntVar]] = [[] for _ in range(ii)]
    for variable, begin, end in np.transpose((*row.begin, row.end.offset)).tolist():
        turn, slot = sat.new_int_var(0, horizon // ii, ""), sat.new_int_var(0, ii - 1, "")
        sat.add(model.x[variable] + begin == ii * turn + slot)
        is_slot = [sat.new_bool_var("") for _ in range(ii)]
        sat.add_map_domain(slot, is_slot)
        for first, chosen in enumerate(is_slot):
            for cycle in range(first, first + end - begin):
                holders[cycle % ii].append(chosen)
    for held in holders:
        sat.add(cp_model.LinearExpr.sum(held) <= row.limit)
