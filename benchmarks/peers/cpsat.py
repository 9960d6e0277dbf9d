"""CP-SAT, on a cumulative and a time-indexed model. On a loop it first proves the least II."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count, pairwise
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from benchmarks.peers import linear
from benchmarks.peers.attempt import Attempt
from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.graph import group_by
from gaus_pass.analysis.program import IntegerProgram, Profile, make_program
from gaus_pass.analysis.timing_bounds import res_mii
from gaus_pass.model.problem import Ints
from gaus_pass.solver.discrete.cpsat import Model

_LEAST_RATES = {"bytes_each": 400, "seconds_each": 2e-6}
# In its favour, an II counts as refuted if no schedule ends within this many IIs of the critical
# path. With a horizon that is sure to be enough, proofs that take 0.1 s do not end in a second.
_SPARE_TURNS = 3


def cumulative(attempt: Attempt) -> bool:
    program, start = attempt.program, attempt.offer_plain()
    model = Model(program)
    if start is not None:
        _hint(model.model, model.x, program.point(start))
    return search(attempt, program, model.model, reader(model)) == cp_model.OPTIMAL


def indexed(attempt: Attempt) -> bool:
    program = attempt.program
    attempt.check_size(linear.indexed_terms(program), **_LEAST_RATES)
    start, steps, model = attempt.offer_plain(), linear.StepColumns(program), cp_model.CpModel()
    columns = np.array([model.new_int_var(0, most, "") for most in steps.upper.tolist()], object)
    premise, conclusion = steps.implications()
    first, by_premise = group_by(premise, steps.count)
    implied = columns[conclusion[by_premise]].tolist()
    for step, (begin, end) in enumerate(pairwise(first.tolist())):
        model.add_bool_and(implied[begin:end]).only_enforce_if(columns[step])
    loads, room = steps.loads()
    for (begin, end), most in zip(pairwise(loads.indptr), room.tolist(), strict=True):
        model.add(_dot(columns[loads.indices[begin:end]], loads.data[begin:end]) <= most)
    model.minimize(_dot(columns, steps.objective))
    if start is not None:
        _hint(model, columns.tolist(), steps.columns(program.point(start)))
    sums = steps.sums()
    return search(attempt, program, model, lambda values: sums @ values) == cp_model.OPTIMAL


def search(
    attempt: Attempt, program: IntegerProgram, model: cp_model.CpModel, read: Callable[[Ints], Ints]
) -> cp_model.CpSolverStatus:
    """`read` turns the values of the model's variables into the program's x."""

    class Reporter(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self) -> None:
            x = read(np.array(list(self.response_proto.solution), np.int64))
            attempt.offer(program.windows.schedule(program.start(x)))

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = attempt.cores
    solver.parameters.random_seed = attempt.options.seed
    solver.parameters.max_time_in_seconds = attempt.budget.seconds_left()
    return solver.solve(model, Reporter())


def reader(model: Model) -> Callable[[Ints], Ints]:
    indices = np.array([variable.index for variable in model.x])
    return lambda values: values[indices]


def _hint(model: cp_model.CpModel, variables: list[cp_model.IntVar], values: Ints) -> None:
    for variable, value in zip(variables, values.tolist(), strict=True):
        model.add_hint(variable, value)


def _dot(variables: np.ndarray, weights: Ints) -> Any:
    return cp_model.LinearExpr.weighted_sum(variables.tolist(), weights.tolist())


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
