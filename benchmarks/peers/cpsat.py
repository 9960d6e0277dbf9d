"""CP-SAT: a cumulative and a time-indexed model."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from benchmarks.peers import linear
from benchmarks.peers.attempt import Attempt
from gaus_pass.analysis.graph import group_by
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Ints
from gaus_pass.solver.discrete.cpsat import Model

_LEAST_RATES = {"bytes_each": 400, "seconds_each": 2e-6}


def cumulative(attempt: Attempt) -> bool:
    program, start = attempt.program, attempt.offer_plain()
    model = Model(program)
    if start is not None:
        _hint(model.model, model.x, program.point(start))
    return search(attempt, program, model.model, reader(model)) == cp_model.OPTIMAL


def indexed(attempt: Attempt) -> bool:
    program = attempt.program
    attempt.check_size(linear.indexed_terms(program), **_LEAST_RATES)
    start, steps, model = attempt.offer_plain(), linear.Steps(program), cp_model.CpModel()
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
