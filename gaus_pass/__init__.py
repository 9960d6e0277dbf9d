"""Scheduling for high-level synthesis by Gaussian relaxation.

The names below and those of `gaus_pass.mlir` are the public API. All else may change.
"""

from gaus_pass.design.sweep import Sweep, SweepPoint, sweep
from gaus_pass.design.workload import solve_within_limit as solve
from gaus_pass.model.builder import ProblemBuilder
from gaus_pass.model.costs import cost
from gaus_pass.model.errors import (
    GausError,
    IllegalScheduleError,
    InfeasibleError,
    NotFoundError,
    OptionError,
    ProblemError,
    UnschedulableError,
)
from gaus_pass.model.objectives import Objective, add_objective
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.model.verify import verify
from gaus_pass.options import Options

__all__ = [
    "GausError",
    "IllegalScheduleError",
    "InfeasibleError",
    "NotFoundError",
    "Objective",
    "OptionError",
    "Options",
    "Problem",
    "ProblemBuilder",
    "ProblemError",
    "Schedule",
    "Solution",
    "Sweep",
    "SweepPoint",
    "UnschedulableError",
    "add_objective",
    "cost",
    "solve",
    "sweep",
    "verify",
]
